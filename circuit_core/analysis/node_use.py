"""How much of a circuit's score passes through each node, and where in the prompt."""

import numpy as np

from circuit_core.graph.circuit import Circuit

MOST_ROLES = 10
LEAST_ROLE_USE = 0.005


def node_importance(circuit: Circuit, scores: np.ndarray) -> np.ndarray:
    """[layer, head, then the MLP]: each node's share of the absolute score on the circuit's edges that leave nodes."""
    graph, edges = circuit.graph, circuit.edges
    leaving = np.bincount(graph.edge_source[edges], np.abs(scores[edges]), graph.n_sources)[1:]
    return (leaving / (leaving.sum() or 1)).reshape(graph.n_layers, graph.n_heads + 1)


def role_use(role_scores: np.ndarray) -> np.ndarray:
    """[cluster, role, source]: shares of each cluster's own absolute score, so that a larger gap does not win all."""
    use = np.abs(role_scores).astype(float)
    use[..., 0] = 0  # the input's edges sum to the whole gap
    return use / np.maximum(use.sum(axis=(1, 2), keepdims=True), 1e-30)


def role_differences(use_a: np.ndarray, use_b: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` nodes whose `role_use` differs most between two clusters, and the roles that the two use most."""
    nodes = 1 + np.argsort(-np.abs(use_a - use_b)[:, 1:].sum(axis=0), kind="stable")[:count]
    weight = (use_a + use_b).sum(axis=1)
    n_roles = np.clip(np.count_nonzero(weight > LEAST_ROLE_USE), 1, MOST_ROLES)
    return np.sort(nodes), np.sort(np.argsort(-weight, kind="stable")[:n_roles])
