"""Failures of a booking service's jobs, in each Python library."""

import datetime
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal

import pydantic

from bench.grouping import templates
from bench.grouping.data import Causes, Data, Services


class Guest(pydantic.BaseModel):
    name: str
    born: pydantic.PastDate | None = None


class Booking(pydantic.BaseModel):
    guests: list[Guest] = pydantic.Field([], min_length=1)
    board: Literal["half", "full"] | None = None
    nights: pydantic.PositiveInt = 1
    deposit: pydantic.FiniteFloat = 0
    reference: pydantic.UUID4 | None = None
    callback: pydantic.AnyUrl | None = None
    room: Annotated[str, pydantic.StringConstraints(pattern=r"^[A-Z]\d+$")] = ""
    extras: dict[str, bool] = {}
    arrives: pydantic.NaiveDatetime | None = None
    voucher: str = ""
    hotel: str = ""

    @pydantic.field_validator("voucher")
    @classmethod
    def _is_current(cls, voucher: str) -> str:
        assert not voucher, f"voucher {voucher.strip().title()} has run out"
        return voucher

    @pydantic.model_validator(mode="after")
    def _has_room(self) -> "Booking":
        raise ValueError(f"{self.hotel} is full for {self.nights} nights")


def _of_pydantic() -> Causes:
    @pydantic.validate_call
    def remind(guest: Guest, days: int) -> None:
        pass

    changes: dict[str, Callable[[Data], dict[str, object]]] = {
        "no guests": lambda d: {"guests": []},
        "guest without name": lambda d: {"guests": [{"email": d.email}] * (d.number % 3 + 1)},
        "born in the future": lambda d: {"guests": [{"name": d.name, "born": "2999-01-01"}]},
        "names as guests": lambda d: {"guests": d.text.split()},
        "unknown board": lambda d: {"board": d.word},
        "negative nights": lambda d: {"nights": -d.number},
        "amount with a currency": lambda d: {"deposit": f"€{d.number},50"},
        "number as reference": lambda d: {"reference": d.number},
        "relative callback": lambda d: {"callback": f"/hooks/{d.slug}"},
        "text as room": lambda d: {"room": d.text},
        "list as extras": lambda d: {"extras": d.text.split()},
        "arrival with a zone": lambda d: {"arrives": f"2030-05-{d.number % 18 + 10}T12:00Z"},
        "voucher ran out": lambda d: {"voucher": f" {d.word} "},
        "hotel is full": lambda d: {"hotel": d.city, "nights": d.number},
    }
    return {
        **{name: lambda d, each=each: Booking(**each(d)) for name, each in changes.items()},
        "call without days": lambda d: remind({"name": d.name}),
        "call with a stray argument": lambda d: remind({"name": d.name}, 1, channel=d.word),
        "comma in json": lambda d: Booking.model_validate_json(f'{{"hotel": "{d.city}",}}'),
    }


def _of_json(services: Services) -> Causes:
    return {
        "trailing comma": lambda d: json.loads(f'{{"guest": "{d.name}",}}'),
        "load nothing": lambda d: json.loads(None),
        "dump a guest": lambda d: json.dumps([Guest(name=d.name)]),
        "dump a duration": lambda d: json.dumps({d.word: datetime.timedelta(d.number)}),
        "no key checkIn": lambda d: json.loads(json.dumps(d.record))["checkIn"],
        "no key checkOut": lambda d: json.loads(json.dumps(d.record))["checkOut"],
        "text plus number": lambda d: json.loads(json.dumps(d.record))["city"] + d.number,
        "load a path": lambda d: json.load(f"data/{d.slug}.json"),
        "no rate file": lambda d: json.loads(
            (services.folder / "hotels" / d.city / "rates.json").read_text()
        ),
    }


_TABLES = [
    "CREATE TABLE rooms (hotel text, number int, PRIMARY KEY (hotel, number))",
    "CREATE TABLE stays (id text PRIMARY KEY, guest text NOT NULL, hotel text, room int,"
    " starts date, ends date, CONSTRAINT in_order CHECK (starts < ends),"
    " FOREIGN KEY (hotel, room) REFERENCES rooms)",
]
_ANYWHERE = {
    "room twice": "INSERT INTO rooms VALUES (:city, :number), (:city, :number)",
    "no guest": "INSERT INTO stays (id, hotel) VALUES (:id, :city)",
    "ends before it starts": "INSERT INTO stays (id, guest, starts, ends)"
    " VALUES (:id, :name, '2030-02-02', '2030-01-01')",
    "no column nights": "UPDATE stays SET nights = :number WHERE id = :id",
    "no table reviews": "DELETE FROM reviews WHERE guest = :name",
    "order out of range": "SELECT guest FROM stays WHERE id = :id ORDER BY 3",
}
_ON_POSTGRES = {
    "no such room": "INSERT INTO stays VALUES (:id, :name, :city, :number)",
    "text as room": "SELECT 1 FROM stays WHERE room = :slug",
    "email as start": "SELECT 1 FROM stays WHERE starts > :email",
    "text as point": "SELECT CAST(:city AS point)",
    "text as period": "SELECT CAST(:text AS daterange)",
    "text as macaddr": "SELECT CAST(:word AS macaddr)",
    "length of a scalar": "SELECT jsonb_array_length(to_jsonb(CAST(:name AS text)))",
    "root below zero": "SELECT sqrt(-1.0 * :number)",
    "date against a format": "SELECT to_timestamp(:text, 'YYYY-MM-DD')",
    "bad json path": "SELECT CAST('$.' || :word || '[' AS jsonpath)",
}


_ROUTES = {
    "404 from rooms": "pms.example:{port}/api/hotels/{d.slug}/rooms/{d.number}",
    "409 from rooms": "pms.example:{port}/api/hotels/{d.slug}/rooms/{d.number}/hold",
    "500 from rates": "pms.example:{port}/api/rates?hotel={d.name}&from=2030-01-01",
    "402 from cards": "psp.example:{port}/v1/payment_intents/{d.id}/confirm",
    "429 from texts": "sms.example:{port}/2010-04-01/Accounts/{d.id}/Messages.json",
    "403 from calendar": "cal.example:{port}/calendar/v3/calendars/{d.email}/events/{d.id}",
    "404 from guide": "guide.example:{port}/wiki/{d.city}",
    "503 from locks": "locks.example:{port}/doors/{d.number}/codes/{d.id}",
    "413 from scans": "scans.example:{port}/passports/{d.name}.jpeg",
    "401 from loyalty": "club.example:{port}/members/by-email/{d.email}",
}


def _of_http(get: Callable[..., Any], port: int) -> Causes:
    return {
        **templates.of_routes(get, port, _ROUTES),
        "mail address as url": lambda d: get(f"mailto:{d.email}"),
        "unknown partner": lambda d: get(f"https://partner.invalid/bookings/{d.id}?by={d.name}"),
    }


def _of_boto3(services: Services) -> Causes:
    s3, sqs, db, events, secrets = map(
        services.aws, ("s3", "sqs", "dynamodb", "events", "secretsmanager")
    )
    s3.create_bucket(Bucket="stays")
    queue = sqs.create_queue(QueueName="mail")["QueueUrl"]
    db.create_table(
        TableName="holds",
        KeySchema=[{"AttributeName": "room", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "room", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    return {
        "no tags": lambda d: s3.get_bucket_tagging(Bucket="stays"),
        "no object to tag": lambda d: s3.get_object_tagging(Bucket="stays", Key=d.slug),
        "text as expiry": lambda d: s3.put_object(Bucket="stays", Key=d.id, Expires=d.text),
        "no bucket to upload to": lambda d: s3.upload_file(__file__, "gone", f"bills/{d.id}.pdf"),
        "text as copy source": lambda d: s3.copy_object(
            Bucket="stays", Key=d.id, CopySource={"Key": d.slug}
        ),
        "long batch": lambda d: sqs.send_message_batch(
            QueueUrl=queue, Entries=[{"Id": f"m{n}", "MessageBody": d.text} for n in range(11)]
        ),
        "bad attribute name": lambda d: sqs.send_message(
            QueueUrl=queue,
            MessageBody=d.text,
            MessageAttributes={d.name: {"DataType": "String", "StringValue": d.city}},
        ),
        "no queue by name": lambda d: sqs.get_queue_url(QueueName="reminders"),
        "empty hash key": lambda d: db.put_item(TableName="holds", Item={"room": {"S": ""}}),
        "other key": lambda d: db.get_item(TableName="holds", Key={"guest": {"S": d.name}}),
        "no index": lambda d: db.scan(TableName="holds", IndexName="by_guest"),
        "no rule": lambda d: events.describe_rule(Name="nightly"),
        "secret twice": lambda d: [secrets.create_secret(Name=d.id) for _ in range(2)],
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
