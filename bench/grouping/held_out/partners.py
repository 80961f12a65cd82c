"""Failures of httpx and requests, on calls to meter networks, markets and other partners."""

from typing import Any

from bench.grouping.data import Causes, Data, Services

from .meters import address, amount, pick, read_at, serial, statement_key, supply_point


def _get(client: Any, port: int, host: str, path: str, fail: str = "200", **more: Any) -> object:
    headers = {"X-Fail": fail} | more.pop("headers", {})
    return client.get(f"http://{host}:{port}/{path}", headers=headers, **more).raise_for_status()


def of_httpx(services: Services) -> Causes:
    client, port = services.httpx, services.port

    def meter(d: Data, fail: str, network: str = "north", **more: Any) -> object:
        path = f"v2/meters/{serial(d)}/{pick(d, 'profile', 'registers', 'events')}"
        return _get(client, port, f"{network}.headend.example", path, fail, **more)

    def prices(d: Data, fail: str, **more: Any) -> object:
        query = {"zone": d.city, "from": read_at(d).isoformat()}
        return _get(client, port, "market.example", "day-ahead", fail, params=query, **more)

    def charger(d: Data, fail: str, what: str) -> object:
        return _get(client, port, "chargers.example", f"api/{what}", fail)

    def weather(d: Data, fail: str, **more: Any) -> object:
        return _get(client, port, "weather.example", f"forecast/{d.city}", fail, **more)

    # httpx's own transport messages name no host, so each kind is given to one cause only.
    return {
        "north meter network down": lambda d: meter(d, "503"),
        "south meter network down": lambda d: meter(d, "503", "south"),
        "meter network token expired": lambda d: meter(d, "401"),
        "meter network rate limit": lambda d: meter(d, "429"),
        "meter network slow": lambda d: meter(d, "stall", timeout=0.05),
        "market subscription lapsed": lambda d: prices(d, "403"),
        "market rejects zone names": lambda d: prices(d, "400"),
        "market gateway timeout": lambda d: prices(d, "504"),
        "market hangs up": lambda d: prices(d, "hang up"),
        "price file cut short": lambda d: prices(d, "short"),
        "charger not enrolled": lambda d: charger(d, "404", f"chargers/{d.id}"),
        "charging sessions route removed": lambda d: charger(d, "404", f"sessions/{d.id}"),
        "charger schedule crashes": lambda d: charger(d, "500", f"sites/{d.slug}/schedule"),
        "weather moved": lambda d: weather(d, "301"),
        "weather falsely gzipped": lambda d: weather(d, "gzip"),
        "weather key ends in newline": lambda d: weather(
            d, "200", headers={"X-Api-Key": "dummy-weather-key\n"}
        ),
        "thermostat hub down": lambda d: _get(client, services.closed, "hub.example", d.id),
        "carbon service renamed": lambda d: _get(client, port, "carbon.invalid", d.city),
        "survey base URL unset": lambda d: client.get(f"/surveys/{d.id}"),
        "top-up amount as header": lambda d: _get(
            client, port, "topup.example", serial(d), headers={"X-Amount": amount(d)}
        ),
    }


def of_requests(services: Services) -> Causes:
    client, port, closed = services.requests, services.port, services.closed

    def switch(d: Data, fail: str, **more: Any) -> object:
        path = f"switches/{supply_point(d)}"
        return _get(client, port, "registry.example", path, fail, **more)

    def credit(d: Data, fail: str, **more: Any) -> object:
        query = {"name": d.name, "address": address(d)}
        return _get(client, port, "credit.example", "v1/score", fail, params=query, **more)

    def letter(d: Data, fail: str, port: int = port) -> object:
        return _get(client, port, "print.example", statement_key(d), fail)

    def landlord(d: Data) -> object:
        """Every landlord has a subdomain of one portal, and our one key opens them all."""
        return _get(client, port, f"{d.slug}.landlords.example", f"units/{d.number}", "401")

    def debit(d: Data, fail: str, **more: Any) -> object:
        return _get(client, port, "bank.example", f"mandates/{d.id}/collections", fail, **more)

    return {
        "switch already pending": lambda d: switch(d, "409"),
        "supply point not in registry": lambda d: switch(d, "404"),
        "registry gateway": lambda d: switch(d, "502"),
        "registry slow": lambda d: switch(d, "stall", timeout=0.05),
        "registry redirects to itself": lambda d: switch(d, "302"),
        "credit bureau slow": lambda d: credit(d, "stall", timeout=0.05),
        "credit bureau quota": lambda d: credit(d, "429"),
        "credit bureau rejects address": lambda d: credit(d, "422"),
        "bank gateway": lambda d: debit(d, "502"),
        "mandate cancelled": lambda d: debit(d, "410"),
        "bank key revoked": lambda d: debit(d, "401"),
        "bank reference as number": lambda d: debit(d, "200", headers={"X-Reference": d.number}),
        "landlord portal key revoked": landlord,
        "printer down": lambda d: letter(d, "200", closed),
        "printer on the SSH port": lambda d: letter(d, "garbage"),
        "text gateway down": lambda d: _get(
            client, closed, "sms.example", "send", params={"account": d.id, "text": d.text}
        ),
        "geocoder renamed": lambda d: _get(
            client, port, "geocoder.invalid", "search", params={"q": address(d)}
        ),
        "ombudsman has no TLS": lambda d: client.get(
            f"https://ombudsman.example:{port}/cases/{d.id}", timeout=5
        ),
        "meter photo without scheme": lambda d: client.get(f"photos.example/{d.slug}/{d.id}.jpg"),
        "contract as an S3 address": lambda d: client.get(f"s3://contracts/{d.word}/{d.id}.pdf"),
    }
