"""A podcast host's causes: a part of their own, with their own servers, Node and Java."""

from bench.grouping.data import Causes, Services

from . import aws, http_clients, messages, orm_models, plain_sql, serializing


def causes(services: Services) -> dict[str, Causes]:
    return {
        "pydantic": messages.causes(),
        "json": serializing.causes(),
        "sqlalchemy": orm_models.causes(services),
        "psycopg": plain_sql.causes(services),
        "httpx": http_clients.of_httpx(services),
        "requests": http_clients.of_requests(services),
        "boto3": aws.causes(services),
    }
