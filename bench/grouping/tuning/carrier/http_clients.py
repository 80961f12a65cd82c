"""Failures of httpx and requests, on calls to carriers and other services."""

from collections.abc import Callable
from typing import Any

from bench.grouping.data import Causes, Data, Services


def _caller(client: Any, port: int) -> Callable[..., Any]:
    def get(host: str, path: str, fail: str = "200", port: int = port, **more: Any) -> Any:
        headers = {"X-Fail": fail} | more.pop("headers", {})
        response = client.get(f"http://{host}:{port}{path}", headers=headers, **more)
        response.raise_for_status()
        return response

    return get


def of_httpx(services: Services) -> Causes:
    client, closed = services.httpx, services.closed
    get = _caller(client, services.port)

    def track(d: Data, fail: str, host: str = "api.nordpost.example", **more: Any) -> Any:
        return get(host, f"/v2/parcels/{d.id}/events", fail, **more)

    def geocode(d: Data, fail: str, **more: Any) -> Any:
        query = {"q": f"{d.word.title()} Street {d.number % 200}, {d.city}", "limit": 1}
        return get("geocode.example", "/search", fail, params=query, **more)

    return {
        "carrier 401": lambda d: track(d, "401"),
        "carrier 404": lambda d: track(d, "404"),
        "carrier 429": lambda d: track(d, "429"),
        "carrier 503": lambda d: track(d, "503"),
        "other carrier 503": lambda d: track(d, "503", "api.swiftline.example"),
        "geocoder 400": lambda d: geocode(d, "400"),
        "geocoder 429": lambda d: geocode(d, "429"),
        "merchants 403": lambda d: get("merchants.example", f"/shops/{d.slug}/settings", "403"),
        "lockers 500": lambda d: get("lockers.example", f"/banks/{d.number}/doors/{d.id}", "500"),
        "labels moved": lambda d: get("labels.example", f"/labels/{d.id}.pdf", "301"),
        "refused": lambda d: track(d, "200", port=closed),
        "unknown host": lambda d: track(d, "200", "routing.invalid"),
        "read timeout": lambda d: geocode(d, "stall", timeout=0.05),
        "hung up": lambda d: track(d, "hang up"),
        "short body": lambda d: geocode(d, "short"),
        "bad gzip": lambda d: track(d, "gzip"),
        "no base url": lambda d: client.get(f"/v2/parcels/{d.id}"),
        "line break in url": lambda d: get("labels.example", f"/labels/{d.id}\n"),
        "line break in token": lambda d: track(d, "200", headers={"X-Session": f"{d.id}\n"}),
        "null header": lambda d: track(d, "200", headers={"X-Merchant": None}),
    }


def of_requests(services: Services) -> Causes:
    session, closed = services.requests, services.closed
    get = _caller(session, services.port)

    def declare(d: Data, fail: str, **more: Any) -> Any:
        return get("customs.example", f"/declarations/{d.id}", fail, **more)

    def notify(d: Data, fail: str, **more: Any) -> Any:
        query = {"to": f"+47{40000000 + d.number % 9999999}", "text": f"Hi {d.name}, {d.text}"}
        return get("sms.example", "/send", fail, params=query, **more)

    def quote(d: Data, fail: str, **more: Any) -> Any:
        return get("rates.example", f"/zones/{d.city}/quote?grams={d.number}", fail, **more)

    return {
        "customs 422": lambda d: declare(d, "422"),
        "customs 500": lambda d: declare(d, "500"),
        "customs 502": lambda d: declare(d, "502"),
        "rates 502": lambda d: quote(d, "502"),
        "sms 401": lambda d: notify(d, "401"),
        "sms 429": lambda d: notify(d, "429"),
        "contacts 404": lambda d: get("contacts.example", f"/recipients/{d.email}", "404"),
        "customs refuses": lambda d: declare(d, "200", port=closed),
        "sms refuses": lambda d: notify(d, "200", port=closed),
        "unknown host": lambda d: get("depots.invalid", f"/depots/{d.slug}/capacity"),
        "customs times out": lambda d: declare(d, "stall", timeout=0.05),
        "rates times out": lambda d: quote(d, "stall", timeout=0.05),
        "hung up": lambda d: notify(d, "hang up"),
        "short body": lambda d: quote(d, "short"),
        "redirect loop": lambda d: declare(d, "302"),
        "page for JSON": lambda d: quote(d, "200").json(),
        "TLS to a plain port": lambda d: session.get(
            f"https://billing.example:{services.port}/invoices/{d.number}", timeout=5
        ),
        "webhook without scheme": lambda d: session.get(f"{d.word}.example/hooks/{d.slug}"),
        "number as header": lambda d: declare(d, "200", headers={"X-Account": d.number}),
        "foreign header": lambda d: declare(d, "200", headers={"X-Signer": f"{d.name} Łącki"}),
    }
