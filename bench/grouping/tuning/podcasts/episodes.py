"""What a podcast host's jobs carry, made from a sample's data."""

from datetime import UTC, datetime, timedelta

from bench.grouping.data import Data


def title(d: Data) -> str:
    forms = (
        d.text.capitalize(),
        f"Ep. {d.number % 400}: {d.text.title()}",
        f"{d.name} on {d.word}",
        f"Live from {d.city} ({d.word})",
    )
    return forms[d.number % len(forms)]


def published(d: Data) -> datetime:
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=d.number * 7919 % 60_000_000)


def clock(seconds: int) -> str:
    return f"{seconds // 3600 % 3:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def audio_path(d: Data) -> str:
    return f"shows/{d.slug}/episodes/{d.id}.mp3"
