"""The story in the picture's upper left corner, which is empty when the work happens late in the prompt."""

from dataclasses import dataclass

from circuit_core.figures.diagram.cells import Rect
from circuit_core.figures.diagram.layout import Layout
from circuit_core.figures.diagram.text import LARGE, width_of, wrapped

LINE, INDENT, BETWEEN = 19, 28, 6
_NARROWEST, _WIDEST = 280, 560
_FOR_ARROWS = 120  # pixels above the tokens, from which attention and embeddings rise


@dataclass(frozen=True)
class Paragraph:
    lines: list[str]
    rect: Rect


def story_in_corner(layout: Layout) -> list[Paragraph]:
    """One for each step, or none if they do not fit."""
    floor = layout.tokens[0][1].y - _FOR_ARROWS
    clear = 60 if layout.view.gazes else 24  # lines of attention pass between the text and the lanes
    for width in range(_WIDEST, _NARROWEST - 1, -20):
        paragraphs, top = [], 6
        for step in layout.view.steps:
            lines = wrapped(step.sentence, width - INDENT, LARGE)
            wide = INDENT + max(width_of(line, LARGE) for line in lines)
            paragraphs.append(Paragraph(lines, Rect(0, top, wide, LINE * len(lines))))
            top += LINE * len(lines) + BETWEEN
        if top <= floor and not any(
            one.rect.meets(lane, clear) for one in paragraphs for lane in layout.lanes.values()
        ):
            return paragraphs
    return []
