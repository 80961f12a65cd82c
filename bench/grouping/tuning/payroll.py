"""Failures of a payroll service's jobs, in each Python library."""

import datetime
import decimal
import enum
import io
import json
from collections.abc import Callable
from typing import Annotated, Any

import pydantic

from bench.grouping import templates
from bench.grouping.data import Causes, Data, Services


class Grade(enum.IntEnum):
    JUNIOR = 1
    SENIOR = 2


@pydantic.dataclasses.dataclass
class Allowance:
    kind: str
    cents: pydantic.NonNegativeInt


class Payslip(pydantic.BaseModel):
    employee: str = pydantic.Field(alias="employeeId")
    grade: Grade = Grade.JUNIOR
    gross: decimal.Decimal = pydantic.Field(0, max_digits=4)
    period: tuple[datetime.date, datetime.date] | None = None
    allowances: list[Allowance] = []
    hours: float | list[float] = 0
    signed: pydantic.StrictBool = False
    pin: pydantic.SecretStr | None = None
    folder: pydantic.DirectoryPath | None = None
    terminal: pydantic.IPvAnyInterface | None = None
    office: Annotated[str, pydantic.AfterValidator(lambda office: {"hq": 1}[office])] = ""
    manager: str = ""
    team: str = ""

    @pydantic.field_validator("manager")
    @classmethod
    def _is_employed(cls, manager: str) -> str:
        raise ValueError(f"{manager} no longer works here")

    @pydantic.field_validator("team")
    @classmethod
    def _has_budget(cls, team: str) -> str:
        raise ValueError(f'team "{team}" has no budget for {len(team)} months')


def _of_pydantic() -> Causes:
    changes: dict[str, Callable[[Data], dict[str, object]]] = {
        "number as employee": lambda d: {"employeeId": d.number},
        "unknown grade": lambda d: {"grade": d.number + 2},
        "too many digits": lambda d: {"gross": f"{d.number}000.5"},
        "half a period": lambda d: {"period": [f"2030-01-{d.number % 18 + 10}"]},
        "local dates": lambda d: {"period": [f"{d.number % 28 + 1}/1/2030"] * 2},
        "negative allowance": lambda d: {"allowances": [{"kind": d.word, "cents": -d.number}]},
        "allowance without kind": lambda d: {"allowances": [{"cents": d.number, "by": d.name}]},
        "text as hours": lambda d: {"hours": d.text},
        "text as signed": lambda d: {"signed": d.name},
        "number as pin": lambda d: {"pin": d.number},
        "no folder": lambda d: {"folder": f"data/staff/{d.name}"},
        "text as terminal": lambda d: {"terminal": d.slug},
        "unknown office": lambda d: {"office": d.city},
        "manager has left": lambda d: {"manager": d.name},
        "team without budget": lambda d: {"team": d.text},
    }
    return {
        **{
            name: lambda d, each=each: Payslip(**{"employeeId": d.id} | each(d))
            for name, each in changes.items()
        },
        "name instead of alias": lambda d: Payslip(employee=d.id, note=d.text),
        "set an unknown field": lambda d: setattr(Payslip(employeeId=d.id), "bonus", d.number),
    }


def _of_json(services: Services) -> Causes:
    return {
        "dump an allowance": lambda d: json.dumps({d.name: Allowance(d.word, d.number)}),
        "dump keys": lambda d: json.dumps(d.record.keys()),
        "dump to bytes": lambda d: json.dump(d.record, io.BytesIO()),
        "no key netPay": lambda d: json.loads(json.dumps(d.record))["netPay"],
        "no key w2_form": lambda d: json.loads(json.dumps(d.record))["w2_form"],
        "index a number": lambda d: json.loads(str(d.number))[0],
        "compare with null": lambda d: json.loads("null") > d.number,
        "too many to unpack": lambda d: dict(json.loads(json.dumps([d.name, d.city]))),
        "no timesheet": lambda d: json.loads(
            (services.folder / "timesheets" / str(d.number) / f"{d.email}.json").read_bytes()
        ),
    }


_TABLES = [
    "CREATE TABLE staff (id text PRIMARY KEY, name text NOT NULL, office text, badge char(2),"
    " salary numeric(3) CHECK (salary >= 0), boss text REFERENCES staff, UNIQUE (name, office))",
    "CREATE VIEW totals AS SELECT office, sum(salary) AS cost FROM staff GROUP BY office",
]
_ANYWHERE = {
    "namesakes": "INSERT INTO staff (id, name, office)"
    " VALUES (:id, :name, :city), (:slug, :name, :city)",
    "negative salary": "INSERT INTO staff (id, name, salary) VALUES (:id, :name, -1)",
    "write to a view": "UPDATE totals SET cost = :number WHERE office = :city",
    "no column tax_id": "SELECT tax_id FROM staff WHERE name = :name",
    "ambiguous office": "SELECT office FROM staff, totals WHERE id = :id",
    "column exists": "ALTER TABLE staff ADD COLUMN office text",
}
_ON_POSTGRES = {
    "no such boss": "INSERT INTO staff (id, name, boss) VALUES (:id, :name, :email)",
    "long badge": "INSERT INTO staff (id, name, badge) VALUES (:id, :name, :slug)",
    "text as salary": "UPDATE staff SET salary = :text",
    "name as a moment": "SELECT now() > :name",
    "name as an array": "SELECT 1 FROM staff WHERE id = ANY(CAST(:name AS text[]))",
    "office as a zone": "SELECT timezone(:name, now())",
    "text as a network": "SELECT CAST(:slug AS cidr)",
    "no such day": "SELECT make_date(2030, 2, 30 + CAST(:number AS int))",
    "text as base64": "SELECT decode(:email, 'base64')",
    "like on a number": "SELECT 1 FROM staff WHERE salary LIKE :word",
}


_ROUTES = {
    "404 from people": "hr.example:{port}/api/employees/{d.id}/contracts?active=true",
    "403 from people": "hr.example:{port}/api/employees/{d.id}/salary",
    "403 from leave": "hr.example:{port}/api/employees/{d.id}/leave",
    "422 from bank": "bank.example:{port}/open-banking/v3.1/domestic-payments/{d.id}",
    "500 from filings": "gov.example:{port}/filings/2030/Q1/{d.number}.xml",
    "429 from chat": "chat.example:{port}/api/chat.postMessage?channel={d.slug}&text={d.text}",
    "401 from directory": "graph.example:{port}/v1.0/users/{d.email}/manager",
    "404 from offices": "maps.example:{port}/offices/{d.city}/holidays",
    "507 from archive": "dav.example:{port}/remote/payslips/{d.name}/{d.number}.pdf",
    "400 from clock": "clock.example:{port}/odata/Shifts('{d.id}')",
}


def _of_http(get: Callable[..., Any], port: int) -> Causes:
    return {
        **templates.of_routes(get, port, _ROUTES),
        "no token": lambda d: get(f"http://hr.example:{port}/{d.id}", headers={None: d.id}),
        "open bracket": lambda d: get(f"http://[hr.example/employees/{d.id}"),
    }


def _of_boto3(services: Services) -> Causes:
    s3, sqs, db, sns, kms, iam = map(services.aws, ("s3", "sqs", "dynamodb", "sns", "kms", "iam"))
    s3.create_bucket(Bucket="slips")
    queue = sqs.create_queue(QueueName="runs")["QueueUrl"]
    topic = sns.create_topic(Name="paid")["TopicArn"]
    db.create_table(
        TableName="runs",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    return {
        "no lifecycle": lambda d: s3.get_bucket_lifecycle_configuration(Bucket="slips"),
        "no slip to download": lambda d: s3.download_fileobj("slips", d.name, io.BytesIO()),
        "reserved tag": lambda d: s3.put_bucket_tagging(
            Bucket="slips", Tagging={"TagSet": [{"Key": "aws:team", "Value": d.word}]}
        ),
        "record as tags": lambda d: s3.put_object(Bucket="slips", Key=d.id, Tagging=d.record),
        "stale receipt": lambda d: sqs.change_message_visibility(
            QueueUrl=queue, ReceiptHandle=d.id, VisibilityTimeout=1
        ),
        "bad entry id": lambda d: sqs.send_message_batch(
            QueueUrl=queue, Entries=[{"Id": d.email, "MessageBody": d.text}]
        ),
        "long subject": lambda d: sns.publish(TopicArn=topic, Subject=d.text * 20, Message="a"),
        "same key twice": lambda d: db.batch_get_item(
            RequestItems={"runs": {"Keys": [{"id": {"S": d.id}}] * 2}}
        ),
        "query without the key": lambda d: db.query(
            TableName="runs",
            KeyConditionExpression="office = :a",
            ExpressionAttributeValues={":a": {"S": d.city}},
        ),
        "bare number": lambda d: db.put_item(TableName="runs", Item={"id": {"N": d.number}}),
        "not a ciphertext": lambda d: kms.decrypt(CiphertextBlob=d.text),
        "no group": lambda d: iam.get_group(GroupName="payroll"),
    }


def causes(services: Services) -> dict[str, Causes]:
    return {
        "pydantic": _of_pydantic(),
        "json": _of_json(services),
        **templates.of_sql(services, _TABLES, _ANYWHERE, _ON_POSTGRES),
        "httpx": _of_http(services.httpx.get, services.port),
        "requests": _of_http(services.requests.get, services.port),
        "boto3": _of_boto3(services),
    }
