"""Who is calling, and what they may do. A deployment's own hooks import from here."""

from redrive.server.access.authentication import Credentials, Identify
from redrive.server.access.policy import AccessRequest, Action, Policy, Resource, role_policy
from redrive.store.tokens import Identity, Role
from redrive.store.values import Kind

__all__ = [
    "AccessRequest",
    "Action",
    "Credentials",
    "Identify",
    "Identity",
    "Kind",
    "Policy",
    "Resource",
    "Role",
    "role_policy",
]
