"""Failures of boto3, against moto, in storing labels and announcing deliveries."""

import json

from boto3.dynamodb.types import TypeSerializer

from bench.grouping.data import Causes, Data, Services


def causes(services: Services) -> Causes:
    s3, sqs, db, sns, ses, secrets = map(
        services.aws, ("s3", "sqs", "dynamodb", "sns", "ses", "secretsmanager")
    )
    archive = services.aws("s3", f"http://archive.example:{services.closed}")
    events = services.aws("sqs", f"http://events.example:{services.closed}")
    s3.create_bucket(Bucket="parcel-labels")
    queue = sqs.create_queue(QueueName="parcel-scans", Attributes={"MaximumMessageSize": "1024"})
    url = queue["QueueUrl"]
    db.create_table(
        TableName="parcel-state",
        KeySchema=[
            {"AttributeName": "parcel", "KeyType": "HASH"},
            {"AttributeName": "seq", "KeyType": "RANGE"},
        ],
        AttributeDefinitions=[
            {"AttributeName": "parcel", "AttributeType": "S"},
            {"AttributeName": "seq", "AttributeType": "N"},
        ],
        BillingMode="PAY_PER_REQUEST",
    )

    def label(d: Data) -> dict[str, str]:
        return {"Bucket": "parcel-labels", "Key": f"{d.word}/{d.id}.pdf"}

    def key(d: Data) -> dict[str, object]:
        return {"parcel": {"S": d.id}, "seq": {"N": str(d.number)}}

    def put(item: dict[str, object], **more: object) -> None:
        db.put_item(TableName="parcel-state", Item=item, **more)

    def archived(d: Data) -> None:
        s3.put_object(**label(d), Body=d.text, StorageClass="GLACIER")
        s3.get_object(**label(d))

    def replayed(d: Data) -> None:
        for _ in range(2):
            put(key(d), ConditionExpression="attribute_not_exists(parcel)")

    return {
        "no label": lambda d: s3.get_object(Bucket="parcel-labels", Key=f"returns/{d.id}.zpl"),
        "no photo bucket": lambda d: s3.put_object(Bucket="photos", Key=d.id, Body=d.text),
        "label archived": archived,
        "null label": lambda d: s3.put_object(**label(d), Body=None),
        "null key": lambda d: s3.put_object(Bucket="parcel-labels", Key=None, Body=d.text),
        "no signature file": lambda d: s3.upload_file(
            f"{services.folder}/signatures/{d.id}.png", "parcel-labels", d.id
        ),
        "archive down": lambda d: archive.get_object(**label(d)),
        "events down": lambda d: events.send_message(QueueUrl=url, MessageBody=d.text),
        "no returns queue": lambda d: sqs.get_queue_url(QueueName="parcel-returns"),
        "message too long": lambda d: sqs.send_message(
            QueueUrl=url, MessageBody=json.dumps([d.record] * 40)
        ),
        "dict as message": lambda d: sqs.send_message(QueueUrl=url, MessageBody=d.record),
        "stale receipt": lambda d: sqs.change_message_visibility(
            QueueUrl=url, ReceiptHandle=d.id, VisibilityTimeout=60
        ),
        "scan replayed": replayed,
        "no seq": lambda d: put({"parcel": {"S": d.id}, "city": {"S": d.city}}),
        "no parcel": lambda d: put({"seq": {"N": str(d.number)}, "city": {"S": d.city}}),
        "bare number": lambda d: put(key(d) | {"grams": {"N": d.number}}),
        "float position": lambda d: TypeSerializer().serialize({"lat": d.number % 9000 / 100}),
        "local phone number": lambda d: sns.publish(
            PhoneNumber=f"0{d.number % 900} {d.number % 9973}", Message=d.text
        ),
        "address without domain": lambda d: (
            ses.verify_email_identity(EmailAddress="hello@parcels.example"),
            ses.send_email(
                Source="hello@parcels.example",
                Destination={"ToAddresses": [d.email.partition("@")[0]]},
                Message={"Subject": {"Data": d.id}, "Body": {"Text": {"Data": d.text}}},
            ),
        ),
        "no carrier secret": lambda d: secrets.get_secret_value(SecretId="carriers/nordpost"),
    }
