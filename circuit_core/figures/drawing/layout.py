"""Where a circuit's nodes and edges go: left to right by layer, in pixels, with few crossings.

Nodes are boxes on a grid of rows. Two whose columns are closer than a box is wide never share a row, so labels
cannot overlap however many layers there are; the picture grows taller instead.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from circuit_core.graph.graph import Graph

CLEARANCE = 1.28  # the least distance between two nodes in a row, in box widths
_MOVES = 900  # of one node to another row: enough to settle a few dozen nodes within a click's time
_SLOPE_COST, _HIDDEN_COST, _OFF_CENTRE_COST = 0.12, 1.2, 0.02  # beside 1 for a crossing of two strong edges
_BOWS = np.array([0, 0.25, -0.25, 0.5, -0.5, 0.8, -0.8, 1.15, -1.15, 1.5, -1.5, 2, -2])  # in rows
_PORTS = {"q": -1, "k": 0, "v": 1, "": 0}
_ALONG = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Frame:
    """The room for a picture and the size of a node's box, in pixels."""

    width: float
    height: float
    box_width: float
    box_height: float


@dataclass(frozen=True, eq=False)
class Layout:
    """`x` and `y` are the centres of `nodes`, from the top left. `curves` is [edge, point, (x, y)]."""

    nodes: np.ndarray
    x: np.ndarray
    y: np.ndarray
    curves: np.ndarray
    height: float


def node_stages(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """[node]: -1 for the input, `2 * layer` for a head, one more for an MLP, and `2 * n_layers` for the logits."""
    layer, index = np.divmod(nodes - 1, graph.n_heads + 1)
    return 2 * layer + (index == graph.n_heads)


def _columns(
    stages: np.ndarray, source: np.ndarray, target: np.ndarray, weight: np.ndarray, frame: Frame
) -> np.ndarray:
    """[node]: x. Empty stages take no room, and a gap is wider where many short, strong edges cross it."""
    column = np.unique(stages, return_inverse=True)[1]
    start, end, gaps = column[source], column[target], np.arange(column.max())[:, None]
    demand = ((start <= gaps) & (gaps < end)) @ (weight / (end - start) ** 1.3)
    ends = np.concatenate([[0], np.cumsum((demand + 0.1) ** 0.75)])
    return frame.box_width / 2 + (frame.width - frame.box_width) * ends[column] / ends[-1]


def _ease(along: np.ndarray) -> np.ndarray:
    along = np.clip(along, 0, 1)
    return along * along * (3 - 2 * along)


class _Rows:
    """Anneals each node's row, against crossings, steep edges and edges that run behind a node."""

    def __init__(self, x: np.ndarray, source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> None:
        self.source, self.target, self.weight = source, target, weight
        start, end = x[source, None], x[target, None]
        # How far an edge has climbed: at each node's column, and at both ends of the span it shares with another.
        self.at_node = _ease((x - start) / (end - start))
        # A node near an edge's end is the worst to pass, since the edge cannot bow around it there.
        self.passes = ((start < x) & (x < end)) * weight[:, None] * (0.6 + 2 * (2 * self.at_node - 1) ** 2)
        first, last = np.maximum(start, start.T), np.minimum(end, end.T)
        self.at_ends = _ease((np.stack([first, last]) - start) / (end - start))
        self.crossing = (first < last) * np.outer(weight, weight)
        self.touching = [np.flatnonzero((source == node) | (target == node)) for node in range(len(x))]

    def costs(self, rows: np.ndarray, node: int, options: np.ndarray) -> np.ndarray:
        """[option]: the cost of putting the node in that row."""
        own = self.touching[node]
        trial = np.tile(rows, (len(options), 1))
        trial[:, node] = options
        start = trial[:, self.source]
        rise = trial[:, self.target] - start
        own_start, own_rise = start[:, own, None], rise[:, own, None]
        first, last = (
            own_start + own_rise * at[own] - start[:, None] - rise[:, None] * at.T[own] for at in self.at_ends
        )
        crossings = ((first * last < -1e-9) * self.crossing[own]).sum(axis=(1, 2))
        behind_others = np.abs(own_start + own_rise * self.at_node[own] - trial[:, None]) < 0.5
        behind_it = np.abs(start + rise * self.at_node[:, node] - options[:, None]) < 0.5
        hidden = (behind_others * self.passes[own]).sum(axis=(1, 2)) + behind_it @ self.passes[:, node]
        return crossings + _HIDDEN_COST * hidden + _SLOPE_COST * np.abs(rise[:, own]) @ self.weight[own]

    def settle(self, near: np.ndarray, n_rows: int) -> np.ndarray:
        """[node]: its row. Nodes that are `near` each other get different ones; the first and last stay central."""
        off_centre = np.abs(np.arange(n_rows) - (n_rows - 1) // 2)
        options, last = np.arange(n_rows), len(near) - 1
        rows, random = np.full(len(near), float(off_centre.argmin())), np.random.default_rng(0)

        def sweep(heat: float, crowding: float) -> None:
            for node in range(1, last):
                # Nodes may share a row for a while, to get past each other. The last sweep keeps out of settled rows.
                dislike = np.where((np.arange(len(near)) % last < node) & (heat == 0), 1e9, crowding) * near[node]
                cost = self.costs(rows, node, options) + np.bincount(rows.astype(int), dislike, n_rows)
                rows[node] = np.argmin(cost + _OFF_CENTRE_COST * off_centre - heat * random.gumbel(size=n_rows))

        sweeps = max(3, min(32, _MOVES * 40 // max(40, len(self.source)) // len(near)))
        for heat, crowding in zip(np.geomspace(0.25, 0.01, sweeps), np.geomspace(0.3, 8, sweeps), strict=True):
            sweep(heat, crowding)
        sweep(0, 1e3)
        return rows


def _curves(
    x: np.ndarray, y: np.ndarray, ends: np.ndarray, ports: np.ndarray, frame: Frame, height: float, pitch: float
) -> np.ndarray:
    """S-curves between boxes, each bowed as little as clears the boxes on its way."""
    curves = np.empty((len(ports), len(_ALONG) + 2, 2))
    bows = pitch * _BOWS[:, None]
    for edge, (source, target) in enumerate(ends):
        inset = min(frame.box_width / 2, (x[target] - x[source]) / 5)
        start, end = x[source] + inset, x[target] - inset
        arrival = y[target] + ports[edge] * frame.box_height * 0.27
        along = np.linspace(0, 1, 4 + int((end - start) / 12))
        heights = y[source] + (arrival - y[source]) * _ease(along) + bows * np.sin(np.pi * along) ** 1.5
        over = np.abs(start + (end - start) * along[:, None] - x) < frame.box_width / 2 + 3
        over[:, [source, target]] = False
        points, boxes = np.nonzero(over)
        hits = (np.abs(heights[:, points] - y[boxes]) < frame.box_height / 2 + 3).sum(axis=1)
        outside = (np.abs(heights - height / 2) > height / 2 - 2).any(axis=1)
        bow = bows[np.argmin(hits + 1000 * outside + np.abs(_BOWS) * 150 / (end - start))]
        # A short, steep edge keeps q, k and v apart by a sideways shift.
        sideways = ports[edge] * np.sign(y[source] - y[target]) * 4 * np.sin(np.pi * _ALONG)
        curves[edge, 1:-1, 0] = start + (end - start) * _ALONG + sideways
        curves[edge, 1:-1, 1] = y[source] + (arrival - y[source]) * _ease(_ALONG) + bow * np.sin(np.pi * _ALONG) ** 1.5
        curves[edge, 0], curves[edge, -1] = (x[source], y[source]), (x[target], arrival)
    return curves


@lru_cache(maxsize=128)
def lay_out(graph: Graph, edges: tuple[int, ...], strength: tuple[float, ...], frame: Frame) -> Layout:
    """Places at least one edge. `strength` runs from 0 to 1: strong edges are kept clear first."""
    chosen = np.array(edges)
    nodes, ends = np.unique([graph.edge_source[chosen], graph.edge_target[chosen]], return_inverse=True)
    source, target = ends.reshape(2, -1)
    weight = 0.3 + 0.9 * np.array(strength)
    x = _columns(node_stages(graph, nodes), source, target, weight, frame)
    near = (np.abs(x[:, None] - x) < frame.box_width * CLEARANCE) & ~np.eye(len(x), dtype=bool)
    # The last sweep hands out rows from left to right, so this many always leave one free.
    needed = int(np.tril(near).sum(axis=1).max()) + 2
    n_rows = max(needed, int(frame.height / (frame.box_height * 1.35)))
    rows = _Rows(x, source, target, weight).settle(near, n_rows)
    rows -= rows.min()
    pitch = float(np.clip(frame.height / (rows.max() + 1), frame.box_height * 1.15, frame.box_height * 3))
    height = max(frame.height, pitch * (rows.max() + 1))
    y = height / 2 + pitch * (rows - rows.max() / 2)
    ports = np.array([_PORTS[kind] for kind in graph.destination_input[graph.edge_destination[chosen]]])
    return Layout(nodes, x, y, _curves(x, y, np.stack([source, target], 1), ports, frame, height, pitch), height)
