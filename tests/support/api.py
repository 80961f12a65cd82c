"""The wire API with nothing in between, as grpcurl sees it: `api.Retry(ids=[...])`."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import grpc
import pytest
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from redrive.v1 import queues_pb2, recovery_pb2, work_pb2
from tests.support.waiting import eventually

METHODS = {
    method.name: method
    for module in (queues_pb2, recovery_pb2, work_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}

MESSAGE, EFFECT, BROADCAST = 1, 2, 3
PENDING, PROCESSING, DEAD, DONE, FORWARDED, DISCARDED = range(1, 7)
RUNNING, PAUSED, COMPLETED, CANCELLED = range(1, 5)

FAST = {"batch_size": 1000, "batch_pause": timedelta(0)}


def one_batch_of(size):
    """A pace that moves one batch, and the next only when the test moves the clock an hour."""
    return {"batch_size": size, "batch_pause": timedelta(hours=1)}


def request_for(name, fields):
    return GetMessageClass(METHODS[name].input_type)(**_with_messages_for_times(fields))


def _with_messages_for_times(value):
    """The oldest protobuf that we support does not convert them itself."""
    match value:
        case dict():
            return {name: _with_messages_for_times(each) for name, each in value.items()}
        case list():
            return [*map(_with_messages_for_times, value)]
        case timedelta():
            (message := Duration()).FromTimedelta(value)
            return message
        case datetime():
            (message := Timestamp()).FromDatetime(value)
            return message
    return value


class Api:
    def __init__(self, address, token):
        self.address = address
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.channel = grpc.insecure_channel(
            address,
            [
                ("grpc.use_local_subchannel_pool", 1),
                ("grpc.initial_reconnect_backoff_ms", 100),
                ("grpc.max_reconnect_backoff_ms", 200),
            ],
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.channel.close()

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        return lambda **fields: self.send(name, request_for(name, fields).SerializeToString())

    def send(self, name, request, timeout=90):
        method = METHODS[name]
        call = self.channel.unary_stream if method.server_streaming else self.channel.unary_unary
        return call(
            f"/{method.containing_service.full_name}/{name}",
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )(request, metadata=self.metadata, timeout=timeout)

    def code_of(self, name, request=b""):
        """The status of a call, or of a stream's first message."""
        try:
            response = self.send(name, request)
            if METHODS[name].server_streaming:
                next(response)
                response.cancel()
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    def is_up(self):
        return self.code_of("ListQueues") == "OK"

    def health(self, service=""):
        request = health_pb2.HealthCheckRequest(service=service)
        response = health_pb2_grpc.HealthStub(self.channel).Check(request, timeout=30)
        return response.ServingStatus.Name(response.status)

    def enqueue(self, count=1, queue="q", **fields):
        items = [{"payload": str(index).encode(), **fields} for index in range(count)]
        return list(self.Enqueue(queue=queue, items=items).ids)

    def bury(self, count=1, queue="q", **fields):
        """Makes dead letters and returns their ids."""
        letter = {"payload": b"x", "error": {"type": "Boom", "message": "it broke"}, **fields}
        ids = []
        for start in range(0, count, 1000):
            letters = [letter] * min(1000, count - start)
            ids += [result.id for result in self.Report(queue=queue, letters=letters).results]
        return ids

    def claim(self, most=1000, queue="q", **fields):
        return list(self.Claim(queue=queue, max_deliveries=most, **fields).deliveries)

    def settle(self, deliveries, **outcome):
        """Returns the rejected receipts."""
        settlements = [{"receipt": delivery.receipt, **outcome} for delivery in deliveries]
        return list(self.Settle(settlements=settlements).rejected)

    def finish(self, deliveries):
        return self.settle(deliveries, done={})

    def fail(self, deliveries, message="it broke", **fields):
        error = {"type": "Boom", "message": message}
        return self.settle(deliveries, failure={"error": error, **fields})

    def letter(self, id):
        return self.GetDeadLetter(id=id).dead_letter

    def counts(self, queue="q"):
        return self.GetQueue(name=queue).queue.counts

    def all_of(self, method, **fields):
        entries, token = [], ""
        while True:
            page = getattr(self, method)(page_token=token, **fields)
            entries += getattr(page, page.DESCRIPTOR.fields[0].name)
            if not (token := page.next_page_token):
                return entries

    def dead_ids(self, **filter):
        return [each.id for each in self.all_of("ListDeadLetters", filter=filter, page_size=1000)]

    def audit(self, action=None, **fields):
        """Oldest first."""
        return self.all_of("ListAuditEvents", action=action, **fields)[::-1]

    def start(self, **fields):
        """Starts a redrive, of queue q unless told otherwise, and returns its id."""
        if "preview_token" not in fields:
            fields.setdefault("filter", {"queue": "q"})
        [response] = self.Redrive(detach=True, **fields)
        return response.task.id

    def task(self, id):
        return self.GetRedrive(id=id).task

    def task_when(self, id, **wanted):
        def matching():
            task = self.task(id)
            return all(getattr(task, name) == value for name, value in wanted.items()) and task

        return eventually(matching)

    def subscribe(self, name="s", source=None, queue="q", events=0, **fields):
        stream = {"name": name, "source": source or name, "queue": queue, **fields}
        self.Subscribe(streams=[stream])
        if events:
            self.append(events, source or name)

    def append(self, count=1, source="s"):
        return self.Append(source=source, events=[{"payload": b"e"}] * count).last_position

    def stream(self, name="s"):
        [stream] = self.ListStreams(filter={"stream": name}).streams
        return stream


@contextmanager
def refused(code, field=None, saying="", metadata=None):
    """Expects this status, with its ErrorInfo, and a BadRequest that names `field`."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code().name == code, caught.value.details()
    assert saying in caught.value.details()
    info, bad_request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    details = rpc_status.from_call(caught.value).details
    assert details[0].Unpack(info) and info.domain == "redrive"
    assert metadata in (None, dict(info.metadata))
    if field is not None:
        assert details[1].Unpack(bad_request)
        assert [violation.field for violation in bad_request.field_violations] == [field]


def invalid(field, saying=""):
    return refused("INVALID_ARGUMENT", field, saying)
