"""The picture of a circuit: what is drawn, what it says, and where the nodes are."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from benchmarks.synthetic_run import GPT2, LLAMA_8B, made_up_scores
from circuit_core.figures import style
from circuit_core.figures.circuit_drawing import Kind, Look
from circuit_core.figures.circuit_graph import circuit_figure, comparison_figure
from circuit_core.figures.drawing.layout import Frame, lay_out
from circuit_core.graph.circuit import Circuit, top_edges
from circuit_core.graph.graph import Graph
from circuit_core.schema.errors import UserError


def made_up(graph, seed):
    scores = made_up_scores(graph, np.random.default_rng(seed))
    return scores, top_edges(graph, scores, 0.05)


def by_name(graph, scores):
    values = np.zeros(graph.n_edges)
    values[graph.edges_named(scores)] = list(scores.values())
    return values, Circuit.from_edges(graph, scores)


def places(figure, name):
    (trace,) = figure.select_traces({"name": name})
    return {data[0]: (x, y) for data, x, y in zip(trace.customdata, trace.x, trace.y, strict=True)}


def lines(figure, filled):
    """Each drawn shape with its trace: the boxes, or the edges."""
    for trace in figure.data:
        if trace.mode == "lines" and bool(trace.fill) == filled:
            points = np.stack([trace.x, trace.y], axis=1)
            for shape in np.split(points, np.flatnonzero(np.isnan(trace.x)) + 1)[:-1]:
                yield trace, shape[:-1]


def line_of(figure, edge):
    middle = places(figure, "edges")[edge]
    return next(trace.line for trace, shape in lines(figure, False) if np.allclose(shape[len(shape) // 2], middle))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("graph", [GPT2, LLAMA_8B, Graph(6, 8, 512, parallel=True)])
def test_drawn_edges_connect_and_boxes_never_touch(graph, seed):
    scores, circuit = made_up(graph, seed)
    tags = dict.fromkeys(graph.node_names[1::3], Kind("a kind", style.POSITIVE, "kind"))
    look = [Look(), Look(edges=200, width=1600, height=820), Look(edges=90, tags=tags, share=0.69)][seed]
    figure = circuit_figure(graph, scores, circuit, look)
    edges, nodes = places(figure, "edges"), places(figure, "nodes")
    assert 0.9 * min(look.edges, len(circuit)) <= len(edges) <= look.edges
    assert circuit.mask[graph.edges_named(edges)].all()
    assert graph.names_of([np.argmax(np.abs(scores) * circuit.mask)])[0] in edges
    assert f"{len(circuit):,} edges drawn" in figure.layout.title.text
    assert f" {len(edges):,} " in figure.layout.title.text.replace(">", " ")

    network = nx.DiGraph(name.split("<")[0].split("->") for name in edges)
    assert nx.descendants(network, "input") | {"input"} == nx.ancestors(network, "logits") | {"logits"} == set(nodes)
    assert all(nodes[source][0] < nodes[target][0] for source, target in network.edges)

    boxes = [(shape.min(axis=0), shape.max(axis=0)) for _, shape in lines(figure, True)]
    assert len(boxes) == len(nodes)
    assert all(((a[1] < b[0]) | (b[1] < a[0])).any() for a, b in combinations(boxes, 2))
    (left, right), (bottom, top) = figure.layout.xaxis.range, figure.layout.yaxis.range
    assert all((low >= (left, top)).all() and (high <= (right, bottom)).all() for low, high in boxes)


def test_width_is_strength_colour_is_sign_and_dashes_tell_the_input():
    names = {"input->a0.h1<q>": 0.1, "input->a0.h1<k>": 0.1, "input->a0.h1<v>": 0.1, "a0.h1->logits": -4}
    figure = circuit_figure(GPT2, *by_name(GPT2, names))
    q, k, v, out = (line_of(figure, name) for name in names)
    assert len({q.dash, k.dash, v.dash}) == 3
    assert out.width > 3 * v.width
    assert (v.color, out.color) == (style.translucent(style.POSITIVE, 0.86), style.translucent(style.NEGATIVE, 0.86))
    assert "All 4 edges" in figure.layout.title.text


def test_paths_that_need_not_cross_do_not():
    pairs = [(0, 3), (1, 0), (2, 2), (3, 1)]
    names = [name for a, b in pairs for name in (f"input->a1.h{a}<v>", f"a1.h{a}->a5.h{b}<v>", f"a5.h{b}->logits")]
    layout = lay_out(GPT2, tuple(GPT2.edges_named(names)), (1.0,) * len(names), Frame(900, 400, 52, 27))
    y = {GPT2.node_names[node]: y for node, y in zip(layout.nodes, layout.y, strict=True)}
    assert sorted(pairs, key=lambda pair: y[f"a1.h{pair[0]}"]) == sorted(pairs, key=lambda pair: y[f"a5.h{pair[1]}"])


def test_a_click_moves_no_node_and_a_search_brings_one_in():
    scores, circuit = made_up(GPT2, 0)
    before = places(circuit_figure(GPT2, scores, circuit), "nodes")
    assert places(circuit_figure(GPT2, scores, circuit, Look(node=list(before)[3], share=0.69)), "nodes") == before
    absent = next(name for node in circuit.nodes if (name := GPT2.node_names[node]) not in before)
    assert absent in places(circuit_figure(GPT2, scores, circuit, Look(node=absent)), "nodes")
    with pytest.raises(UserError, match="not a node"):
        circuit_figure(GPT2, scores, circuit, Look(node="a99.h0"))


def test_a_comparison_shows_shared_and_own_edges_and_keeps_places():
    first, a = made_up(GPT2, 0)
    second = first * np.random.default_rng(1).lognormal(0, 0.5, GPT2.n_edges)  # they agree on the strongest edges
    b = top_edges(GPT2, second, 0.05)
    arguments = GPT2, (first, second), (a, b), ("A", "B"), ("#111111", "#222222")
    both = comparison_figure(*arguments)
    colours = {(True, True): style.NEUTRAL, (True, False): "#111111", (False, True): "#222222"}
    held = {name: (a.mask[edge], b.mask[edge]) for name in places(both, "edges") for edge in GPT2.edges_named([name])}
    assert set(held.values()) == set(colours)
    assert all(line_of(both, name).color == style.translucent(colours[kind], 0.86) for name, kind in held.items())
    assert f"{np.count_nonzero(a.mask & b.mask):,} shared" in both.layout.title.text
    for side in (0, 1):
        one = comparison_figure(*arguments, only=side)
        assert places(one, "nodes") == places(both, "nodes")
        assert set(places(one, "edges")) == {name for name, kind in held.items() if kind[side]}


def test_empty_unconnected_and_unscored_circuits():
    scores, loose = by_name(GPT2, {"m0->m1": 0.0, "a3.h0->m4": 0.0})
    empty = replace(loose, mask=np.zeros_like(loose.mask))
    assert "empty" in circuit_figure(GPT2, scores, empty).layout.title.text
    assert set(places(circuit_figure(GPT2, scores, loose), "edges")) == set(loose.edge_names)
    for only in (None, 0, 1):
        assert len(places(comparison_figure(GPT2, (scores, scores), (empty, loose), only=only), "nodes")) == 4


def test_notes_stay_text():
    figure = circuit_figure(GPT2, *by_name(GPT2, {"input->logits": 1}), Look(notes={"input": "<b>$x$"}))
    assert "&lt;b&gt;&#36;x&#36;" in next(figure.select_traces({"name": "nodes"})).hovertext[0]
