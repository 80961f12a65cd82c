"""Failures of httpx and requests."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench.grouping import templates
from bench.grouping.data import Causes, Data, Services

_PATHS: dict[str, Callable[[Data], str]] = {
    "pay": lambda d: f"/v1/charges/{d.id}?expand={d.word}",
    "mail": lambda d: f"/users/{d.word}/inbox",
    "cdn1": lambda d: f"/files/{d.slug}.pdf",
    "shop": lambda d: f"/products/{d.slug}",
}
_ROUTES = {
    "401 from crm": "crm.example:{port}/api/v2/contacts/{d.email}",
    "403 from crm": "crm.example:{port}/api/v2/contacts/{d.email}",
    "500 from geo": "geo.example:{port}/lookup?city={d.city}&ref={d.id}",
    "502 from eu1": "eu1.erp.example:{port}/tenants/{d.word}/invoices/{d.number}",
    "502 from eu2": "eu2.erp.example:{port}/tenants/{d.word}/invoices/{d.number}",
    "409 from stock": "wms.example:{port}/skus/{d.id}/reserve",
    "410 from hooks": "hooks.example:{port}/t/{d.id}",
    "504 from media": "media.example:{port}/thumbs/{d.number}/{d.slug}.webp",
    "422 from wiki": "wiki.example:{port}/pages/{d.name}",
    "400 from tax": "tax.example:{port}/v3/rates?city={d.city}",
    "500 from tax": "tax.example:{port}/v3/rates?city={d.city}",
    "404 from git": "git.example:{port}/repos/{d.word}/{d.slug}/issues/{d.number}",
    "403 from blobs": "blobs.example:{port}/invoices/{d.id}.pdf?signature={d.id}",
    "503 from search-1": "search-1.example:{port}/orders/_doc/{d.id}",
    "503 from search-2": "search-2.example:{port}/orders/_doc/{d.id}",
    "409 from teams": "teams.example:{port}/groups/{d.slug}/members/{d.email}",
    "412 from parcels": "parcels.example:{port}/track/{d.id}/events",
    "502 from weather": "weather.example:{port}/cities/{d.city}/forecast",
    "400 from fx": "fx.example:{port}/v3/rates?city={d.city}",
    "502 from tides": "tides.example:{port}/cities/{d.city}/forecast",
    "520 from tides": "tides.example:{port}/cities/{d.city}/forecast",
    "500 from daily": "bi.example:{port}/reports/daily?for={d.word}",
    "500 from weekly": "bi.example:{port}/reports/weekly?for={d.word}",
    "503 from v1": "api.example:{port}/v1/parcels/{d.id}",
    "503 from v2": "api.example:{port}/v2/parcels/{d.id}",
    "404 from blog": "blog.example:{port}/2020/{d.number}/posts/{d.slug}/comments",
    "404 from avatars": "img.example:{port}/avatar/{d.word}?size={d.number}",
    "403 from store": "files.example:{port}/buckets/docs/objects/{d.word}/{d.slug}.json",
    "400 from geocoder": "maps.example:{port}/geocode/{d.name}, {d.city}",
    "404 from feed": "feed.example:{port}/exports/{d.slug}.xml",
    "401 from bot": "chat.example:{port}/bot{d.number}:{d.id}/sendMessage",
    "409 from crm": "crm.example:{port}/company/{d.slug}/contact/{d.id}",
    "500 from address": "crm.example:{port}/addresses/{d.id};v={d.number}#{d.word}",
    "404 from registry": "hub.example:{port}/v2/projects/{d.word}/tags/{d.slug}",
}


def causes(request: Callable[..., Any], services: Services) -> Causes:
    get, port, closed = partial(request, "GET"), services.port, services.closed

    def call(host: str, how: str, port: int = port, zone: str = "example") -> Callable[..., Any]:
        def provoke(d: Data) -> None:
            url = f"http://{host}.{zone}:{port}{_PATHS[host](d)}"
            timeout = (30, 0.01 if how == "stall" else 30)
            response = get(url, headers={"X-Fail": how}, timeout=timeout)
            response.raise_for_status()
            response.json()

        return provoke

    return {
        **{
            f"{status} from {host}": call(host, status)
            for host in _PATHS
            for status in ("404", "429", "503")
        },
        **{
            how: call("pay", how)
            for how in ("302", "stall", "garbage", "hang up", "short", "gzip", "html")
        },
        **templates.of_routes(get, port, _ROUTES),
        "refused by pay": call("pay", "", closed),
        "refused by mail": call("mail", "", closed),
        "unknown pay": call("pay", "", zone="invalid"),
        "unknown shop": call("shop", "", zone="invalid"),
        "no scheme": lambda d: get(f"users/{d.word}/inbox"),
        "bad header": lambda d: get(f"http://pay.example:{port}", headers={"A": f"{d.name}\n"}),
        "ftp": lambda d: get(f"ftp://drop.example:{port}/in/{d.slug}.csv"),
        "number as header": lambda d: get(f"http://tax.example:{port}", headers={"A": d.number}),
        "text as port": lambda d: get(f"http://pay.example:{d.word}/"),
        "bad header name": lambda d: get(f"http://pay.example:{port}", headers={f" {d.word}": "a"}),
        "record as header": lambda d: get(f"http://pay.example:{port}", headers={"A": d.record}),
        "text as timeout": lambda d: get(f"http://pay.example:{port}", timeout=d.word),
    }
