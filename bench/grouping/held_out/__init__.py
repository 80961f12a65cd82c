"""A parcel carrier's causes, written blind to the rules. Whoever tunes on them must write anew."""

from bench.grouping.data import Causes, Services
from bench.grouping.held_out import aws, databases, http_clients, payloads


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
