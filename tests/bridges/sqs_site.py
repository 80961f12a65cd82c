"""Uniquely named queues in moto's SQS server, with a plain boto3 producer and consumer."""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from redrive.client.bridges.sqs import Sqs
from redrive.client.bridges.sqs.connection import CONFIG
from tests.bridges.sites import Site
from tests.support.processes import clean_environment
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

AWS_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
    "AWS_SESSION_TOKEN": "dummy-session-token",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}

# moto's queues are not safe for threads, so requests take turns, and a long poll yields its turn.
_SERVE = """
import threading
from moto.moto_server.werkzeug_app import create_backend_app
from moto.sqs.models import Queue
from werkzeug.serving import run_simple

app = create_backend_app("sqs")
turn = threading.Condition()
Queue.wait_for_messages = lambda queue, timeout: turn.wait(0.05)

def serve(*request):
    with turn:
        return app(*request)

run_simple("127.0.0.1", 0, serve, threaded=True)
"""


@contextmanager
def moto_server():
    with TemporaryDirectory() as folder, (path := Path(folder, "log")).open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", _SERVE],
            env=clean_environment(**AWS_ENVIRONMENT),
            stdout=log,
            stderr=log,
        )
        try:
            yield int(eventually(lambda: re.search(r"127\.0\.0\.1:(\d+)\s", path.read_text()))[1])
        finally:
            process.kill()
            process.wait()


@cache
def _session():
    """Each new one would read the service's description again."""
    return boto3.Session()


def _client(port):
    return _session().client("sqs", endpoint_url=f"http://127.0.0.1:{port}", config=CONFIG)


def text(value):
    return {"DataType": "String", "StringValue": value}


def answer_with(status, code):
    """An error for a `before-send` hook to return. Like SQS's own, it may quote a secret."""
    body = json.dumps({"__type": code, "message": "token: dummy-session-token"}).encode()
    return AWSResponse("", status, {}, HTTPResponse(BytesIO(body), preload_content=False))


class SqsSite(Site):
    kinds = ("standard",)
    variants = ("fifo",)
    full_size = 300
    has_unique_ids = True

    def __init__(self, kind, shared):
        self.port = shared(moto_server)
        self.api = _client(self.port)
        self.fifo = self.drops_resends = kind == "fifo"
        self.prefix = f"test-{secrets.token_hex(4)}-"
        self._queues = set()

    def __enter__(self):
        self.proxy = Proxy("127.0.0.1", self.port).__enter__()
        self.endpoint = f"http://127.0.0.1:{self.proxy.port}"
        self.bridge_api = _client(self.proxy.port)
        self.source = self.dlq = self.declare("dlq", receives=None, VisibilityTimeout=0)
        self.work = self.declare("work")
        return self

    def __exit__(self, *exception):
        self.proxy.__exit__()
        for url in self._queues:
            self.api.delete_queue(QueueUrl=url)
        self.api.close()
        self.bridge_api.close()

    def declare(self, name, receives=1, **attributes):
        if receives:
            policy = {"deadLetterTargetArn": self.arn(self.dlq), "maxReceiveCount": receives}
            attributes["RedrivePolicy"] = json.dumps(policy)
        if self.fifo:
            name += ".fifo"
            attributes |= {"FifoQueue": "true", "ContentBasedDeduplication": "true"}
        attributes = {key: str(value) for key, value in attributes.items()}
        url = self.api.create_queue(QueueName=self.prefix + name, Attributes=attributes)["QueueUrl"]
        self._queues.add(url)
        return url

    def attributes(self, url):
        return self.api.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]

    def arn(self, url):
        return self.attributes(url)["QueueArn"]

    def broker(self, *sources):
        return Sqs(self.bridge_api, sources or [self.dlq])

    def arguments(self):
        return ["sqs", "--from", self.dlq, "--endpoint-url", self.endpoint]

    def publish(self, body, queue=None, group="g", **request):
        if self.fifo:
            request["MessageGroupId"] = group
        self.api.send_message(QueueUrl=queue or self.work, MessageBody=body, **request)

    def receive(self, number, queue=None, reject=False):
        queue, received = queue or self.work, []

        def poll(most):
            return self.api.receive_message(
                QueueUrl=queue,
                MaxNumberOfMessages=most,
                MessageAttributeNames=["All"],
                MessageSystemAttributeNames=["All"],
                VisibilityTimeout=0 if reject else 30,
            ).get("Messages", [])

        while len(received) < number:
            messages = eventually(partial(poll, min(number - len(received), 10)))
            received += messages
            if not reject:
                entries = [
                    {"Id": str(index), "ReceiptHandle": each["ReceiptHandle"]}
                    for index, each in enumerate(messages)
                ]
                self.api.delete_message_batch(QueueUrl=queue, Entries=entries)
        # SQS moves a message only when it is next due to be received.
        while reject and self.depth(queue):
            assert not poll(1), "there were more messages than expected"
        return received

    def depth(self, queue=None):
        counts = self.attributes(queue or self.work)
        return sum(int(counts[f"ApproximateNumberOfMessages{each}"]) for each in ("", "NotVisible"))

    def put(self, body, headers, queue):
        self.publish(
            body.decode(),
            queue,
            group=f"g{body[-1] % 5}",
            MessageAttributes={name: text(value) for name, value in headers.items()},
            **({"MessageDeduplicationId": secrets.token_hex()} if self.fifo else {}),
        )

    def take(self, number):
        return [
            (
                message["Body"].encode(),
                {name: each["StringValue"] for name, each in message["MessageAttributes"].items()},
            )
            for message in self.receive(number)
        ]

    def fail(self, number):
        self.receive(number, reject=True)

    def waiting(self):
        return self.depth()

    def unread(self):
        return self.depth(self.dlq)

    def kill_oversize(self):
        huge = {"blob": {"DataType": "Binary", "BinaryValue": os.urandom(250_000)}}
        self.publish("too big", self.dlq, group=f"g{ord('1') % 5}", MessageAttributes=huge)

    def refused(self):
        return int(self.attributes(self.dlq)["ApproximateNumberOfMessagesNotVisible"])

    def delete_work_queue(self):
        self.api.delete_queue(QueueUrl=self.work)
        self._queues.remove(self.work)
