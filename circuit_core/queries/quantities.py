"""Numbers as people read them."""

import numpy as np

MEASURES = {
    "routed": "Routed faithfulness",
    "routed_by_prompt": "Routed by prompt",
    "best_of_k": "Best-of-K (the paper's upper bound)",
    "error": "Error",
    "kl": "KL",
}
AREAS = {"cpr": "CPR", "cmd": "CMD", "cmd_prime": "CMD′"}


def percent(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """`78%`, `78% (74 to 81)`, or a dash for what is undefined or was not measured."""
    if value is None or value != value:
        return "–"
    bounds = f" ({round(100 * interval[0])} to {round(100 * interval[1])})" if interval else ""
    return f"{round(100 * value)}%{bounds}"


def points(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """A difference of two percentages: `9 points (2 to 16)`."""
    return percent(value, interval).replace("%", " points")


def decimal(value: float | None, interval: tuple[float, float] | None = None, digits: int = 2) -> str:
    """Like `percent`, as a plain number: `0.27 (0.24 to 0.30)`."""
    if value is None or value != value:
        return "–"
    return f"{value:z.{digits}f}" + (f" ({interval[0]:z.{digits}f} to {interval[1]:z.{digits}f})" if interval else "")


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
