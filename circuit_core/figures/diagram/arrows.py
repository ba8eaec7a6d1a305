"""The arrows of a layout: every edge is in one, unless both of its ends are in one closed box."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from circuit_core.figures.diagram.corner import Paragraph, story_in_corner
from circuit_core.figures.diagram.layout import Layout
from circuit_core.figures.diagram.routing import Router, points_on
from circuit_core.queries.diagram.wiring import Link, Member, strength

Kind = Literal["query", "key or value", "plain"]
_KINDS: dict[str, Kind] = {"q": "query", "k": "key or value", "v": "key or value", "": "plain"}


@dataclass(frozen=True)
class Bundle:
    source: str  # a box, a member of the open box, the input at a token, or the logits
    target: str
    kind: Kind
    links: list[Link]
    weight: float  # from 0 to 1, beside the strongest bundle
    curve: list[complex]


@dataclass(frozen=True)
class Gaze:
    """Measured attention, which is no edge of the circuit."""

    box: str
    position: int
    curve: list[complex]


@dataclass(frozen=True)
class Arrows:
    bundles: list[Bundle]  # from the weakest, which is the order to draw them in
    gazes: list[Gaze]
    inside: dict[str, list[Link]]  # by closed box
    story: list[Paragraph]


def stroke_width(weight: float) -> float:
    return 0.9 + 5.1 * weight**0.7


def tip_length(weight: float) -> float:
    return 5.5 + 1.1 * stroke_width(weight)


def arrows_of(layout: Layout, with_story: bool) -> Arrows:
    """Lines of attention go first, then the story if it fits beside them, and then the bundles."""
    view = layout.view
    part_of: dict[Member, str] = {}
    rects, obstacles = {}, [layout.logits, *(rect for _, rect in layout.tokens)]
    for key, cell in layout.cells.items():
        rect = rects[key] = layout.rects[key]
        part_of |= {member: member.key if cell.is_open else key for member in cell.box.members}
        if cell.is_open:
            chips = {chip.member.key: chip.rect.moved(rect.x, rect.y) for chip in cell.chips if chip.member}
            title = cell.title_rect.moved(rect.x, rect.y)
            rects, obstacles = rects | chips, [*obstacles, title, *chips.values()]
        else:
            obstacles.append(rect)

    grouped, inside = defaultdict(list), defaultdict(list)
    for link in view.links:
        for end in (link.source, link.target):
            if end.kind in ("input", "logits"):
                part_of[end], rects[end.key] = (
                    end.key,
                    layout.token_of(end.role) if end.kind == "input" else layout.logits,
                )
        source, target = part_of[link.source], part_of[link.target]
        if source == target:
            inside[source].append(link)
        else:
            grouped[source, target, _KINDS[link.head_input]].append(link)

    router, bundles = Router(layout.width, layout.height, obstacles), []
    gazes = [
        Gaze(box, position, router.gaze(layout.token_at(position), rects[box], 7))
        for box, position in layout.gazes.items()
    ]
    story = story_in_corner(layout, np.array([points_on(gaze.curve) for gaze in gazes])) if with_story else []
    for paragraph in story:
        router.avoid(paragraph.rect)
    strongest = max(map(strength, grouped.values()), default=0) or 1
    for (source, target, kind), links in sorted(grouped.items(), key=lambda item: -strength(item[1])):
        weight = strength(links) / strongest
        curve = router.route(rects[source], rects[target], tip_length(weight), links[0].source.kind == "input")
        bundles.append(Bundle(source, target, kind, links, weight, curve))
    return Arrows(bundles[::-1], gazes, inside, story)
