"""Failures of boto3, against moto, in storing audio and telling listeners of it."""

import json

from bench.grouping.data import Causes, Data, Services

from .episodes import audio_path, title


def causes(services: Services) -> Causes:
    return _of_files(services) | _of_state(services) | _of_messages(services)


def _of_files(services: Services) -> Causes:
    s3 = services.aws("s3")
    mirror = services.aws("s3", f"http://mirror.example:{services.closed}")
    s3.create_bucket(Bucket="podcast-masters")

    def master(d: Data) -> dict[str, str]:
        return {"Bucket": "podcast-masters", "Key": audio_path(d)}

    def frozen(d: Data) -> None:
        s3.put_object(**master(d), Body=d.text, StorageClass="GLACIER")
        s3.get_object(**master(d))

    def past_the_end(d: Data) -> None:
        s3.put_object(**master(d), Body=d.text)
        s3.get_object(**master(d), Range=f"bytes={100 + d.number}-")

    def small_parts(d: Data) -> None:
        upload = master(d) | {"UploadId": s3.create_multipart_upload(**master(d))["UploadId"]}
        parts = [
            {"PartNumber": n, "ETag": s3.upload_part(**upload, PartNumber=n, Body=d.text)["ETag"]}
            for n in (1, 2)
        ]
        s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

    # S3 does not name a missing bucket, so only the call tells these two apart.
    return {
        "no clips bucket": lambda d: s3.put_object(Bucket="podcast-clips", Key=d.id, Body=d.text),
        "no logs bucket": lambda d: s3.list_objects_v2(Bucket="podcast-logs", Prefix=d.slug),
        "master not uploaded": lambda d: s3.get_object(**master(d)),
        "master in Glacier": frozen,
        "range past the end": past_the_end,
        "parts too small": small_parts,
        "title in metadata": lambda d: s3.put_object(
            **master(d), Metadata={"title": f"\u201c{title(d)}\u201d"}
        ),
        "mirror refuses": lambda d: mirror.put_object(**master(d), Body=d.text),
    }


def _of_state(services: Services) -> Causes:
    db, secrets, ssm = map(services.aws, ("dynamodb", "secretsmanager", "ssm"))
    db.create_table(
        TableName="positions",
        KeySchema=[{"AttributeName": "listener", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "listener", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )

    def put(d: Data, condition: dict[str, str] | None = None, **item: object) -> None:
        item = {"listener": {"S": d.email}, "episode": {"S": d.id}} | item
        db.put_item(TableName="positions", Item=item, **condition or {})

    def assign(d: Data, attribute: str) -> None:
        db.update_item(
            TableName="positions",
            Key={"listener": {"S": d.email}},
            UpdateExpression=f"SET {attribute} = :value",
            ExpressionAttributeValues={":value": {"N": str(d.number)}},
        )

    return {
        "listener as number": lambda d: put(d, listener={"N": str(d.number)}),
        "seconds not a string": lambda d: put(d, seconds={"N": d.number % 7200}),
        "history too large": lambda d: put(d, history={"S": d.id * 45_000}),
        "listener erased": lambda d: put(d, {"ConditionExpression": "attribute_exists(listener)"}),
        "position is reserved": lambda d: assign(d, "position"),
        "show has no secret": lambda d: secrets.get_secret_value(SecretId=f"shows/{d.slug}/key"),
        "show has no preset": lambda d: ssm.get_parameter(Name=f"/mastering/{d.slug}/preset"),
    }


def _of_messages(services: Services) -> Causes:
    sqs, sns, ses, kinesis = map(services.aws, ("sqs", "sns", "ses", "kinesis"))
    fifo = sqs.create_queue(QueueName="publish.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]
    topic = sns.create_topic(Name="new-episodes")["TopicArn"]

    def record(d: Data, stream: str) -> None:
        kinesis.put_record(StreamName=stream, Data=json.dumps(d.record), PartitionKey=d.id)

    return {
        "no message group": lambda d: sqs.send_message(
            QueueUrl=fifo, MessageBody=json.dumps(d.record), MessageDeduplicationId=d.id
        ),
        "subject too long": lambda d: sns.publish(
            TopicArn=topic, Message=d.id, Subject=f"New from {d.name}: {d.text}. " * 5
        ),
        "host as sender": lambda d: ses.send_email(
            Source=d.email,
            Destination={"ToAddresses": [f"{d.slug}@listeners.example"]},
            Message={"Subject": {"Data": title(d)}, "Body": {"Text": {"Data": d.text}}},
        ),
        "no listens stream": lambda d: record(d, "listen-events"),
        "no impressions stream": lambda d: record(d, "ad-impressions"),
    }
