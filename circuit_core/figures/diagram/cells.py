"""The inside of a box: its title, and a chip for each head or MLP."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from circuit_core.figures.diagram.text import LARGE, width_of, wrapped
from circuit_core.queries.diagram.boxes import Box
from circuit_core.queries.diagram.wiring import Member

TITLE_LINE, TOP, BADGE = 18, 5, 23
_SIDE, _BOTTOM, _CHIP, _BETWEEN = 9, 5, 20, 3
_OPEN_CHIP, _OPEN_ACROSS, _OPEN_DOWN = 24, 18, 20  # an open box leaves room for edges among its members


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, right: float, down: float) -> "Rect":
        return Rect(self.x + right, self.y + down, self.width, self.height)

    def meets(self, other: "Rect", margin: float = 0) -> bool:
        across = self.x < other.right + margin and other.x < self.right + margin
        return across and self.y < other.bottom + margin and other.y < self.bottom + margin


class Chip(NamedTuple):
    label: str
    member: Member | None  # None for the count of those that did not fit
    rect: Rect  # from the box's corner


@dataclass(frozen=True)
class Cell:
    box: Box
    title: list[str]
    chips: list[Chip]
    width: float
    height: float
    is_open: bool
    number: int | None  # of the step that tells of it

    @property
    def title_rect(self) -> Rect:
        """With its number, from the box's corner."""
        wide = _title_width(self.title, self.number)
        return Rect((self.width - wide) / 2, TOP, wide, TITLE_LINE * len(self.title))


def _title_width(title: list[str], number: int | None) -> float:
    return max(width_of(line, LARGE, bold=True) for line in title) + (BADGE if number else 0)


def _chip_width(label: str) -> float:
    return width_of(label) + 7


def _filled(labels: list[str], width: float) -> list[list[str]]:
    """As few lines as fit, of about equal length."""
    for count in range(1, len(labels) + 1):
        each = ceil(len(labels) / count)
        lines = [labels[start : start + each] for start in range(0, len(labels), each)]
        if each == 1 or all(sum(_chip_width(label) + _BETWEEN for label in line) <= width for line in lines):
            return lines
    return []


def _cell(box: Box, number: int | None, room: float, lines: list[list[str]], is_open: bool) -> Cell:
    title = wrapped(box.title, room - (BADGE if number else 0), LARGE, bold=True, most=2)
    across, down, height = (_OPEN_ACROSS, _OPEN_DOWN, _OPEN_CHIP) if is_open else (_BETWEEN, _BETWEEN, _CHIP)
    spans = [sum(_chip_width(label) + across for label in line) - across for line in lines]
    width = max([*spans, _title_width(title, number)]) + 2 * _SIDE
    members, chips = {member.label: member for member in box.members}, []
    top = TOP + TITLE_LINE * len(title) + (12 if is_open else 3)
    for line, span in zip(lines, spans, strict=True):
        left = (width - span) / 2
        for label in line:
            chips.append(Chip(label, members.get(label), Rect(left, top, _chip_width(label), height)))
            left += _chip_width(label) + across
        top += height + down
    return Cell(box, title, chips, width, top - down + _BOTTOM + (4 if is_open else 0), is_open, number)


def closed_cell(box: Box, number: int | None, ranked: list[Member], width: float, most_lines: int) -> Cell:
    """`ranked` has its members from the strongest. The weakest give way to a count."""
    lines: list[list[str]] = []
    for count in range(len(ranked), 0, -1) if most_lines else ():
        rest = [f"+{len(ranked) - count}"] if count < len(ranked) else []
        lines = _filled([member.label for member in sorted(ranked[:count])] + rest, width)
        if len(lines) <= most_lines:
            break
    return _cell(box, number, width, lines, is_open=False)


def open_cell(box: Box, number: int | None, width: float) -> Cell:
    """Every member, the deepest at the top."""
    lines = _filled([member.label for member in box.members], width)
    return _cell(box, number, width, lines[::-1], is_open=True)
