"""Curves between rectangles. Each is the best of a few hundred: short, and clear of boxes and other curves."""

from collections.abc import Iterable

import numpy as np

from circuit_core.figures.diagram.cells import Rect

_GRAIN = 4  # pixels to a cell of the maps
_T = np.linspace(0.02, 0.98, 33, dtype=np.float32)
_BEZIER = np.stack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])
# Each shape's two handles as shares of the way ahead, how far it bulges where there is none, and what it costs.
_LEAVING, _ARRIVING, _BULGES, _SHAPE_COSTS = np.array(
    [
        (0.5, 0.5, 1, 0),
        (0.5, 0.5, 2, 6),
        (0.5, 0.5, 3.6, 16),
        (0.15, 0.7, 1, 60),
        (0.25, 0.45, 1, 80),
        (0.8, 0.7, 1, 500),
    ],
    dtype=np.float32,
).T
# What a pixel of a curve costs, where a pixel in the open costs 1.
_THROUGH_BOX, _NEAR_BOX, _ALONG_CURVE = 26, 1.2, 1.6
_SHARED_PORT = 60
_STOPS = 0, -15, 15, -34, 34, -60, 60
UP, DOWN, LEFT, RIGHT = -1j, 1j, -1 + 0j, 1 + 0j


def _stops(start: float, length: float, facing: tuple[float, float]) -> list[tuple[float, float]]:
    """Places along a side, with their costs. Sides that face each other have the same, for straight lines."""
    low, high = max(start, facing[0]), min(start + length, sum(facing))
    middle = (low + high) / 2 if high - low > 20 else start + length / 2
    places = [(middle + at, abs(at) / 3) for at in _STOPS] + [(low + 10, 20), (high - 10, 20)]
    return [(at, cost) for at, cost in places if abs(at - start - length / 2) <= max(0, length / 2 - 6) + 1e-6]


def _ports(rect: Rect, other: Rect, sides: Iterable[complex]) -> np.ndarray:
    """[(point, outward direction, cost), port], with points as complex numbers."""
    ports = []
    for side in sides:
        if side in (UP, DOWN):
            y = rect.y if side == UP else rect.bottom
            ports += [(complex(x, y), side, cost) for x, cost in _stops(rect.x, rect.width, (other.x, other.width))]
        else:
            x = rect.x if side == LEFT else rect.right
            ports += [(complex(x, y), side, cost) for y, cost in _stops(rect.y, rect.height, (other.y, other.height))]
    return np.array(ports, dtype=np.complex64).T


def points_on(curve: list[complex]) -> np.ndarray:
    return np.array(curve[:4]) @ _BEZIER


class Router:
    """Route the most important curves first: they get the best ways."""

    def __init__(self, width: float, height: float, obstacles: Iterable[Rect]) -> None:
        self._costs = np.ones((int(height / _GRAIN) + 3, int(width / _GRAIN) + 3), dtype=np.float32)
        self._ports = np.zeros_like(self._costs)
        self._costs[:2] = self._costs[-2:] = self._costs[:, :2] = self._costs[:, -2:] = _THROUGH_BOX
        for rect in obstacles:
            self.avoid(rect)

    def avoid(self, rect: Rect) -> None:
        self._charge(rect, _NEAR_BOX, margin=7)
        self._charge(rect, _THROUGH_BOX, margin=-1)

    def _charge(self, rect: Rect, cost: float, margin: float) -> None:
        left, right, top, bottom = (
            max(0, round(at / _GRAIN) + 1)
            for at in (rect.x - margin, rect.right + margin, rect.y - margin, rect.bottom + margin)
        )
        self._costs[top:bottom, left:right] += cost

    def _cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        rows, columns = self._costs.shape
        row, column = (y / _GRAIN + 1).astype(np.int32), (x / _GRAIN + 1).astype(np.int32)
        return np.clip(row, 1, rows - 2) * columns + np.clip(column, 1, columns - 2)

    def route(self, source: Rect, target: Rect, tip: float, from_token: bool) -> list[complex]:
        """A cubic curve's four points, and the point on the target. It ends `tip` short, for an arrowhead."""
        toward = DOWN if target.y >= source.bottom else UP
        leaving, entering = [toward, LEFT, RIGHT], [-toward, LEFT, RIGHT]
        if target.y < source.bottom and source.y < target.bottom:  # in one row, a curve may arch over or under it
            leaving, entering = [*leaving, DOWN], [*entering, UP]
        starts = _ports(source, target, [UP] if from_token else leaving)
        return self._best(starts, _ports(target, source, entering), tip, _SHAPE_COSTS)

    def gaze(self, token: Rect, box: Rect, tip: float) -> list[complex]:
        """Like `route`, as an arc that comes into the box's side and is as flat as it can be."""
        side = LEFT if token.centre[0] < box.x else DOWN
        return self._best(_ports(token, box, [UP]), _ports(box, token, [side]), tip, _SHAPE_COSTS / 10)

    def _best(self, starts: np.ndarray, ends: np.ndarray, tip: float, shape_costs: np.ndarray) -> list[complex]:
        for ports in (starts, ends):
            ports[2] += self._ports.flat[self._cells(ports[0].real, ports[0].imag)]
        (start, out, leave), (point, back, enter) = starts[:, :, None, None], ends[:, None, :, None]
        end = point + back * tip
        way = end - start
        ahead, behind = (way * out.conj()).real, (-way * back.conj()).real
        least = np.minimum(np.abs(way) / 3, 22) * _BULGES
        handles = start + out * np.maximum(ahead * _LEAVING, least), end + back * np.maximum(behind * _ARRIVING, least)
        controls = np.stack(np.broadcast_arrays(start, *handles, end), axis=-1).reshape(-1, 4)
        bends = (out == -back) & (np.abs((way * out.conj()).imag) > 1)  # like an S
        backward = np.where(ahead < 0, 45 - ahead / 2, 0) + np.where(behind < 0, 45 - behind / 2, 0)
        fixed = (leave + enter).real + backward + np.where(bends, 25, 0) + shape_costs
        cells = self._cells(
            np.ascontiguousarray(controls.real) @ _BEZIER, np.ascontiguousarray(controls.imag) @ _BEZIER
        )
        lengths = (np.abs(np.diff(controls)).sum(axis=1) + np.abs(controls[:, 3] - controls[:, 0])) / 2
        best = int((self._costs.ravel()[cells].mean(axis=1) * lengths + fixed.ravel()).argmin())
        curve, landing = controls[best], point.ravel()[best // len(_BULGES) % point.size]
        self._keep_clear(curve, landing)
        return [*curve.tolist(), complex(landing)]

    def _keep_clear(self, curve: np.ndarray, landing: complex) -> None:
        columns = self._costs.shape[1]
        around = (np.arange(-1, 2)[:, None] * columns + np.arange(-1, 2)).ravel()
        points = np.interp(np.linspace(0, 1, 120), _T, curve @ _BEZIER)
        self._costs.ravel()[self._cells(points.real, points.imag)[:, None] + around] += _ALONG_CURVE
        ends = np.array([curve[0], landing])
        self._ports.ravel()[self._cells(ends.real, ends.imag)[:, None] + around] += [[_SHARED_PORT / 3], [_SHARED_PORT]]
