"""Failures of httpx and requests, in calls to an insurer's partners."""

from datetime import date
from urllib.parse import quote

import httpx
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from bench.grouping.data import Causes, Data, Services


class PartnerError(Exception):
    pass


def of_httpx(services: Services) -> Causes:
    client = services.httpx

    def get(how: object, host: str, path: str, **query: str) -> httpx.Response:
        url = f"http://{host}.example:{services.port}{path}"
        reply = client.get(url, params=query or None, headers={"X-Fail": str(how)})
        return reply.raise_for_status()

    def scored(d: Data, status: int) -> None:
        try:
            get(status, "fraud", f"/score/{d.id}")
        except httpx.HTTPStatusError as error:
            raise PartnerError(f"scoring {d.name} failed with HTTP {status}") from error

    def unread(d: Data) -> bytes:
        url = f"http://photos.example:{services.port}/{d.id}.jpg"
        with client.stream("GET", url, headers={"X-Fail": "200"}) as reply:
            return reply.content

    local = f"http://127.0.0.1:{services.port}"
    return {
        "vehicle register key expired": lambda d: get(401, "vehicles", f"/plates/{d.id}"),
        "vehicle unknown": lambda d: get(404, "vehicles", f"/plates/{d.id}"),
        "recall route removed": lambda d: get(404, "vehicles", f"/recalls/{d.id}/open"),
        "garage directory down": lambda d: get(503, "garages", f"/near/{d.city}", make=d.word),
        "glazier directory down": lambda d: get(503, "glaziers", f"/near/{d.city}", make=d.word),
        "sanctions search throttled": lambda d: get(429, "screening", "/search", name=d.name),
        "broker portal token revoked": lambda d: get(403, "portal.brokers", f"/claims/{d.id}"),
        "wording moved": lambda d: get(301, "wordings", f"/{d.word}/{d.slug}.pdf"),
        "opt-out list refuses": lambda d: get(451, "consent", f"/people/{d.email}/channels"),
        "reinsurer gateway broken": lambda d: get(502, "treaty", f"/cessions/{d.number}"),
        "reinsurer gateway slow": lambda d: get(504, "treaty", f"/cessions/{d.number}"),
        "fraud scorer unauthorised": lambda d: scored(d, 401),
        "fraud scorer broken": lambda d: scored(d, 500),
        "stream not read": unread,
        "newline after a reference": lambda d: get(200, "vehicles", f"/plates/{d.id}\n"),
        "accent in a header": lambda d: client.get(
            local, headers={"X-Signer": f"{d.name} (Zürich)"}
        ),
        "date in a json body": lambda d: client.post(local, json=d.record | {"on": date.today()}),  # noqa: DTZ011
        "redirect loop at login": lambda d: client.get(
            f"{local}/login/{d.id}", headers={"X-Fail": "307"}, follow_redirects=True
        ),
    }


def of_requests(services: Services) -> Causes:
    session = services.requests
    retry = Retry(total=1, status_forcelist=[500, 503])
    for host in ("bureau", "hail"):
        session.mount(f"http://{host}.example", HTTPAdapter(max_retries=retry))

    def get(how: object, host: str, path: str, timeout: float = 5, port: int = 0) -> None:
        url = f"http://{host}.example:{port or services.port}{path}"
        session.get(url, headers={"X-Fail": str(how)}, timeout=timeout).raise_for_status()

    def through_proxy(d: Data) -> None:
        proxy = f"http://egress.example:{services.closed}"
        session.get(f"http://{d.word}.example/hooks/{d.id}", proxies={"http": proxy})

    def signed(d: Data, token: str) -> requests.Response:
        url = f"http://signing.example:{services.port}/envelopes/{d.id}"
        return session.get(url, headers={"Authorization": token})

    return {
        "credit bureau retries spent on 503": lambda d: get(503, "bureau", f"/files/{d.id}"),
        "hail map retries spent on 503": lambda d: get(503, "hail", f"/at?place={quote(d.city)}"),
        "hail map retries spent on 500": lambda d: get(500, "hail", f"/at?place={quote(d.city)}"),
        "ocr too slow": lambda d: get("stall", "ocr", f"/read/{d.slug}", timeout=0.02),
        "valuer too slow": lambda d: get("stall", "valuer", f"/value/{d.id}", timeout=0.02),
        "print shop refuses": lambda d: get(
            200, "print", f"/{d.word}/{d.slug}", port=services.closed
        ),
        "egress proxy down": through_proxy,
        "tls to a plain port": lambda d: session.get(
            f"https://towing.example:{services.port}/jobs/{d.id}", timeout=0.5
        ),
        "police report locked": lambda d: get(423, "police", f"/reports/{d.city}/{d.number}"),
        "police report withdrawn": lambda d: get(410, "police", f"/reports/{d.city}/{d.number}"),
        "hospital rejects the search": lambda d: get(
            400, "fhir", f"/Patient?name={d.name}" + f"&address-city={d.city}" * (d.number % 2)
        ),
        "signed link expired": lambda d: get(
            403, "evidence", f"/{d.word}/{d.slug}.jpg?Expires={d.number}&Signature={d.id}"
        ),
        "token read with its newline": lambda d: signed(d, f"Bearer {d.id}\n"),
        "base url unset": lambda d: session.get(f"None/claims/{d.slug}/documents"),
        "bucket address as url": lambda d: session.get(f"s3://evidence/{d.word}/{d.slug}.jpg"),
    }
