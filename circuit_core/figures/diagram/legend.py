"""The key to a diagram's arrows."""

from collections.abc import Sequence

from circuit_core.figures import style
from circuit_core.figures.diagram.paint import QUERY, READ, SHARED, Paint, arrow
from circuit_core.figures.diagram.text import width_of
from circuit_core.queries.diagram.view import DiagramView

LINE = 22
_SAMPLE, _BETWEEN = 26, 12


def legend(views: Sequence[DiagramView], paint: Paint, width: float) -> tuple[str, float]:
    """Its markup and its height. It explains only what these views may show."""
    links = [link for view in views for link in view.links]
    entries = [
        (any(link.crosses for link in links), "into key or value", READ, "point"),
        (any(link.head_input == "q" for link in links), "into query", QUERY, "point"),
        (bool(links), "into MLP or logits", style.NEUTRAL, "point"),
        (any(link.effect < 0 for link in links), "lowers the metric", style.NEUTRAL, "bar"),
        (any(view.gazes for view in views), "attention, not an edge", paint.muted, "ring"),
        (len(views) > 1, "in both", paint.tint(style.NEUTRAL, SHARED), "point"),
    ]
    markup, left, middle = "", 2.0, LINE / 2
    for _, words, colour, tip in (entry for entry in entries if entry[0]):
        if left + _SAMPLE + 6 + width_of(words) > width:
            left, middle = 2, middle + LINE
        markup += arrow([complex(left + x, middle) for x in (0, 5, 12, _SAMPLE - 8, _SAMPLE)], colour, 2.4, tip)
        markup += paint.text(words, left + _SAMPLE + 6, middle, text_anchor="start", fill=paint.muted)
        left += _SAMPLE + 6 + width_of(words) + _BETWEEN
    return markup, middle + LINE / 2
