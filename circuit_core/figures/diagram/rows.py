"""Which boxes share a row, and how wide that makes each token's lane.

Two diagrams are planned as one, so that a box which both have stands in the same row in each.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from circuit_core.figures.diagram.cells import closed_cell, open_cell
from circuit_core.figures.diagram.sideways import BESIDE
from circuit_core.figures.diagram.text import LARGE, shortened, visible, width_of
from circuit_core.figures.diagram.token_row import TokenRow, gaps_for_lanes
from circuit_core.graph.placed import LAST
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import strength

MARGIN, LOGITS_HEIGHT, FUNNEL, TOKEN_HEIGHT, LABELS = 3, 26, 26, 26, 21  # from the top down, around the rows
LANE_PADDING = 9
LEAST_RISE, _EASY_RISE = 18, 34  # between rows
_FIXED_HEIGHT = MARGIN + LOGITS_HEIGHT + FUNNEL + TOKEN_HEIGHT + LABELS
_MOST_ELBOW_ROOM = 110  # for a lane, beyond what its boxes need
# A box's inner width and its lines of chips, in the order that they are tried.
_SHAPES = (215, 2), (175, 2), (215, 1), (175, 1), (125, 2), (125, 1), (100, 2), (100, 1)
_SHAPES_BESIDE_OPEN = (215, 2), (175, 1), (125, 1), (175, 0), (100, 0)
Rows = list[list[str]]  # of box ids, from the bottom


def logits_text(view: DiagramView) -> str:
    return f"answer: {shortened(visible(view.prompt.answer), 90, LARGE)}"


def _on_the_answer(view: DiagramView) -> dict[str, int]:
    """The lines of attention that there is room for beside another diagram."""
    return {box.id: view.gazes[box.id] for box in view.boxes if box.id in view.gazes and box.target == "answer"}


class Frame:
    """What the views' layouts have in common, whatever the shape of their boxes."""

    def __init__(self, views: Sequence[DiagramView]) -> None:
        self.views = views
        self.roles = {box.id: box.role for view in views for box in view.boxes}
        self.depths = {box.id: box.depth for view in reversed(views) for box in view.boxes}
        steps = views[0].steps if len(views) == 1 else []
        self.numbers = {box.id: number for number, step in enumerate(steps, 1) for box in step.boxes}
        self.logits_width = max(width_of(logits_text(view), LARGE, bold=True) for view in views) + 24
        self.between: dict[tuple[str, str], float] = defaultdict(float)
        self.ranked = []
        for view in views:
            box_of, total = {one: box.id for box in view.boxes for one in box.members}, strength(view.links) or 1
            outputs: dict[object, float] = defaultdict(float)
            for link in view.links:
                source, target = (box_of.get(end, end.key) for end in (link.source, link.target))
                self.between[source, target] += abs(link.effect) / total
                outputs[link.source] -= abs(link.effect)
            # Beside another diagram, the members that differ are the last to be left out.
            shared = {one for other in views if other is not view for box in other.boxes for one in box.members}
            order = {member: (member in shared, outputs[member]) for member in box_of}
            self.ranked.append({box.id: sorted(box.members, key=order.__getitem__) for box in view.boxes})

        self.gazes = [view.gazes if len(views) == 1 else _on_the_answer(view) for view in views]
        own = [
            {*view.placed.roles.tolist(), *view.prompt.roles[list(gazes.values())].tolist()}
            for view, gazes in zip(views, self.gazes, strict=True)
        ]
        self.token_rows = self._token_rows([set().union(*own)] * len(views))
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
            self.token_rows = self._token_rows(own)
        self.attended = [row.attended for row in self.token_rows]  # by view: places among its anchors
        if self.aligned:
            self.attended = [set().union(*self.attended)] * len(views)

    def _token_rows(self, roles: list[set[int]]) -> list[TokenRow]:
        return [TokenRow(*each, brief=len(self.views) > 1) for each in zip(self.views, roles, self.gazes, strict=True)]


class Plan:
    """The views with boxes of one shape, in as few rows as the height asks for and the width allows."""

    def __init__(self, frame: Frame, shape: tuple[int, int], opened: str, width: float, height: float) -> None:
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
        return _FIXED_HEIGHT + sum(max(self.heights[key] for key in row) + LEAST_RISE for row in rows)

    def slots(self, side: int, row: list[str]) -> dict[int, list[str]]:
        """By role: the boxes that take room in this row of one view."""
        slots = defaultdict(list)
        for key in row:
            if self.frame.aligned or key in self.cells[side]:
                slots[self.frame.roles[key]].append(key)
        return slots

    def _span(self, keys: list[str]) -> float:
        return sum(self.widths[key] + BESIDE for key in keys) - BESIDE

    def _lanes(self, side: int, rows: Rows) -> dict[int, float]:
        lanes = {LAST: self.frame.logits_width + 2 * LANE_PADDING}
        for row in rows:
            for role, keys in self.slots(side, row).items():
                lanes[role] = max(lanes.get(role, 0), self._span(keys) + 2 * LANE_PADDING)
        return lanes

    def _gaps(self, side: int, lanes: dict[int, float], with_words: bool) -> list[float]:
        row = self.frame.token_rows[side]
        widths = [0 if anchor.role is None else lanes.get(anchor.role, 0) for anchor in row.anchors]
        if not with_words:
            return gaps_for_lanes(row.least, row.wanted, widths)
        for at in self.frame.attended[side]:  # no lane should hang over the foot of a line of attention
            widths[at] = widths[at] or 1
        return gaps_for_lanes(row.modest, row.wanted, widths)

    def _width(self, rows: Rows, with_words: bool = False) -> float:
        return max(sum(self._gaps(side, self._lanes(side, rows), with_words)) for side in range(len(self.cells)))

    def roomy_lanes(self, side: int, width: float) -> tuple[dict[int, float], list[float]]:
        """Their widths, and the gaps between anchors. Spare width goes to the prompt's words, and then to them."""
        tight = self._lanes(side, self.rows)
        stacked = [role for role in tight if sum(role in self.slots(side, row) for row in self.rows) > 1]
        for extra in range(_MOST_ELBOW_ROOM, -1, -10):
            lanes = tight | {role: tight[role] + extra for role in stacked}
            if sum(gaps := self._gaps(side, lanes, with_words=True)) <= width:
                return lanes, gaps
        return tight, self._gaps(side, tight, with_words=False)

    def _join_two_rows(self, width: float, height: float) -> bool:
        """Joins the neighbours that have the least flowing between them, if that is needed or costs little."""
        frame, rows, now = self.frame, self.rows, self._width(self.rows)
        choices, needed = [], self._height(rows) > height
        cramped = self._height(rows) + len(rows) * (_EASY_RISE - LEAST_RISE) > height
        for at in range(len(rows) - 1):
            joined = [*rows[:at], rows[at] + rows[at + 1], *rows[at + 2 :]]
            if (wide := self._width(joined)) <= max(width, now) + 0.01:
                flow = sum(
                    (frame.between.get((a, b), 0) + frame.between.get((b, a), 0))
                    * (1 if frame.roles[a] == frame.roles[b] else 0.3)
                    for a, b in product(rows[at], rows[at + 1])
                )
                # A line of attention comes from the left, so only one box of a lane's row can have a clear one.
                gazing = [frame.roles[key] for key in joined[at] if any(key in gazes for gazes in frame.gazes)]
                flow += 0.08 * (len(gazing) - len(set(gazing)))
                choices.append((flow + 0.2 * (wide - now) / width, at, joined))
        for cost, _, joined in sorted(choices):
            keeps_words = self._width(joined, with_words=True) <= max(width, self._width(rows, with_words=True))
            if needed or (keeps_words and cost < (0.07 if cramped else 0.005)):
                self.rows = joined
                return True
        return False


def best_plan(views: Sequence[DiagramView], width: float, height: float, opened: str) -> Plan:
    """With the largest boxes that fit, or else those that overflow least."""
    frame, plans = Frame(views), []
    for shape in _SHAPES_BESIDE_OPEN if opened else _SHAPES:
        plans.append(Plan(frame, shape, opened, width, height))
        if plans[-1].width <= width + 0.1 and plans[-1].height <= height:
            break
    return min(plans, key=lambda plan: 10 * max(0, plan.width - width - 0.1) + max(0, plan.height - height))
