import operator

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circuit_core.graph.circuit import Circuit, jaccard, top_edges
from circuit_core.graph.graph import Graph
from circuit_core.schema.errors import UserError

SMALL = Graph(2, 2, 8)


@pytest.mark.parametrize(
    ("graph", "edges"),
    [
        (Graph(12, 12, 768), 32491),
        (Graph(6, 8, 512, True), 3580),
        (Graph(30, 9, 576), 123211),
        (Graph(32, 32, 4096), 1592881),
    ],
)
def test_known_edge_counts(graph, edges):
    assert graph.n_edges == len(graph.edge_source) == edges


def test_names_round_trip():
    assert SMALL.edges_named(SMALL.edge_names).tolist() == list(range(SMALL.n_edges))
    assert {"a0.h1->m0", "m0->a1.h0<v>", "input->logits"} <= set(SMALL.edge_names)
    assert "a0.h1->m0" not in Graph(2, 2, 8, parallel=True).edge_names


@pytest.mark.parametrize("name", ["m1->m0", "a0.h0->a0.h1<q>", "a0.h0->a1.h0", "logits->m1", "a9.h9->logits", ""])
def test_names_that_are_not_edges(name):
    with pytest.raises(UserError, match="not an edge"):
        Circuit.from_edges(SMALL, [name])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 9999), size=st.floats(0, 1), parallel=st.booleans())
def test_top_edges_are_the_strongest_that_lie_on_a_path(seed, size, parallel):
    graph = Graph(3, 2, 8, parallel)
    scores = np.random.default_rng(seed).integers(-9, 9, graph.n_edges)
    strongest = np.argsort(-np.abs(scores), kind="stable")[: graph.edges_at(size)]
    ends = {name: name.split("<")[0].split("->") for name in graph.names_of(strongest)}
    paths = nx.DiGraph(list(map(tuple, ends.values())))
    paths.add_nodes_from(["input", "logits"])
    fed, heard = nx.descendants(paths, "input") | {"input"}, nx.ancestors(paths, "logits") | {"logits"}
    assert set(top_edges(graph, scores, size).edge_names) == {
        n for n, (a, b) in ends.items() if a in fed and b in heard
    }
    assert set(top_edges(graph, scores, size, connected=False).edge_names) == set(ends)


def test_overlap_and_switching_off():
    a = Circuit.from_edges(SMALL, ["input->m0", "m0->m1", "m0->logits", "m1->logits"])
    assert a.without(["m1", "input->m0"]).edge_names == ["m0->m1", "m0->logits"]
    assert jaccard(a, Circuit.from_edges(SMALL, ["input->m0", "input->m1"])) == 1 / 5


@pytest.mark.parametrize(
    ("scores", "size"), [(np.full(SMALL.n_edges, np.nan), 0.1), (np.ones(3), 0.1), (np.ones(SMALL.n_edges), 5)]
)
def test_bad_scores_and_sizes(scores, size):
    with pytest.raises(UserError):
        top_edges(SMALL, scores, size)


def test_circuits_compare_and_combine_as_sets_of_edge_names():
    graph, rng = Graph(2, 2, 8), np.random.default_rng(0)
    for _ in range(10):
        a, b = (Circuit(graph, rng.random(graph.n_edges) < 0.4) for _ in range(2))
        for operation in (operator.and_, operator.or_, operator.sub):
            assert set(operation(a, b).edge_names) == operation(set(a.edge_names), set(b.edge_names))
        assert a != b and len({a, b, Circuit.from_edges(graph, a.edge_names)}) == 2
    wider = Circuit(Graph(2, 2, 16), a.mask)
    assert a != wider and a != a.edge_names
    with pytest.raises(UserError, match="different models"):
        a & wider


def test_one_name_is_taken_where_several_are():
    graph = Graph(2, 2, 8)
    circuit = Circuit.from_edges(graph, ["a0.h1->m0", "a0.h1->logits", "m0->logits"])
    assert circuit.without("a0.h1") == Circuit.from_edges(graph, "m0->logits")
    assert circuit.without("m0 -> logits").node_names == ["a0.h1", "m0", "logits"]
    assert len(circuit.without("m0 -> logits")) == 2
