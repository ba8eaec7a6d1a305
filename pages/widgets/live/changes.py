"""What the user has switched off or scaled.

The URL has lists between commas: `off` (names), `scale` (as in `a9.h9@last:2`) and `part` (what the slider acts on).
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

from circuit_core.graph.graph import Graph, as_names
from circuit_core.graph.scales import Part
from circuit_core.schema.errors import UserError
from pages.widgets.shell import view

LEAST, MOST = -2.0, 3.0
Scales = Mapping[str, float]


def _known(graph: Graph, names: Sequence[str]) -> list[str]:
    """A stale or mistyped link may name what this model lacks."""
    known = []
    for name in dict.fromkeys(as_names(names)):
        with suppress(UserError):
            Part.named(graph, name)
            known.append(name)
    return known


def scales_in_url(graph: Graph) -> dict[str, float]:
    scales = {}
    for entry in as_names(view.get("scale").split(",")):
        name, _, number = entry.partition(":")
        with suppress(ValueError):
            if LEAST <= float(number) <= MOST and float(number) != 1:
                scales[name] = float(number)
    scales |= dict.fromkeys(as_names(view.get("off").split(",")), 0.0)
    return {name: scales[name] for name in _known(graph, sorted(scales))}


def selected_names(graph: Graph) -> list[str]:
    return _known(graph, view.get("part").split(","))


def _covers(wider: str, name: str) -> bool:
    """`a9.h9` covers itself and `a9.h9@last`."""
    return wider in (name, name.partition("@")[0])


def scale_of(scales: Scales, name: str) -> float:
    return math.prod(scale for wider, scale in scales.items() if _covers(wider, name))


def in_url(scales: Scales) -> dict[str, str]:
    """The parameters that say these scales."""
    off = [name for name in sorted(scales) if scales[name] == 0]
    scaled = [f"{name}:{scales[name]:g}" for name in sorted(scales) if scales[name] not in (0, 1)]
    return {"off": ",".join(off), "scale": ",".join(scaled)}


def set_scale(graph: Graph, names: Sequence[str], scale: float) -> None:
    """A callback: selects these parts and gives them this scale, in place of any that overlapped them."""
    kept = {
        other: own
        for other, own in scales_in_url(graph).items()
        if not any(_covers(other, name) or _covers(name, other) for name in names)
    }
    view.update(part=",".join(names), **in_url(kept | dict.fromkeys(names, scale)))


def toggle(graph: Graph, names: Sequence[str]) -> None:
    """A callback: switches these parts off or, if all of them are changed already, puts them back."""
    scales = scales_in_url(graph)
    set_scale(graph, names, 0 if any(scale_of(scales, name) == 1 for name in names) else 1)


def start_with(circuit: str, names: Sequence[str]) -> None:
    """A callback for another section: opens this one on a circuit, with just these parts off."""
    view.update(section="off", circuit=circuit, part=",".join(names), **in_url(dict.fromkeys(names, 0)))


def describe(name: str, scale: float) -> str:
    return f"{name} off" if scale == 0 else f"{name} × {scale:g}"


def in_words(scales: Scales) -> str:
    return ", ".join(describe(name, scale) for name, scale in scales.items())
