"""Numbers as people read them."""

import numpy as np

MEASURES = {
    "routed": "Routed faithfulness",
    "routed_by_prompt": "Routed by prompt",
    "best_of_k": "Best-of-K (the paper's upper bound)",
    "error": "Error",
    "kl": "KL",
}
WITHIN = "Within 10%"  # heads the share of examples that `share_within` gives
AREAS = {"cpr": "CPR", "cmd": "CMD", "cmd_prime": "CMD′"}


class WithInterval(str):
    """Text such as `78% (74 to 81)` that keeps its two parts, for layouts that set them apart."""

    number: str
    bounds: str


def _with_interval(number: str, bounds: str) -> WithInterval:
    text = WithInterval(f"{number} ({bounds})")
    text.number, text.bounds = number, bounds
    return text


def percent(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """`78%`, `78% (74 to 81)`, or a dash for what is undefined or was not measured."""
    if value is None or value != value:
        return "–"
    number = f"{round(100 * value)}%"
    return _with_interval(number, " to ".join(str(round(100 * end)) for end in interval)) if interval else number


def points(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """A difference of two percentages: `9 points (2 to 16)`."""
    text = percent(value, interval)
    return text.replace("%", " point" if text.lstrip("-").startswith("1%") else " points")


def in_points(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """Like `points`, where a heading gives the unit: `9 (2 to 16)`."""
    return percent(value, interval).replace("%", "")


def decimal(value: float | None, interval: tuple[float, float] | None = None, digits: int = 2) -> str:
    """Like `percent`, as a plain number: `0.27 (0.24 to 0.30)`."""
    if value is None or value != value:
        return "–"
    number = f"{value:z.{digits}f}"
    return _with_interval(number, " to ".join(f"{end:z.{digits}f}" for end in interval)) if interval else number


def size_label(size: float) -> str:
    """A circuit's size as people say it: `0.5%`."""
    return f"{100 * size:g}%"


def counted(count: int, noun: str) -> str:
    """`1 edge`, or `1,200 edges`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size_on_disk(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:.0f} MB" if n_bytes < 1e9 else f"{n_bytes / 1e9:.1f} GB"


def listed(words: np.ndarray, most: int = 3) -> str:
    """Answers on one line."""
    first = ", ".join(word.strip() for word in words[:most])
    return f"{first} and {len(words) - most} more" if len(words) > most else first
