"""What the browser is sent: a picture for each box that can open, and the words for everything that can be selected."""

from functools import lru_cache
from typing import Any

import numpy as np

from circuit_core.analysis.attention_targets import RESTING
from circuit_core.figures.diagram.layout import lay_out
from circuit_core.figures.diagram.legend import legend
from circuit_core.figures.diagram.paint import Paint
from circuit_core.figures.diagram.picture import Picture, pictures
from circuit_core.figures.diagram.sheet import side_by_side
from circuit_core.figures.diagram.text import visible
from circuit_core.queries.diagram.story import box_sentence
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import Member, net_effect, role_key
from circuit_core.queries.quantities import percent

_BUTTONS = 190  # pixels beside the legend
_LEAST_NAMED = 0.05  # of a head's attention


def _quoted(tokens: list[str]) -> str:
    return " ".join(f"“{token}”" for token in dict.fromkeys(map(visible, tokens)))


def _member(view: DiagramView, member: Member) -> dict[str, Any]:
    effect = net_effect([link for link in view.links if link.source == member])
    words = f"Its edges add {effect:+.1%} of the gap."
    about = {"node": member.node, "token": role_key(member.role), "label": member.label, "attention": None}
    about["place"] = view.group.role_names[member.role].phrase
    if view.lacks(member.role):
        return about | {"words": f"{words} This example has no such token."}
    if member.kind != "head":
        return about | {"words": words}
    head, tokens = view.head_on_prompt(member), view.prompt.tokens
    most = [at for at in np.argsort(-head.attention)[:3] if head.attention[at] >= _LEAST_NAMED]
    named = {at: "resting" if view.prompt.roles[at] == RESTING else f"“{visible(tokens[at])}”" for at in most}
    attends = ", ".join(f"{name} {percent(head.attention[at])}" for at, name in named.items()) or "spread thinly"
    if head.recorded:
        words = (
            f"Attention: {attends}. Its output raises {_quoted(head.raised)} and lowers {_quoted(head.lowered)}; "
            f"on the answer against the wrong one, {head.direct:+.2f} logits."
        )
    else:
        words = f"This example was not recorded, so this is the group's mean attention by role: {attends}. {words}"
    return about | {"words": words, "attention": head.attention.round(3).tolist()}


def _side(view: DiagramView) -> dict[str, Any]:
    boxes = {
        box.id: {
            "title": box.title,
            "place": view.group.role_names[box.role].phrase,
            "token": role_key(box.role),
            "position": int(view.prompt.positions[box.role]),
            "members": [member.key for member in box.members],
            "words": box_sentence(view.group, box, view.links),
        }
        for box in view.boxes
    }
    return {
        "name": view.name,
        "measures": view.measures,
        "caveat": view.caveat,
        "steps": [step.sentence for step in view.steps],
        "remarks": " ".join(view.remarks),
        "arranged": any(view.arrangement.model_dump().values()),
        "boxes": boxes,
        "members": {one.key: _member(view, one) | {"box": box.id} for box in view.boxes for one in box.members},
    }


def _picture(picture: Picture) -> dict[str, Any]:
    layout = picture.layout
    return {"markup": picture.markup, "width": layout.width, "height": layout.height, "offsets": layout.offsets}


@lru_cache(maxsize=24)
def scenes(views: tuple[DiagramView, ...], width: int, height: int, dark: bool) -> dict[str, Any]:
    """Pictures are filed under the box that is open in them, and the closed one under ""."""
    paint, closed = Paint(dark), side_by_side(views, width, height)
    beside = len(views) > 1 and closed[0].width < width
    drawn = {"": pictures(closed, paint)}
    for key in dict.fromkeys(box.id for view in views for box in view.boxes if len(box.members) > 1):
        drawn[key] = pictures(lay_out(views, closed[0].width if beside else width, height, key), paint)
    markup, tall = legend(views, paint, width - _BUTTONS)
    return {
        "sides": list(map(_side, views)),
        "pictures": {key: list(map(_picture, own)) for key, own in drawn.items()},
        "beside": beside,
        "storyInside": drawn[""][0].tells_story,
        "legend": {"markup": markup, "width": width - _BUTTONS, "height": tall},
    }
