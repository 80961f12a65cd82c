"""Why a call was denied: in words for people, and in fields for programs."""

from redrive.server.access.policy import ROLE_ACTIONS, Action
from redrive.store.callers import Scope
from redrive.store.errors import quoted
from redrive.store.tokens import Identity


class PermissionDenied(Exception):
    """With a scope, a narrower call might be allowed. Without one, the action never is."""

    def __init__(self, message: str, action: Action, scope: Scope | None = None) -> None:
        super().__init__(message)
        self.metadata = {"action": str(action), "refused": "action" if scope is None else "scope"}
        if scope is not None:
            asked = scope._asdict() | {"kind": scope.kind and scope.kind.name.lower()}
            self.metadata |= {field: name for field, name in asked.items() if name}


def of_action(identity: Identity, action: Action) -> PermissionDenied:
    who = quoted(identity.name)
    if action in ROLE_ACTIONS[identity.role]:
        return PermissionDenied(f"the access policy does not let {who} {action} anywhere", action)
    able = [role for role, actions in ROLE_ACTIONS.items() if role and action in actions]
    return PermissionDenied(
        f"{who} has the role {identity.role}, which may not {action};"
        f" that needs the role {' or '.join(able)}",
        action,
    )


def of_scope(identity: Identity, action: Action, scope: Scope) -> PermissionDenied:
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
        f"{quoted(identity.name)} may not {action} on {' and '.join(asked)};"
        f" narrow the call to {advice}",
        action,
        scope,
    )


def of_search(identity: Identity, action: Action) -> PermissionDenied:
    if action is Action.READ_PAYLOAD:
        what, remedy = "payloads", "the role operator"
    else:
        what, remedy = "error text, header values or keys", "a token made with --see-errors"
    who = quoted(identity.name)
    return PermissionDenied(
        f"{who} may not read {what} here, and so may not search them; that needs {remedy}", action
    )
