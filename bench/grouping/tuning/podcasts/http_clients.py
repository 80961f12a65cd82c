"""Failures of httpx and requests, on calls to directories, media services and sponsors."""

from collections.abc import Callable
from typing import Any

from bench.grouping.data import Causes, Data, Services

from .episodes import audio_path, published, title


def _getter(client: Any, port: int) -> Callable[..., Any]:
    def get(host: str, path: str, fail: str = "200", port: int = port, **more: Any) -> Any:
        headers = {"X-Fail": fail} | more.pop("headers", {})
        url = f"http://{host}:{port}/{path}"
        return client.get(url, headers=headers, **more).raise_for_status()

    return get


def of_httpx(services: Services) -> Causes:
    get = _getter(services.httpx, services.port)

    def transcript(d: Data, fail: str, region: str = "eu", **more: Any) -> Any:
        return get(f"{region}.speech.example", f"v1/transcripts/{d.id}", fail, **more)

    def search(d: Data, fail: str, **more: Any) -> Any:
        query = {"term": d.text, "author": d.name}
        return get("directory.example", "search", fail, params=query, **more)

    def audio(d: Data, fail: str, **more: Any) -> Any:
        return get("origin.example", audio_path(d), fail, **more)

    return {
        "speech key revoked": lambda d: transcript(d, "401"),
        "speech credit spent": lambda d: transcript(d, "402"),
        "speech down in eu": lambda d: transcript(d, "503"),
        "speech down in us": lambda d: transcript(d, "503", "us"),
        "speech slow": lambda d: transcript(d, "stall", timeout=0.05),
        "directory rate limit": lambda d: search(d, "429"),
        "directory gateway": lambda d: search(d, "502"),
        "directory hangs up": lambda d: search(d, "hang up"),
        "directory charts retired": lambda d: get(
            "directory.example", f"charts/{published(d):%Y-%m-%d}/{d.word}", "410"
        ),
        "audio missing at origin": lambda d: audio(d, "404"),
        "artwork missing at origin": lambda d: get(
            "origin.example", f"shows/{d.slug}/artwork/{d.id}.jpg", "404"
        ),
        "audio cut short": lambda d: audio(d, "short"),
        "feed redirect not followed": lambda d: get("feeds.example", f"{d.slug}/rss", "308"),
        "feed not gzip": lambda d: get("feeds.example", f"{d.slug}/rss", "gzip"),
        "mastering refuses": lambda d: get(
            "mastering.example", f"jobs/{d.id}", port=services.closed
        ),
        "waveform host unknown": lambda d: get("waveforms.invalid", f"peaks/{d.id}"),
        "feed scheme": lambda d: services.httpx.get(f"itpc://{d.word}.example/{d.slug}.xml"),
        "newline in enclosure URL": lambda d: get("origin.example", f"{audio_path(d)}\n"),
        "title in header": lambda d: audio(d, "200", headers={"X-Title": f"{title(d)} \u2026"}),
        "show has no token": lambda d: transcript(d, "200", headers={"X-Show-Token": None}),
    }


def of_requests(services: Services) -> Causes:
    session, closed = services.requests, services.closed
    get = _getter(session, services.port)

    def ads(d: Data, fail: str, **more: Any) -> Any:
        query = {"episode": d.id, "break": d.number % 4, "city": d.city}
        return get("ads.example", "vast", fail, params=query, **more)

    def member(d: Data, fail: str, **more: Any) -> Any:
        return get("newsletter.example", f"3.0/lists/{d.slug}/members/{d.email}", fail, **more)

    def purge(d: Data, fail: str, **more: Any) -> Any:
        return get("cdn.example", f"purge/{audio_path(d)}", fail, **more)

    def video(d: Data, fail: str, **more: Any) -> Any:
        return get("video.example", f"channels/{d.slug}/uploads/{d.number}", fail, **more)

    return {
        "ads bad request": lambda d: ads(d, "400"),
        "ads crash": lambda d: ads(d, "500"),
        "ads slow": lambda d: ads(d, "stall", timeout=0.05),
        "ads refuses": lambda d: ads(d, "200", port=closed),
        "newsletter member gone": lambda d: member(d, "404"),
        "newsletter rate limit": lambda d: member(d, "429"),
        "newsletter slow": lambda d: member(d, "stall", timeout=0.05),
        "newsletter token ends in newline": lambda d: member(
            d, "200", headers={"X-Account": f"{d.id}\n"}
        ),
        "cdn forbids": lambda d: purge(d, "403"),
        "cdn crash": lambda d: purge(d, "500"),
        "cdn refuses": lambda d: purge(d, "200", port=closed),
        "video forbids": lambda d: video(d, "403"),
        "video gateway timeout": lambda d: video(d, "504"),
        "video hangs up": lambda d: video(d, "hang up"),
        "push host unknown": lambda d: get("push.invalid", f"topics/{d.slug}/{d.id}"),
        "geoip host unknown": lambda d: get("geoip.invalid", f"city/203.0.113.{d.number % 250}"),
        "tracking prefix loops": lambda d: get("prefix.example", f"r/{audio_path(d)}", "302"),
        "archive import cut short": lambda d: get("archive.example", f"{d.slug}.zip", "short"),
        "sponsor link without scheme": lambda d: session.get(f"www.{d.word}.example/{d.slug}"),
        "hub on wrong port": lambda d: get("hub.example", f"publish/{d.slug}", "garbage"),
    }
