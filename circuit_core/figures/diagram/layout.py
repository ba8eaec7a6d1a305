"""Where everything stands. Boxes fill rows in order of depth, each in the lane over its token."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product

from circuit_core.figures.diagram.cells import Cell, Rect
from circuit_core.figures.diagram.rows import (
    FUNNEL,
    LABELS,
    LANE_PADDING,
    LEAST_RISE,
    LOGITS_HEIGHT,
    MARGIN,
    TOKEN_HEIGHT,
    Plan,
    best_plan,
)
from circuit_core.figures.diagram.sideways import Shelf, settled
from circuit_core.figures.diagram.token_row import Token, widened
from circuit_core.graph.placed import LAST
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import role_key

_MOST_RISE = 64
_NUDGES = sorted(product(range(-120, 121, 6), repeat=2), key=lambda step: abs(complex(*step)))
_GAZE_FLOW = 0.05  # a line of attention needs as clear a way as an arrow with this share of all effects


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
    gazes: dict[str, int]  # by box: the token that its line of attention rises from

    def token_of(self, role: int) -> Rect:
        return next(rect for token, rect in self.tokens if token.role == role)

    def token_at(self, position: int) -> Rect:
        return next(rect for token, rect in self.tokens if position in token.positions)


def _across(plan: Plan, side: int, width: float) -> tuple[dict[int, float], list[float]]:
    """Each lane's width, and each anchor's centre."""
    (lanes, gaps), wanted = plan.roomy_lanes(side, width), plan.frame.token_rows[side].wanted
    folded = sum(max(0, one - gap) for one, gap in zip(wanted, gaps, strict=True))
    gaps = widened(gaps, wanted, range(len(gaps) - 1), min(width - sum(gaps), folded + 40 * len(gaps)))
    return lanes, [(width - sum(gaps)) / 2 + centre for centre in accumulate(gaps[:-1])]


def _places(plan: Plan, side: int, lanes: dict[int, Rect], ends: dict[str, Rect], rise: float) -> dict[str, Rect]:
    """Each box's rectangle. `ends` are the logits and the tokens, by the keys of their members."""
    slots: dict[str, Rect] = {}
    top, shelves = MARGIN + LOGITS_HEIGHT + rise, []
    for row in reversed(plan.rows):
        tallest = max(plan.heights[key] for key in row)
        for role, keys in plan.slots(side, row).items():
            shelves.append(Shelf(keys, lanes[role].x + LANE_PADDING, lanes[role].width - 2 * LANE_PADDING))
            slots |= {key: Rect(0, top, plan.widths[key], tallest) for key in keys}
        top += tallest + rise
    flows = dict(plan.frame.between)
    for gazes in plan.frame.gazes:
        for key in gazes.keys() & slots.keys():  # attention comes in from the lane's left
            ends = ends | {f"to {key}": Rect(lanes[plan.frame.roles[key]].x, slots[key].centre[1], 0, 0)}
            flows[f"to {key}", key] = _GAZE_FLOW
    slots, places = settled(ends | slots, shelves, flows), {}
    for key, cell in plan.cells[side].items():
        x, y = slots[key].centre
        places[key] = Rect(x - cell.width / 2, y - cell.height / 2, cell.width, cell.height)
    return places


def _dragged(rect: Rect, offset: tuple[int, int], room: Rect, others: list[Rect]) -> Rect:
    """The free place within its lane that is nearest to where the user put it."""

    def within(place: Rect) -> Rect:
        x, y = min(max(place.x, room.x), room.right - rect.width), min(max(place.y, room.y), room.bottom - rect.height)
        return Rect(x, y, rect.width, rect.height)

    wanted = within(rect.moved(*offset))
    places = (within(wanted.moved(*step)) for step in _NUDGES)
    return next((place for place in places if not any(place.meets(other, 8) for other in others)), rect)


def _layout(plan: Plan, side: int, width: float, height: float) -> Layout:
    view, row, width = plan.frame.views[side], plan.frame.token_rows[side], max(width, plan.width)
    widths, centres = _across(plan, side, width)
    centre_of = {anchor.role: centre for anchor, centre in zip(row.anchors, centres, strict=True)}
    added = min(_MOST_RISE - LEAST_RISE, max(0, height - plan.height) / (len(plan.rows) + 0.5))
    height = plan.height + added * (len(plan.rows) + 0.5)
    floor = height - LABELS - TOKEN_HEIGHT
    top, bottom = MARGIN + LOGITS_HEIGHT / 2, floor - FUNNEL - added / 2 + LANE_PADDING
    lanes = {role: Rect(centre_of[role] - wide / 2, top, wide, bottom - top) for role, wide in widths.items()}
    tokens = [(token, Rect(x - token.width / 2, floor, token.width, TOKEN_HEIGHT)) for token, x in row.placed(centres)]
    logits = Rect(lanes[LAST].x, MARGIN, widths[LAST], LOGITS_HEIGHT)

    ends = {f"input@{role_key(role)}": Rect(x - 10, floor, 20, 1) for role, x in centre_of.items() if role is not None}
    places = _places(plan, side, lanes, ends | {f"logits@{role_key(LAST)}": logits}, LEAST_RISE + added)
    rects, offsets = dict(places), {}
    for box in view.boxes:
        if offset := view.arrangement.offsets.get(box.id):
            place, lane = places[box.id], lanes[box.role]
            room = Rect(lane.x + 2, lane.y, lane.width - 4, lane.height - LANE_PADDING)
            others = [logits, *(rect for key, rect in rects.items() if key != box.id)]
            rects[box.id] = _dragged(place, offset, room, others)
            offsets[box.id] = rects[box.id].x - place.x, rects[box.id].y - place.y

    drawn = {LAST: lanes[LAST]}  # the others reach only as far as their boxes
    for role in {box.role for box in view.boxes} - {LAST}:
        own, lane = [rects[box.id] for box in view.boxes if box.role == role], lanes[role]
        reach = max(max(lane.centre[0] - rect.x, rect.right - lane.centre[0]) for rect in own)
        reach, top = min(lane.width / 2, reach + 2 * LANE_PADDING), min(rect.y for rect in own) - LANE_PADDING
        drawn[role] = Rect(lane.centre[0] - reach, top, 2 * reach, bottom - top)
    return Layout(view, width, height, plan.cells[side], rects, offsets, drawn, tokens, logits, plan.frame.gazes[side])


def lay_out(views: Sequence[DiagramView], width: float, height: float, opened: str = "") -> list[Layout]:
    """Each view within `width` × `height` pixels, with one box open or none.

    Text never shrinks: boxes get narrower and shorter, and if that is not enough the picture is larger than asked.
    """
    plan = best_plan(views, width, height, opened)
    return [_layout(plan, side, width, height) for side in range(len(views))]
