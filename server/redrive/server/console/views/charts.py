"""Charts. Their shapes are SVG that stretches; their labels are HTML, which must not."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import htpy as h
from htpy import Node

from redrive.server.console.views.parts import time
from redrive.text import counted

_TICKS = 4
# In the order of the bar.
PLACES = {
    "recovered": "good",
    "forwarded": "sent",
    "failed again": "bad",
    "returned late": "bad",
    "held": "warn",
    "in flight": "busy",
    "taken back": "idle",
    "not moved": "idle",
}


def bars(counts: Sequence[int], label: str, top: int = 0, tips: Sequence[str] = ()) -> Node:
    """One among a million still shows."""
    top = top or max(counts, default=0) or 1
    heights = [count and max(100 * count / top, 3) for count in counts]
    return _drawing(label, "bars", len(counts) * 10)[
        (
            h.rect(x=index * 10 + 1, width=8, y=f"{100 - height:.1f}", height=f"{height:.1f}")[
                bool(tips) and h.title[tips[index]]
            ]
            for index, height in enumerate(heights)
            if height
        )
    ]


def timeline(counts: Sequence[int], start: datetime, end: datetime) -> Node:
    top, step = _round_up(max(counts)), (end - start) / len(counts)
    tips = [
        f"{counted(count, 'letter')} from {start + step * index:%b %d, %H:%M:%S} UTC"
        for index, count in enumerate(counts)
    ]
    label = f"Letters by when they last failed. The highest bar has {max(counts):,}."
    ticks = (start + (end - start) * index / _TICKS for index in range(_TICKS))
    return h.div(".timeline")[
        h.div(".scale", aria_hidden="true")[(h.span[f"{n:,}"] for n in (top, top // 2, 0))],
        h.div(".plot")[bars(counts, label, top, tips)],
        h.div(".ticks")[(time(at, brief=True) for at in ticks), h.span["now"]],
    ]


def progress(counts: Counter[str]) -> Node:
    present = [place for place in PLACES if counts[place]]
    widths = [max(1000 * counts[place] / counts.total(), 6) for place in present]
    label = ", ".join(f"{counts[place]:,} {place}" for place in present) or "No letters"
    return _drawing(label, "progress", round(sum(widths)) or 1)[
        (
            h.rect(
                class_=PLACES[place],
                x=f"{sum(widths[:index]):.1f}",
                width=f"{widths[index]:.1f}",
                height=100,
            )
            for index, place in enumerate(present)
        )
    ]


def _drawing(label: str, style: str, width: int) -> h.Element:
    shape = {"viewBox": f"0 0 {width} 100", "preserveAspectRatio": "none"}
    return h.svg(shape, class_=style, role="img", aria_label=label)


def _round_up(count: int) -> int:
    """To a round number whose half is whole."""
    unit: int = 10 ** max(len(str(count)) - 2, 0)
    return next(n * unit for n in (2, 4, 6, 10, 20, 30, 40, 60, 80, 100) if n * unit >= count)
