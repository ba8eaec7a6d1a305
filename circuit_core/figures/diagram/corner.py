"""The story in the picture's upper left corner, which is empty when the work happens late in the prompt."""

from dataclasses import dataclass

import numpy as np

from circuit_core.figures.diagram.cells import Rect
from circuit_core.figures.diagram.layout import Layout
from circuit_core.figures.diagram.text import LARGE, width_of, wrapped

LINE, INDENT = 19, 28
_BETWEEN, _NARROWEST, _WIDEST = 6, 200, 600
_CLEAR_OF_LANES, _CLEAR_OF_LINES, _CLEAR_OF_TOKENS = 18, 8, 50


@dataclass(frozen=True)
class Paragraph:
    lines: list[str]
    rect: Rect


def _paragraph(sentence: str, top: float, layout: Layout, points: np.ndarray) -> Paragraph | None:
    """As wide as there is room for at this height."""
    for width in range(_WIDEST, _NARROWEST - 1, -20):
        lines = wrapped(sentence, width - INDENT, LARGE)
        rect = Rect(0, top, INDENT + max(width_of(line, LARGE) for line in lines), LINE * len(lines))
        crossed = (points.real < rect.right + _CLEAR_OF_LINES) & (points.imag < rect.bottom + _CLEAR_OF_LINES)
        if not crossed.any() and not any(rect.meets(lane, _CLEAR_OF_LANES) for lane in layout.lanes.values()):
            return Paragraph(lines, rect) if rect.bottom + _CLEAR_OF_TOKENS < layout.tokens[0][1].y else None
    return None


def story_in_corner(layout: Layout, points: np.ndarray) -> list[Paragraph]:
    """One for each step, above and left of `points` (complex), or none if they do not all fit."""
    paragraphs: list[Paragraph] = []
    for step in layout.view.steps:
        top = paragraphs[-1].rect.bottom + _BETWEEN if paragraphs else _BETWEEN
        if not (paragraph := _paragraph(step.sentence, top, layout, points)):
            return []
        paragraphs.append(paragraph)
    return paragraphs
