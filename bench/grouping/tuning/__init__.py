"""The causes that the rules were tuned on."""

from bench.grouping.data import Causes, Services
from bench.grouping.tuning import aws, bookings, payroll, sql, standard, validation, web


def causes(services: Services) -> dict[str, Causes]:
    by_library = {
        "pydantic": validation.causes(),
        "json": standard.of_json(services.folder),
        "python": standard.of_python(services.folder),
        "httpx": web.causes(services.httpx.request, services),
        "requests": web.causes(services.requests.request, services),
        "boto3": aws.causes(services),
        "psycopg": sql.of_psycopg(services),
        "sqlalchemy": sql.of_sqlalchemy(services.postgres),
        "sqlalchemy-sqlite": sql.of_sqlalchemy(services.sqlite),
    }
    return by_library | {
        f"{name} in {team}": each
        for team, module in (("bookings", bookings), ("payroll", payroll))
        for name, each in module.causes(services).items()
    }
