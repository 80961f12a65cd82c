"""An insurer's causes: a part of their own, with their own servers, Node and Java."""

from bench.grouping.data import Causes, Services
from bench.grouping.tuning.insurer import cloud, databases, documents, partners, validation


def causes(services: Services) -> dict[str, Causes]:
    return {
        "pydantic": validation.causes(),
        "sqlalchemy": databases.of_sqlalchemy(services),
        "psycopg": databases.of_psycopg(services),
        "httpx": partners.of_httpx(services),
        "requests": partners.of_requests(services),
        "boto3": cloud.causes(services),
        "json": documents.causes(services),
    }
