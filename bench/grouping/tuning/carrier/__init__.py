"""A parcel carrier's causes: a part of their own, with their own servers, Node and Java."""

from bench.grouping.data import Causes, Services
from bench.grouping.tuning.carrier import aws, databases, http_clients, payloads


def causes(services: Services) -> dict[str, Causes]:
    return {
        "pydantic": payloads.of_pydantic(),
        "json": payloads.of_json(),
        "sqlalchemy": databases.of_sqlalchemy(services),
        "psycopg": databases.of_psycopg(services),
        "httpx": http_clients.of_httpx(services),
        "requests": http_clients.of_requests(services),
        "boto3": aws.causes(services),
    }
