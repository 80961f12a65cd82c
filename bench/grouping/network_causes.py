"""Failures of httpx, requests and boto3."""

from collections.abc import Callable
from typing import Any

import boto3
import httpx
import requests
from botocore.config import Config

from bench.grouping import further_causes, held_out_causes
from bench.grouping.data import Causes, Data, held_out

_PATHS: dict[str, Callable[[Data], str]] = {
    "pay": lambda d: f"/v1/charges/{d.id}?expand={d.word}",
    "mail": lambda d: f"/users/{d.word}/inbox",
    "cdn1": lambda d: f"/files/{d.slug}.pdf",
    "shop": lambda d: f"/products/{d.slug}",
}


def _over_http(get: Callable[..., Any], port: int, closed: int) -> Causes:
    def call(host: str, how: str, port: int = port, zone: str = "example") -> Callable[..., Any]:
        def provoke(d: Data) -> None:
            url = f"http://{host}.{zone}:{port}{_PATHS[host](d)}"
            timeout = (30, 0.01 if how == "stall" else 30)
            response = get(url, headers={"X-Fail": how}, timeout=timeout)
            response.raise_for_status()
            response.json()

        return provoke

    return {
        **{
            f"{status} from {host}": call(host, status)
            for host in _PATHS
            for status in ("404", "429", "503")
        },
        **{
            how: call("pay", how)
            for how in ("302", "stall", "garbage", "hang up", "short", "gzip", "html")
        },
        **further_causes.of_http(get, port),
        **held_out(held_out_causes.of_http(get, port)),
        "refused by pay": call("pay", "", closed),
        "refused by mail": call("mail", "", closed),
        "unknown pay": call("pay", "", zone="invalid"),
        "unknown shop": call("shop", "", zone="invalid"),
        "no scheme": lambda d: get(f"users/{d.word}/inbox"),
        "bad header": lambda d: get(f"http://pay.example:{port}", headers={"A": f"{d.name}\n"}),
    }


def of_httpx(port: int, closed: int) -> Causes:
    return _over_http(httpx.Client(trust_env=False).get, port, closed)


def of_requests(port: int, closed: int) -> Causes:
    session = requests.Session()
    session.trust_env, session.max_redirects = False, 2
    return _over_http(session.get, port, closed)


def of_boto3(port: int, closed: int) -> Causes:
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    config = Config(retries={"total_max_attempts": 1}, proxies={}, s3={"addressing_style": "path"})

    def client(service: str, host: str = "127.0.0.1", port: int = port) -> Any:
        return session.client(service, endpoint_url=f"http://{host}:{port}", config=config)

    s3, sqs = client("s3"), client("sqs")
    east, west = (client("s3", f"{host}.example", closed) for host in ("east", "west"))
    s3.create_bucket(Bucket="docs")
    s3.put_object(Bucket="docs", Key="a", Body=b"a")
    queue = sqs.create_queue(QueueName="jobs")["QueueUrl"]
    fifo = sqs.create_queue(QueueName="jobs.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]

    def at(d: Data) -> dict[str, str]:
        return {"Bucket": "docs", "Key": f"{d.word}/{d.slug}.pdf"}

    return {
        **further_causes.of_boto3(s3, sqs, queue),
        **held_out(held_out_causes.of_boto3(s3, sqs, queue)),
        "no key": lambda d: s3.get_object(**at(d)),
        "no key to head": lambda d: s3.head_object(**at(d)),
        "no bucket": lambda d: s3.get_object(Bucket="gone", Key=d.id),
        "bad range": lambda d: s3.get_object(Bucket="docs", Key="a", Range=f"bytes={d.number}-"),
        "changed": lambda d: s3.get_object(Bucket="docs", Key="a", IfMatch=d.id),
        "no upload": lambda d: s3.list_parts(**at(d), UploadId=d.id),
        "bad bucket name": lambda d: s3.get_object(Bucket=d.name, Key=d.id),
        "record as body": lambda d: s3.put_object(**at(d), Body=d.record),
        "list as key": lambda d: s3.get_object(Bucket="docs", Key=d.text.split()),
        "key left out": lambda d: s3.get_object(Bucket=d.word),
        "bucket left out": lambda d: s3.get_object(Key=d.word),
        "refused by east": lambda d: east.get_object(**at(d)),
        "refused by west": lambda d: west.get_object(**at(d)),
        "no queue": lambda d: sqs.send_message(QueueUrl=f"{queue}-gone", MessageBody=d.text),
        "bad receipt": lambda d: sqs.delete_message(QueueUrl=queue, ReceiptHandle=d.id),
        "no group": lambda d: sqs.send_message(QueueUrl=fifo, MessageBody=d.text),
        "text as delay": lambda d: sqs.send_message(
            QueueUrl=queue, MessageBody=d.text, DelaySeconds=d.word
        ),
        "same entry id": lambda d: sqs.send_message_batch(
            QueueUrl=queue, Entries=[{"Id": d.id, "MessageBody": d.text}] * 2
        ),
    }
