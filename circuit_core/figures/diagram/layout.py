"""Where everything stands. Boxes fill rows in order of depth, each in the lane over its token.

Two diagrams are laid out as one, so that a box which both have stands in the same place in each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product

from circuit_core.figures.diagram.cells import Cell, Rect, closed_cell, open_cell
from circuit_core.figures.diagram.text import LARGE, shortened, visible, width_of
from circuit_core.figures.diagram.token_row import Token, TokenRow, gaps_for_lanes, widened
from circuit_core.graph.placed import LAST
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import role_key, strength

TOKEN_HEIGHT, LANE_PADDING, LOGITS_HEIGHT = 26, 9, 26
_LABELS, _FUNNEL, _MARGIN = 21, 32, 3
_BESIDE, _LEAST_RISE, _EASY_RISE, _MOST_RISE = 22, 22, 36, 64  # between the boxes of a row, and between rows
_MOST_ELBOW_ROOM = 110  # for a lane, beyond what its boxes need
_FIXED_HEIGHT = _MARGIN + LOGITS_HEIGHT + _FUNNEL + TOKEN_HEIGHT + _LABELS
_SHAPES = (215, 2), (175, 2), (215, 1), (175, 1), (125, 2), (125, 1), (100, 2)  # a box's inner width and lines of chips
_SHAPES_BESIDE_OPEN = (215, 2), (175, 1), (125, 1), (175, 0), (100, 0)
Rows = list[list[str]]  # of box ids, from the bottom


@dataclass(frozen=True)
class Layout:
    view: DiagramView
    width: float
    height: float
    cells: dict[str, Cell]  # by box
    rects: dict[str, Rect]  # by box
    offsets: dict[str, tuple[float, float]]  # by dragged box: how far it came to rest from its place
    lanes: dict[int, Rect]  # by role
    tokens: list[tuple[Token, Rect]]
    logits: Rect
    logits_text: str

    def token_of(self, role: int) -> Rect:
        return next(rect for token, rect in self.tokens if token.role == role)

    def token_at(self, position: int) -> Rect:
        return next(rect for token, rect in self.tokens if position in token.positions)


def _logits_text(view: DiagramView) -> str:
    return f"answer: {shortened(visible(view.prompt.answer), 90, LARGE)}"


class _Frame:
    """What the views' layouts have in common, whatever the shape of their boxes."""

    def __init__(self, views: Sequence[DiagramView]) -> None:
        self.views = views
        self.roles = {box.id: box.role for view in views for box in view.boxes}
        self.depths = {box.id: box.depth for view in reversed(views) for box in view.boxes}
        steps = views[0].steps if len(views) == 1 else []
        self.numbers = {box.id: number for number, step in enumerate(steps, 1) for box in step.boxes}
        self.logits_width = max(width_of(_logits_text(view), LARGE, bold=True) for view in views) + 24
        self.between: dict[tuple[str, str], float] = defaultdict(float)
        self.ranked = []
        for view in views:
            box_of, total = {one: box.id for box in view.boxes for one in box.members}, strength(view.links) or 1
            outputs: dict[object, float] = defaultdict(float)
            for link in view.links:
                source, target = (box_of.get(end, end.key) for end in (link.source, link.target))
                self.between[source, target] += abs(link.effect) / total
                outputs[link.source] -= abs(link.effect)
            self.ranked.append({box.id: sorted(box.members, key=outputs.__getitem__) for box in view.boxes})

        own = [
            {*view.placed.roles.tolist(), *(int(view.prompt.roles[at]) for at in view.gazes.values())} for view in views
        ]
        self.token_rows = [TokenRow(view, set().union(*own)) for view in views]
        lanes = {LAST, *self.roles.values()}
        orders = {tuple(one.role if one.role in lanes else None for one in row.anchors) for row in self.token_rows}
        self.aligned = len(orders) == 1  # or else the prompts have their roles in different orders
        if self.aligned:
            least, wanted = (
                [max(gaps) for gaps in zip(*(getattr(row, name) for row in self.token_rows), strict=True)]
                for name in ("least", "wanted")
            )
            for row in self.token_rows:
                row.least, row.wanted = least, wanted
        else:
            self.token_rows = [TokenRow(view, roles) for view, roles in zip(views, own, strict=True)]


class _Plan:
    """The views with boxes of one shape, in as few rows as the height asks for and the width allows."""

    def __init__(self, frame: _Frame, shape: tuple[int, int], opened: str, width: float, height: float) -> None:
        self.frame = frame
        self.cells = [
            {
                box.id: open_cell(box, frame.numbers.get(box.id), 1.4 * shape[0])
                if box.id == opened
                else closed_cell(box, frame.numbers.get(box.id), ranked[box.id], *shape)
                for box in view.boxes
            }
            for view, ranked in zip(frame.views, frame.ranked, strict=True)
        ]
        self.widths = {key: max(own[key].width for own in self.cells if key in own) for key in frame.roles}
        self.heights = {key: max(own[key].height for own in self.cells if key in own) for key in frame.roles}
        self.rows: Rows = [[key] for key in sorted(frame.depths, key=frame.depths.__getitem__)]
        while self._join_two_rows(width, height):
            pass
        self.width, self.height = self._width(self.rows), self._height(self.rows)

    def _height(self, rows: Rows) -> float:
        return _FIXED_HEIGHT + sum(max(self.heights[key] for key in row) + _LEAST_RISE for row in rows)

    def _slots(self, side: int, row: list[str]) -> dict[int, list[str]]:
        """By role: the boxes that take room in this row of one view."""
        slots = defaultdict(list)
        for key in row:
            if self.frame.aligned or key in self.cells[side]:
                slots[self.frame.roles[key]].append(key)
        return slots

    def _span(self, keys: list[str]) -> float:
        return sum(self.widths[key] + _BESIDE for key in keys) - _BESIDE

    def _lanes(self, side: int, rows: Rows) -> dict[int, float]:
        lanes = {LAST: self.frame.logits_width + 2 * LANE_PADDING}
        for row in rows:
            for role, keys in self._slots(side, row).items():
                lanes[role] = max(lanes.get(role, 0), self._span(keys) + 2 * LANE_PADDING)
        return lanes

    def _gaps(self, side: int, lanes: dict[int, float], with_words: bool) -> list[float]:
        row = self.frame.token_rows[side]
        widths = [0 if anchor.role is None else lanes.get(anchor.role, 0) for anchor in row.anchors]
        return gaps_for_lanes(row.modest if with_words else row.least, row.wanted, widths)

    def _width(self, rows: Rows, with_words: bool = False) -> float:
        return max(sum(self._gaps(side, self._lanes(side, rows), with_words)) for side in range(len(self.cells)))

    def _roomy_lanes(self, side: int, width: float) -> tuple[dict[int, float], list[float]]:
        """Their widths, and the gaps between anchors. Spare width goes to the prompt's words, and then to them."""
        tight = self._lanes(side, self.rows)
        stacked = [role for role in tight if sum(role in self._slots(side, row) for row in self.rows) > 1]
        for extra in range(_MOST_ELBOW_ROOM, -1, -10):
            lanes = tight | {role: tight[role] + extra for role in stacked}
            if sum(gaps := self._gaps(side, lanes, with_words=True)) <= width:
                return lanes, gaps
        return tight, self._gaps(side, tight, with_words=False)

    def _is_bypassed(self, at: int, role: int, keys: list[str]) -> bool:
        """Whether much of what flows up a lane goes past these boxes of one row."""
        below, above = (
            {key for row in rows for key in row if self.frame.roles[key] == role}
            for rows in (self.rows[:at], self.rows[at + 1 :])
        )
        below.add(f"input@{role_key(role)}")
        above.add(f"logits@{role_key(role)}")
        flows = self.frame.between.items()
        past = sum(flow for (source, target), flow in flows if source in below and target in above)
        return past > 0.4 * sum(flow for (source, _), flow in flows if source in keys)

    def _leanings(self, side: int) -> dict[tuple[int, int], float]:
        """By row and role, from 0 at the lane's left to 1 at its right. A bypassed box steps out of the way."""
        aside = {
            (at, role): self._is_bypassed(at, role, keys)
            for at, row in enumerate(self.rows)
            for role, keys in self._slots(side, row).items()
        }
        parted = {role for (_, role), stepped in aside.items() if stepped}
        return {slot: 0 if stepped else 1 if slot[1] in parted else 0.5 for slot, stepped in aside.items()}

    def _join_two_rows(self, width: float, height: float) -> bool:
        """Joins the neighbours that have the least flowing between them, if that is needed or costs little."""
        frame, rows, now = self.frame, self.rows, self._width(self.rows)
        choices, needed = [], self._height(rows) > height
        cramped = self._height(rows) + len(rows) * (_EASY_RISE - _LEAST_RISE) > height
        for at in range(len(rows) - 1):
            joined = [*rows[:at], rows[at] + rows[at + 1], *rows[at + 2 :]]
            if (wide := self._width(joined)) <= max(width, now) + 0.01:
                flow = sum(
                    (frame.between.get((a, b), 0) + frame.between.get((b, a), 0))
                    * (1 if frame.roles[a] == frame.roles[b] else 0.3)
                    for a, b in product(rows[at], rows[at + 1])
                )
                choices.append((flow + 0.2 * (wide - now) / width, at, joined))
        for cost, _, joined in sorted(choices):
            keeps_words = self._width(joined, with_words=True) <= max(width, self._width(rows, with_words=True))
            if needed or (keeps_words and cost < (0.07 if cramped else 0.005)):
                self.rows = joined
                return True
        return False

    def layout(self, side: int, width: float, height: float) -> Layout:
        view, tokens, cells = self.frame.views[side], self.frame.token_rows[side], self.cells[side]
        width, leanings = max(width, self.width), self._leanings(side)
        widths, gaps = self._roomy_lanes(side, width)
        needed = sum(max(0, wanted - gap) for wanted, gap in zip(tokens.wanted, gaps, strict=True))
        gaps = widened(gaps, tokens.wanted, range(len(gaps) - 1), min(width - sum(gaps), needed + 40 * len(gaps)))
        centres = [(width - sum(gaps)) / 2 + centre for centre in accumulate(gaps[:-1])]
        centre_of = {anchor.role: centre for anchor, centre in zip(tokens.anchors, centres, strict=True)}

        rise = min(_MOST_RISE, _LEAST_RISE + max(0, height - self.height) / (len(self.rows) + 0.5))
        top, rects = _MARGIN + LOGITS_HEIGHT, {}
        spans = {role: (centre_of[role] - wide / 2, wide) for role, wide in widths.items()}
        for at, row in reversed(list(enumerate(self.rows))):
            tallest = max(self.heights[key] for key in row)
            for role, keys in self._slots(side, row).items():
                spare = widths[role] - 2 * LANE_PADDING - self._span(keys)
                left = spans[role][0] + LANE_PADDING + leanings[at, role] * spare
                for key in keys:
                    if cell := cells.get(key):
                        x, y = left + (self.widths[key] - cell.width) / 2, top + rise + (tallest - cell.height) / 2
                        rects[key] = Rect(x, y, cell.width, cell.height)
                    left += self.widths[key] + _BESIDE
            top += rise + tallest
        floor = top + _FUNNEL + (rise - _LEAST_RISE) / 2

        logits = Rect(spans[LAST][0], _MARGIN, widths[LAST], LOGITS_HEIGHT)
        offsets = {}
        for key, place in rects.items():
            if offset := view.arrangement.offsets.get(key):
                left, wide = spans[self.frame.roles[key]]
                room = Rect(left + 2, _MARGIN + LANE_PADDING, wide - 4, top - _MARGIN - LANE_PADDING)
                others = [logits, *(rect for other, rect in rects.items() if other != key)]
                rects[key] = _dragged(place, offset, room, others)
                offsets[key] = rects[key].x - place.x, rects[key].y - place.y
        lanes = {}
        for role, (left, wide) in spans.items():
            tops = [rects[box.id].y - LANE_PADDING for box in view.boxes if box.role == role]
            if tops := [*tops, logits.centre[1]] if role == LAST else tops:
                lanes[role] = Rect(left, min(tops), wide, top + LANE_PADDING - min(tops))
        row_of_tokens = [
            (token, Rect(centre - token.width / 2, floor, token.width, TOKEN_HEIGHT))
            for token, centre in tokens.placed(centres)
        ]
        height = floor + TOKEN_HEIGHT + _LABELS
        return Layout(view, width, height, cells, rects, offsets, lanes, row_of_tokens, logits, _logits_text(view))


def _dragged(rect: Rect, offset: tuple[int, int], room: Rect, others: list[Rect]) -> Rect:
    """The free place within its lane that is nearest to where the user put it."""

    def within(right: float, down: float) -> Rect:
        x = min(max(rect.x + offset[0] + right, room.x), room.right - rect.width)
        y = min(max(rect.y + offset[1] + down, room.y), room.bottom - rect.height)
        return Rect(x, y, rect.width, rect.height)

    steps = sorted(product(range(-120, 121, 6), repeat=2), key=lambda step: abs(complex(*step)))
    places = (within(*step) for step in steps)
    return next((place for place in places if not any(place.meets(other, 8) for other in others)), rect)


def lay_out(views: Sequence[DiagramView], width: float, height: float, opened: str = "") -> list[Layout]:
    """Each view within `width` × `height` pixels, with one box open or none.

    Text never shrinks: boxes get narrower and shorter, and if that is not enough the picture is larger than asked.
    """
    frame, plans = _Frame(views), []
    for shape in _SHAPES_BESIDE_OPEN if opened else _SHAPES:
        plans.append(_Plan(frame, shape, opened, width, height))
        if plans[-1].width <= width + 0.1 and plans[-1].height <= height:
            break
    best = min(plans, key=lambda plan: 10 * max(0, plan.width - width - 0.1) + max(0, plan.height - height))
    return [best.layout(side, width, height) for side in range(len(views))]
