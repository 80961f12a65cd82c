"""Failures of boto3 in an insurer's workers, against moto."""

import json
from decimal import Decimal

from boto3.dynamodb.types import TypeSerializer

from bench.grouping.data import Causes, Data, Services


def causes(services: Services) -> Causes:
    return _of_storage(services) | _of_tables(services) | _of_messages(services)


def _of_storage(services: Services) -> Causes:
    s3, secrets = services.aws("s3"), services.aws("secretsmanager")
    s3.create_bucket(Bucket="evidence")
    secrets.create_secret(Name="bureau", SecretString="a")
    secrets.delete_secret(SecretId="bureau")

    def archived(d: Data) -> None:
        at = {"Bucket": "evidence", "Key": f"{d.word}/{d.id}.jpg"}
        s3.put_object(**at, Body=d.text, StorageClass="GLACIER")
        s3.get_object(**at)

    def assembled(d: Data, parts: int, tag: str | None = None) -> None:
        at = {"Bucket": "evidence", "Key": f"{d.slug}.mp4"}
        at["UploadId"] = s3.create_multipart_upload(**at)["UploadId"]
        tags = [s3.upload_part(**at, PartNumber=n + 1, Body=d.text)["ETag"] for n in range(parts)]
        listed = [{"PartNumber": n + 1, "ETag": tag or each} for n, each in enumerate(tags)]
        s3.complete_multipart_upload(**at, MultipartUpload={"Parts": listed})

    def uploaded(d: Data, bucket: str) -> None:
        path = services.folder / f"{d.slug}.pdf"
        path.write_text(d.text)
        s3.upload_file(str(path), bucket, f"{d.word}/{d.id}.pdf")

    return {
        "photo is in glacier": archived,
        "parts too small": lambda d: assembled(d, 2),
        "part with another tag": lambda d: assembled(d, 1, d.id),
        "letters bucket missing": lambda d: uploaded(d, "claim-letters"),
        "invoices bucket missing": lambda d: uploaded(d, "claim-invoices"),
        "null content type": lambda d: s3.put_object(Bucket="evidence", Key=d.id, ContentType=None),
        "null cache control": lambda d: s3.put_object(
            Bucket="evidence", Key=d.id, CacheControl=None
        ),
        "address as bucket": lambda d: s3.head_object(Bucket=f"s3://evidence/{d.slug}", Key=d.id),
        "secret marked for deletion": lambda d: secrets.get_secret_value(SecretId="bureau"),
    }


def _of_tables(services: Services) -> Causes:
    db = services.aws("dynamodb")
    db.create_table(
        TableName="quotes",
        KeySchema=[{"AttributeName": "ref", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "ref", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )

    def put(d: Data, **fields: object) -> None:
        item = TypeSerializer().serialize({"ref": d.id} | fields)["M"]
        db.put_item(TableName="quotes", Item=item)

    def update(d: Data, expression: str) -> None:
        db.update_item(
            TableName="quotes",
            Key={"ref": {"S": d.id}},
            UpdateExpression=expression,
            ExpressionAttributeValues={":n": {"N": str(d.number)}},
        )

    def transact(d: Data) -> None:
        def item(ref: str) -> dict[str, object]:
            return {"TableName": "quotes", "Item": {"ref": {"S": ref}}}

        puts = [{"Put": item(word)} for word in d.text.split()]
        guarded = {"Put": item(d.id) | {"ConditionExpression": "attribute_exists(holder)"}}
        db.transact_write_items(TransactItems=[*puts, guarded])

    return {
        "float as premium": lambda d: put(d, premium=d.number / 7),
        "decimal made from a float": lambda d: put(d, rate=Decimal(1 / (d.number * 2 + 1))),
        "object as holder": lambda d: put(d, holder=d),
        "quote too large": lambda d: put(d, scan=d.word * 110_000),
        "counter never started": lambda d: update(d, "SET revisions = revisions + :n"),
        "same path set twice": lambda d: update(d, "SET premium = :n, premium = :n"),
        "transaction guard fails": transact,
    }


def _of_messages(services: Services) -> Causes:
    sqs, sns, ses = map(services.aws, ("sqs", "sns", "ses"))
    queue = sqs.create_queue(QueueName="settlements.fifo", Attributes={"FifoQueue": "true"})
    small = sqs.create_queue(QueueName="renewals", Attributes={"MaximumMessageSize": "1024"})
    topic = sns.create_topic(Name="claim-events")["TopicArn"]
    ses.verify_domain_identity(Domain="insurer.example")

    def mail(d: Data, template: str) -> None:
        ses.send_templated_email(
            Source="claims@insurer.example",
            Destination={"ToAddresses": [d.email]},
            Template=template,
            TemplateData=json.dumps(d.record),
        )

    return {
        "no deduplication id": lambda d: sqs.send_message(
            QueueUrl=queue["QueueUrl"], MessageBody=d.text, MessageGroupId=d.word
        ),
        "renewal too long": lambda d: sqs.send_message(
            QueueUrl=small["QueueUrl"], MessageBody=json.dumps([d.record] * 30)
        ),
        "attributes without types": lambda d: sns.publish(
            TopicArn=topic, Message=d.text, MessageAttributes={"branch": d.city}
        ),
        "no template ClaimSettled": lambda d: mail(d, "ClaimSettled"),
        "no template ClaimDeclined": lambda d: mail(d, "ClaimDeclined"),
    }
