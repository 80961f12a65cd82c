"""Turns what an RPC needs into questions for the policy, and a refusal into words."""

import functools
import logging
from dataclasses import dataclass

from redrive.server.access.policy import (
    ROLE_ACTIONS,
    AccessRequest,
    Action,
    Policy,
    Resource,
    role_policy,
)
from redrive.server.logs import where_it_failed
from redrive.store.errors import quoted
from redrive.store.tokens import Identity
from redrive.store.values import Caller, Kind, Scope

log = logging.getLogger(__name__)

DEAD_LETTERS = (
    Resource.MESSAGE_DEAD_LETTERS,
    Resource.EFFECT_DEAD_LETTERS,
    Resource.BROADCAST_DEAD_LETTERS,
)
_KIND_OF = dict(zip(DEAD_LETTERS, Kind, strict=True))


class PermissionDenied(Exception):
    """With a scope, a narrower call might be allowed. Without one, the action never is."""

    def __init__(self, message: str, action: Action, scope: Scope | None = None) -> None:
        super().__init__(message)
        self.metadata = {"action": str(action), "refused": "action" if scope is None else "scope"}
        if scope is not None:
            asked = scope._asdict() | {"kind": scope.kind and scope.kind.name.lower()}
            self.metadata |= {field: name for field, name in asked.items() if name}


@dataclass(frozen=True, slots=True)
class Rule:
    """The action is needed on every resource; of the dead letters, only on the kinds touched."""

    action: Action
    resources: tuple[Resource, ...]

    def check_role(self, identity: Identity, policy: Policy) -> None:
        """Refuses outright what a role can never do, where a lookup would find only nothing."""
        if policy is role_policy and self.action not in ROLE_ACTIONS[identity.role]:
            able = [
                role for role, actions in ROLE_ACTIONS.items() if role and self.action in actions
            ]
            raise PermissionDenied(
                f"{quoted(identity.name)} has the role {identity.role}, which may not"
                f" {self.action}; that needs the role {' or '.join(able)}",
                self.action,
            )

    def caller(self, identity: Identity, policy: Policy) -> Caller:
        @functools.cache
        def allows(scope: Scope) -> bool:
            return all(_ask(policy, request) for request in self._requests(identity, scope))

        return Caller(identity.name, allows)

    def refusal(self, identity: Identity, scope: Scope) -> PermissionDenied:
        asked = [f"queue {quoted(scope.queue)}"] if scope.queue else []
        asked += [f"source {quoted(scope.source)}"] if scope.source else []
        asked = asked or ["all queues at once"]
        if identity.kinds or not (identity.queues or identity.sources):
            asked.append(f"kind {scope.kind.name.lower()}" if scope.kind else "all kinds at once")
        kinds = [kind.name.lower() for kind in identity.kinds]
        rights = {"queue": identity.queues, "source": identity.sources, "kind": kinds}
        held = [f"{name} {', '.join(values)[:200]}" for name, values in rights.items() if values]
        advice = f"names within its rights ({'; '.join(held)})" if held else "what it may use"
        return PermissionDenied(
            f"{quoted(identity.name)} may not {self.action} on"
            f" {' and '.join(asked)}; narrow the call to {advice}",
            self.action,
            scope,
        )

    def _requests(self, identity: Identity, scope: Scope) -> list[AccessRequest]:
        requests = []
        for resource in self.resources:
            kind = _KIND_OF.get(resource, scope.kind)
            if scope.kind in (None, kind):
                # An event reached through a stream is judged as that stream.
                through_stream = resource is Resource.SOURCES and scope.queue is not None
                if through_stream and Resource.STREAMS not in self.resources:
                    resource = Resource.STREAMS
                requests.append(
                    AccessRequest(identity, self.action, resource, scope.queue, scope.source, kind)
                )
        return requests


def _ask(policy: Policy, request: AccessRequest) -> bool:
    try:
        return policy(request) is True
    except Exception as error:
        log.error("the policy failed, so the call is refused", extra=where_it_failed(error))
        return False
