"""`doctor`: checks a deployment from its settings to a real call."""

import asyncio
import secrets
import stat
from collections.abc import Callable
from contextlib import closing

import grpc
import typer

from redrive.server.access import (
    AccessRequest,
    Action,
    Credentials,
    Identity,
    Resource,
    Role,
    admin_token,
    role_policy,
)
from redrive.server.app import Server
from redrive.server.cli.options import server_settings, with_settings
from redrive.server.settings import Settings
from redrive.store import tokens
from redrive.store.db.migrate import schema_problems
from redrive.store.errors import StoreError
from redrive.store.queues.removing import remove_queue
from redrive.v1 import work_pb2, work_pb2_grpc

_CALL_TIMEOUT_SECONDS = 10


class _Problem(Exception):
    pass


@with_settings(server_settings)
def doctor(settings: Settings) -> None:
    """Check the settings, database, schema and access policy, then make a real round trip."""
    checks: dict[str, Callable[[Settings], str]] = {
        "settings": _check_settings,
        "database": _check_database,
        "schema": _check_schema,
        "access": _check_access,
        "round trip": lambda settings: asyncio.run(_round_trip(settings)),
    }
    failed = False
    for name, check in checks.items():
        try:
            print(f"skip  {name}" if failed else f"ok    {name}: {check(settings)}")
        except (_Problem, StoreError, OSError) as problem:
            print(f"FAIL  {name}: {problem}")
            failed = True
    raise typer.Exit(1 if failed else 0)


def _check_settings(settings: Settings) -> str:
    settings.check()
    return f"listening on {settings.listen}, home {settings.home}"


def _check_database(settings: Settings) -> str:
    with closing(settings.open_database()) as database:
        database.run(lambda tx: None, write=True)
        return database.address


def _check_schema(settings: Settings) -> str:
    with closing(settings.open_database()) as database:
        if problems := schema_problems(database):
            raise _Problem("; ".join(problems))
    return "as declared"


def _check_access(settings: Settings) -> str:
    path = settings.admin_token_path
    if path.exists():
        admin_token.read(path)
        if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise _Problem(f"other users can read {path}; set its mode to 600")
    try:
        stranger = Identity("redrive-doctor")
        answers = [
            settings.policy(AccessRequest(stranger, action, resource))
            for action in Action
            for resource in Resource
        ]
        anonymous = settings.identify and settings.identify(Credentials({}, "ipv4:127.0.0.1:0"))
    except Exception as error:
        raise _Problem(f"the policy or identity function raised {error!r}") from None
    if not all(isinstance(answer, bool) for answer in answers):
        raise _Problem("the policy must return True or False")
    if anonymous:
        raise _Problem("the identity function names a caller that sent no credentials")
    with closing(settings.open_database()) as database:
        valid = sum(not grant.expired for grant in tokens.list_grants(database))
    policy = "the built-in" if settings.policy is role_policy else "your own"
    return f"{policy} policy; valid tokens: {valid}"


async def _round_trip(settings: Settings) -> str:
    """On a server and a queue of its own, so that it needs no token and disturbs no work."""
    secret, queue = tokens.new_secret(), f"redrive-doctor-{secrets.token_hex(4)}"
    identity = Identity("redrive-doctor", Role.WORKER, queues=(queue,))
    private = Settings(
        home=settings.home,
        database_url=settings.database_url,
        listen="127.0.0.1:0",
        identify=lambda call: identity if call.token == secret else None,
    )
    async with (
        Server(private, passive=True) as server,
        grpc.aio.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        work = work_pb2_grpc.WorkServiceStub(channel)
        token = (("authorization", f"Bearer {secret}"),)
        try:
            item = work_pb2.NewItem(payload=b"ping")
            await work.Enqueue(
                work_pb2.EnqueueRequest(queue=queue, items=[item]),
                metadata=token,
                timeout=_CALL_TIMEOUT_SECONDS,
            )
            claimed = await work.Claim(
                work_pb2.ClaimRequest(queue=queue), metadata=token, timeout=_CALL_TIMEOUT_SECONDS
            )
            done = [
                work_pb2.Settlement(receipt=delivery.receipt, done=work_pb2.Settlement.Done())
                for delivery in claimed.deliveries
            ]
            settled = await work.Settle(
                work_pb2.SettleRequest(settlements=done),
                metadata=token,
                timeout=_CALL_TIMEOUT_SECONDS,
            )
        except grpc.aio.AioRpcError as error:
            raise _Problem(error.details()) from None
        finally:
            remove_queue(server.parts.database, queue)
    if [each.payload for each in claimed.deliveries] != [item.payload] or settled.rejected:
        raise _Problem("the item that was enqueued did not come back")
    return "an item was enqueued, claimed and settled over gRPC"
