"""What an RPC needs, as questions for the policy."""

from dataclasses import dataclass

from redrive.server.access.policy import AccessRequest, Action, Policy, Resource
from redrive.store.callers import Scope
from redrive.store.tokens import Identity
from redrive.store.values import Kind

DEAD_LETTERS = (
    Resource.MESSAGE_DEAD_LETTERS,
    Resource.EFFECT_DEAD_LETTERS,
    Resource.BROADCAST_DEAD_LETTERS,
)
_KIND_OF = dict(zip(DEAD_LETTERS, Kind, strict=True))
_WITH_SOURCES = {Resource.STREAMS, Resource.SOURCES, Resource.AUDIT, Resource.NOTICES}


@dataclass(frozen=True, slots=True)
class Rule:
    """The action is needed on every resource; of the dead letters, only on the kinds touched."""

    action: Action
    resources: tuple[Resource, ...]
    also: Action | None = None
    """A second action that is needed."""

    @property
    def concerns_sources(self) -> bool:
        return not _WITH_SOURCES.isdisjoint(self.resources)

    def scopes_in(self, scope: Scope, *, any_kind: bool) -> list[Scope]:
        """What a call under this rule could name, to reach the scope or one kind in it."""
        if not any_kind or Resource.QUEUES in self.resources:
            return [scope]
        kinds = [Kind.MESSAGE] if Resource.STREAMS in self.resources else list(Kind)
        return [scope._replace(kind=kind) for kind in kinds]

    def is_met(self, policy: Policy, identity: Identity, scope: Scope) -> bool:
        return all(policy(each) is True for each in self._requests(identity, scope))

    def _requests(self, identity: Identity, scope: Scope) -> list[AccessRequest]:
        requests = []
        for resource in self.resources:
            kind = _KIND_OF.get(resource, scope.kind)
            if scope.kind in (None, kind):
                # An event reached through a stream is judged as that stream.
                through_stream = resource is Resource.SOURCES and scope.queue is not None
                if through_stream and Resource.STREAMS not in self.resources:
                    resource = Resource.STREAMS
                requests += [
                    AccessRequest(identity, action, resource, scope.queue, scope.source, kind)
                    for action in filter(None, (self.action, self.also))
                ]
        return requests
