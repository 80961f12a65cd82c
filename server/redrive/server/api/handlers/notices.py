"""RecoveryService: notices."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from redrive.server.access import Action, Resource
from redrive.server.api.calls import Call, rpc
from redrive.server.wire import requests, responses
from redrive.store.errors import InvalidArgument
from redrive.store.notices.wording import Notice
from redrive.v1 import notices_pb2 as pb


@rpc("WatchNotices", Action.READ, Resource.NOTICES)
async def watch_notices(
    call: Call, request: pb.WatchNoticesRequest
) -> AsyncGenerator[pb.WatchNoticesResponse]:
    after = requests.optional(request, "after")
    if after is not None and request.latest:
        raise InvalidArgument("latest", "cannot be given along with after; give one of them")
    following = call.notices.follow(
        call.current_caller, after, request.latest, end_when_caught_up=request.end_when_caught_up
    )
    async with aclosing(following) as batches:
        async for batch in batches:
            yield pb.WatchNoticesResponse(
                notices=map(_message, batch.notices),
                position=batch.through,
                missed=responses.count(batch.missed),
                caught_up=batch.through == batch.head,
            )


def _message(notice: Notice) -> pb.Notice:
    return pb.Notice(
        position=notice.position,
        type=notice.type,
        text=notice.text,
        queue=notice.queue,
        made_at=responses.moment(notice.made_at),
        counts={name: responses.count(count) for name, count in notice.counts.items()},
        **notice.ids,
    )
