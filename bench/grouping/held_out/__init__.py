"""A power supplier's causes, model-written blind to the rules. Tuning on them spoils them."""

from bench.grouping.data import Causes, Services

from . import accounts, aws, documents, messages, partners, readings


def causes(services: Services) -> dict[str, Causes]:
    return {
        "pydantic": messages.causes(),
        "json": documents.causes(),
        "sqlalchemy": accounts.causes(services),
        "psycopg": readings.causes(services),
        "httpx": partners.of_httpx(services),
        "requests": partners.of_requests(services),
        "boto3": aws.causes(services),
    }
