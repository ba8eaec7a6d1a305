"""Moving boxes sideways within their lanes, so that strong arrows run straight and no box stands in their way."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from circuit_core.figures.diagram.cells import Rect

BESIDE = 22  # between the boxes of a row
_ALONG = np.linspace(0.04, 0.96, 12)
_STARTS = np.array([-1, 0, 1])[:, None, None]  # from the left, the middle and the right of a box
_MOST_PERMUTED = 3


@dataclass(frozen=True)
class Shelf:
    """The boxes of one row of one lane, and the room that they have."""

    keys: list[str]
    left: float
    width: float


def _choices(shelf: Shelf, rects: Mapping[str, Rect]) -> Iterator[list[float]]:
    """Each box's left side, for each order and each place for the spare room. The first is centred."""
    count = len(shelf.keys)
    spare = shelf.width - sum(rects[key].width + BESIDE for key in shelf.keys) + BESIDE
    for order in permutations(shelf.keys) if count <= _MOST_PERMUTED else [shelf.keys]:
        for before in [None, *range(count + 1)] if spare > 1 else [None]:
            left, lefts = shelf.left + (spare / 2 if before is None else 0), {}
            for place, key in enumerate(order):
                lefts[key] = left + (spare if place == before else 0)
                left = lefts[key] + rects[key].width + BESIDE
            yield [lefts[key] for key in shelf.keys]


def settled(rects: dict[str, Rect], shelves: list[Shelf], flows: Mapping[tuple[str, str], float]) -> dict[str, Rect]:
    """`rects` with the shelves' boxes moved. `flows` join any of `rects`, as shares of the whole."""
    place = {key: at for at, key in enumerate(rects)}
    x, y, width, height = np.array(list(rects.values())).T
    joined = [(place[a], place[b], flow) for (a, b), flow in flows.items() if a != b and a in place and b in place]
    source, target = (np.array([pair[end] for pair in joined], dtype=int) for end in (0, 1))
    weight = np.array([flow for *_, flow in joined]) ** 0.8
    middle = y + height / 2
    ys = middle[source, None] + _ALONG * (middle[target] - middle[source])[:, None]
    level = (np.abs(ys[..., None] - middle) < height / 2) & (np.arange(len(x)) != source[:, None, None])
    flow, point, box = np.nonzero(level & (np.arange(len(x)) != target[:, None, None]))
    of_flow = (flow[:, None] == np.arange(len(joined))).astype(float)

    def costs(lefts: np.ndarray) -> np.ndarray:
        """[choice], for `lefts` [choice, rectangle]. Each flow is the best of three straight lines."""
        centres, reach = lefts + width / 2, np.maximum(0, width / 2 - 12)
        start = centres[:, source] + _STARTS * reach[source]
        end = centres[:, target] + np.clip(start - centres[:, target], -reach[target], reach[target])
        xs = start[..., flow] + _ALONG[point] * (end - start)[..., flow]
        blocked = (np.abs(xs - centres[:, box]) < width[box] / 2 + 6) @ of_flow
        lines = (blocked + np.minimum(np.abs(end - start), 20) / 200 + 0.02 * np.abs(_STARTS)).min(axis=0)
        return (lines + np.minimum(np.abs(centres[:, target] - centres[:, source]), 150) / 1500) @ weight

    options = [([place[key] for key in shelf.keys], np.array(list(_choices(shelf, rects)))) for shelf in shelves]
    for boxes, choices in options:
        x[boxes] = choices[0]
    for boxes, choices in options * 3:
        lefts = np.tile(x, (len(choices), 1))
        lefts[:, boxes] = choices
        x = lefts[(costs(lefts) + 0.01 * (np.arange(len(choices)) > 0)).argmin()]
    return {key: rect._replace(x=left) for (key, rect), left in zip(rects.items(), x.tolist(), strict=True)}
