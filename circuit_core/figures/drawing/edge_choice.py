"""Which few dozen of a circuit's edges to draw."""

from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np

from circuit_core.graph.circuit import Circuit, by_strength

# Edges are tried in order of strength, and one is passed over only when its path does not fit.
_TRIED_PER_DRAWN = 4


def node_edges(circuit: Circuit, scores: np.ndarray, node: int) -> tuple[np.ndarray, np.ndarray]:
    """The circuit's edges into a node and out of it, each strongest first."""
    graph, edges = circuit.graph, circuit.edges
    inputs, outputs = edges[graph.edge_target[edges] == node], edges[graph.edge_source[edges] == node]
    return by_strength(scores, inputs, len(inputs)), by_strength(scores, outputs, len(outputs))


class _Paths:
    """Whole paths from input to logits through one circuit, grown an edge at a time."""

    def __init__(self, circuit: Circuit, scores: np.ndarray) -> None:
        self.graph, connected = circuit.graph, circuit.connected()
        self.edges = (connected if len(connected) else circuit).edges
        self.best_input = self._strongest_at(self.graph.edge_target[self.edges], np.abs(scores[self.edges]))
        self.best_output = self._strongest_at(self.graph.edge_source[self.edges], np.abs(scores[self.edges]))
        self.joined: set[int] = set()

    def _strongest_at(self, nodes: np.ndarray, strength: np.ndarray) -> dict[int, int]:
        peak = np.zeros(self.graph.n_sources + 1, dtype=strength.dtype)
        np.maximum.at(peak, nodes, strength)
        best = strength == peak[nodes]
        return dict(zip(nodes[best].tolist(), self.edges[best].tolist(), strict=True))

    def through(self, edge: int) -> list[int]:
        """The edge, and the strongest edges that lead from its ends to nodes that are already joined."""
        path = [edge]
        for end, best in ((self.graph.edge_source, self.best_input), (self.graph.edge_target, self.best_output)):
            node = int(end[edge])
            while node not in self.joined and node in best:
                path.append(best[node])
                node = int(end[best[node]])
        return path

    def add(self, path: list[int]) -> None:
        self.joined.update(self.graph.edge_source[path].tolist(), self.graph.edge_target[path].tolist())

    def to_node(self, node: int) -> list[int]:
        """A path that brings a node into the picture, if the circuit has it."""
        edge = self.best_output.get(node, self.best_input.get(node))
        return [] if edge is None else self.through(edge)


def _fill(candidates: Iterable[tuple[int, _Paths]], count: int) -> set[int]:
    drawn: set[int] = set()
    for edge, paths in candidates:
        path = paths.through(edge)
        if not drawn or len(drawn.union(path)) <= count:
            drawn.update(path)
            paths.add(path)
    return drawn


def _with_node(drawn: set[int], node: int | None, *circuits: _Paths) -> np.ndarray:
    if node is not None and not any(node in paths.joined for paths in circuits):
        drawn = drawn.union(*(paths.to_node(node) for paths in circuits))
    return np.array(sorted(drawn), dtype=np.int64)


def strongest_connected(circuit: Circuit, scores: np.ndarray, count: int, node: int | None = None) -> np.ndarray:
    """Up to `count` strong edges of the circuit, each on a drawn path from input to logits.

    The first path is drawn whole however long it is, and so is one through `node`.
    """
    paths = _Paths(circuit, scores)
    tried = by_strength(scores, paths.edges, _TRIED_PER_DRAWN * count).tolist()
    return _with_node(_fill(((edge, paths) for edge in tried), count), node, paths)


def strongest_compared(
    a: Circuit, scores_a: np.ndarray, b: Circuit, scores_b: np.ndarray, count: int, node: int | None = None
) -> np.ndarray:
    """Like `strongest_connected`, taking turns between each circuit's shared edges and its own.

    Strength alone would show only shared edges, since two circuits tend to agree on their strongest.
    """
    both = _Paths(a, scores_a), _Paths(b, scores_b)
    queues = [
        [(edge, paths) for edge in by_strength(scores, paths.edges[other.mask[paths.edges] == shared], count).tolist()]
        for shared in (True, False)
        for paths, scores, other in zip(both, (scores_a, scores_b), (b, a), strict=True)
    ]
    return _with_node(_fill(filter(None, chain.from_iterable(zip_longest(*queues))), count), node, *both)
