"""Failures of boto3, against moto."""

import json
from typing import Any

from bench.grouping.data import Causes, Data, Services


def causes(services: Services) -> Causes:
    return _of_s3_and_sqs(services) | _of_dynamodb(services.aws("dynamodb")) | _of_others(services)


def _of_s3_and_sqs(services: Services) -> Causes:
    s3, sqs = services.aws("s3"), services.aws("sqs")
    east, west = (
        services.aws("s3", f"http://{host}.example:{services.closed}") for host in ("east", "west")
    )
    s3.create_bucket(Bucket="docs")
    s3.put_object(Bucket="docs", Key="a", Body=b"a")
    queue = sqs.create_queue(QueueName="jobs")["QueueUrl"]
    fifo = sqs.create_queue(QueueName="jobs.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]

    def at(d: Data) -> dict[str, str]:
        return {"Bucket": "docs", "Key": f"{d.word}/{d.slug}.pdf"}

    return {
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
        "bucket not empty": lambda d: s3.delete_bucket(Bucket="docs"),
        "no policy": lambda d: s3.get_bucket_policy(Bucket="docs"),
        "no version": lambda d: s3.get_object(Bucket="docs", Key="a", VersionId=d.id),
        "no source": lambda d: s3.copy_object(Bucket="docs", Key=d.id, CopySource=f"docs/{d.slug}"),
        "bad class": lambda d: s3.put_object(Bucket="docs", Key=d.id, StorageClass=d.word),
        "unknown parameter": lambda d: s3.put_object(Bucket="docs", Key=d.id, Owner=d.name),
        "number as metadata": lambda d: s3.put_object(
            Bucket="docs", Key=d.id, Metadata={"size": d.number}
        ),
        "no file to upload": lambda d: s3.upload_file(f"data/scans/{d.slug}.tiff", "docs", d.id),
        "too many messages": lambda d: sqs.receive_message(
            QueueUrl=queue, MaxNumberOfMessages=d.number + 10
        ),
        "empty batch": lambda d: sqs.send_message_batch(QueueUrl=queue, Entries=[]),
        "no cors": lambda d: s3.get_bucket_cors(Bucket="docs"),
        "no bucket to list": lambda d: s3.list_objects_v2(Bucket="gone", Prefix=d.word),
        "no upload to abort": lambda d: s3.abort_multipart_upload(
            Bucket="docs", Key=d.slug, UploadId=d.id
        ),
        "already there": lambda d: s3.put_object(Bucket="docs", Key="a", IfNoneMatch="*"),
        "empty key": lambda d: s3.put_object(Bucket="docs", Key="", Body=d.text),
        "foreign metadata": lambda d: s3.put_object(
            Bucket="docs", Key=d.id, Metadata={"by": f"{d.word} Å"}
        ),
        "bytes as message": lambda d: sqs.send_message(QueueUrl=queue, MessageBody=d.text.encode()),
        "long delay": lambda d: sqs.send_message(
            QueueUrl=queue, MessageBody=d.text, DelaySeconds=d.number + 900
        ),
        "long wait": lambda d: sqs.receive_message(QueueUrl=queue, WaitTimeSeconds=d.number + 20),
        "no such attribute": lambda d: sqs.get_queue_attributes(
            QueueUrl=queue, AttributeNames=["Depth"]
        ),
    }


def _of_dynamodb(db: Any) -> Causes:
    db.create_table(
        TableName="carts",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )

    def put(item: dict[str, object], table: str = "carts", **more: object) -> None:
        db.put_item(TableName=table, Item=item, **more)

    def update(d: Data, expression: str) -> None:
        db.update_item(TableName="carts", Key={"id": {"S": d.id}}, UpdateExpression=expression)

    return {
        "no table": lambda d: put({"id": {"S": d.id}}, "gone"),
        "item without id": lambda d: put({"name": {"S": d.name}}),
        "number as id": lambda d: put({"id": {"N": str(d.number)}}),
        "bare value": lambda d: put({"id": d.name}),
        "condition": lambda d: put({"id": {"S": d.id}}, ConditionExpression="attribute_exists(id)"),
        "reserved name": lambda d: update(d, "REMOVE name"),
        "reserved status": lambda d: update(d, "REMOVE status"),
        "no value :total": lambda d: update(d, "SET price = :total"),
        "no value :tax": lambda d: update(d, "SET price = :tax"),
    }


def _of_others(services: Services) -> Causes:
    iam, sns, kms, kinesis, logs, secrets, ses = map(
        services.aws, ("iam", "sns", "kms", "kinesis", "logs", "secretsmanager", "ses")
    )
    topic = sns.create_topic(Name="alerts")["TopicArn"]
    letter = {"Subject": {"Data": "a"}, "Body": {"Text": {"Data": "a"}}}

    def twice(d: Data) -> None:
        for _ in range(2):
            iam.create_user(UserName=d.slug)

    return {
        "no user": lambda d: iam.get_user(UserName=d.slug),
        "user exists": twice,
        "no role billing": lambda d: iam.get_role(RoleName="billing"),
        "no role mailer": lambda d: iam.get_role(RoleName="mailer"),
        "no topic": lambda d: sns.publish(TopicArn=f"{topic}-gone", Message=d.text),
        "bad phone": lambda d: sns.publish(PhoneNumber=d.word, Message=d.text),
        "bad endpoint": lambda d: sns.subscribe(TopicArn=topic, Protocol="sms", Endpoint=d.name),
        "no kms key": lambda d: kms.encrypt(KeyId="alias/cards", Plaintext=d.text),
        **{
            f"no stream {name}": lambda d, name=name: kinesis.put_record(
                StreamName=name, Data=json.dumps(d.record), PartitionKey=d.id
            )
            for name in ("clicks", "views")
        },
        "no log group": lambda d: logs.create_log_stream(logGroupName="app", logStreamName=d.id),
        "no secret": lambda d: secrets.get_secret_value(SecretId=f"tenants/{d.word}"),
        "not verified": lambda d: ses.send_email(
            Source=d.email, Destination={"ToAddresses": [d.email]}, Message=letter
        ),
    }
