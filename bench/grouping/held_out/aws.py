"""Failures of boto3, against moto, in storing statements and passing meters' events on."""

import json
from typing import Any

from bench.grouping.data import Causes, Data, Services

from .meters import address, amount, read_at, serial, statement_key


def causes(services: Services) -> Causes:
    return _of_files(services) | _of_state(services) | _of_events(services)


def _of_files(services: Services) -> Causes:
    s3 = services.aws("s3")
    archive = services.aws("s3", f"http://archive.example:{services.closed}")
    s3.create_bucket(Bucket="power-statements")

    def upload(d: Data, bucket: str) -> None:
        file = services.folder / f"{d.slug}.csv"
        file.write_text(d.text)
        s3.upload_file(str(file), bucket, f"{read_at(d):%F}/{serial(d)}.csv")

    def written_twice(d: Data) -> None:
        for _ in range(2):
            s3.put_object(Bucket="power-statements", Key=statement_key(d), IfNoneMatch="*")

    return {
        "no settlement bucket": lambda d: upload(d, "power-settlement"),
        "no regulator bucket": lambda d: upload(d, "power-regulator"),
        "statement not rendered": lambda d: s3.get_object(
            Bucket="power-statements", Key=statement_key(d)
        ),
        "statement written twice": written_twice,
        "key in the bucket's name": lambda d: s3.get_object(
            Bucket=f"power-statements/{d.slug}", Key=f"{d.id}.pdf"
        ),
        "archive down": lambda d: archive.put_object(Bucket="old-bills", Key=statement_key(d)),
    }


def _of_state(services: Services) -> Causes:
    dynamo, ssm = services.aws("dynamodb"), services.aws("ssm")
    secrets = services.aws("secretsmanager")
    dynamo.create_table(
        TableName="balances",
        KeySchema=[{"AttributeName": "meter", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "meter", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )

    def put(**item: object) -> object:
        return dynamo.put_item(TableName="balances", Item=item)

    def update(d: Data, change: str, **more: Any) -> object:
        return dynamo.update_item(
            TableName="balances",
            Key={"meter": {"S": serial(d)}},
            UpdateExpression=change,
            ExpressionAttributeValues={":value": {"N": str(amount(d))}},
            **more,
        )

    return {
        "balance without meter": lambda d: put(account={"S": d.id}),
        "meter key as number": lambda d: put(meter={"N": str(d.number)}),
        "credit not as text": lambda d: put(meter={"S": serial(d)}, credit={"N": amount(d)}),
        "vacant home has no holder": lambda d: put(meter={"S": serial(d)}, holder={"S": None}),
        "too little credit": lambda d: update(
            d, "SET credit = credit - :value", ConditionExpression="credit >= :value"
        ),
        "limit is a reserved word": lambda d: update(d, "SET limit = :value"),
        "price cap not set": lambda d: ssm.get_parameter(Name="/power/prod/price-cap"),
        "meter keys not imported": lambda d: secrets.get_secret_value(
            SecretId=f"meters/{serial(d)}"
        ),
    }


def _of_events(services: Services) -> Causes:
    sqs, kinesis, ses, sns = map(services.aws, ("sqs", "kinesis", "ses", "sns"))
    commands = sqs.create_queue(QueueName="commands.fifo", Attributes={"FifoQueue": "true"})

    def record(d: Data, stream: str) -> object:
        return kinesis.put_record(StreamName=stream, Data=d.text, PartitionKey=serial(d))

    return {
        "no stream of alarms": lambda d: record(d, "meter-alarms"),
        "no stream of exports": lambda d: record(d, "solar-exports"),
        "no queue of disconnections": lambda d: sqs.get_queue_url(QueueName="disconnections"),
        "command without group": lambda d: sqs.send_message(
            QueueUrl=commands["QueueUrl"],
            MessageBody=json.dumps(d.record),
            MessageDeduplicationId=d.id,
        ),
        "sender not verified": lambda d: ses.send_email(
            Source="bills@power.example",
            Destination={"ToAddresses": [d.email]},
            Message={"Subject": {"Data": "Your bill"}, "Body": {"Text": {"Data": address(d)}}},
        ),
        "phone in national form": lambda d: sns.publish(
            PhoneNumber=f"07700 900{d.number % 1000:03}", Message=f"Power is back at {address(d)}"
        ),
    }
