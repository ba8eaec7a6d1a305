"""The panel of one node: its strongest inputs and outputs, where it attends, and the user's note."""

from typing import Any

import numpy as np
import streamlit as st

from circuit_core.figures.drawing.edge_choice import node_edges
from circuit_core.figures.node_charts import attention_figure, behaviour_words, node_edges_figure
from circuit_core.queries.circuits import NamedCircuit
from circuit_core.queries.mechanisms import mechanisms_of
from circuit_core.queries.methods import numbered_as_mechanisms
from circuit_core.reports import circuit_tables
from circuit_core.store.run import Run
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.page import presenting
from pages.widgets.shell.writing import node_note_field


def select_node(point: Point) -> None:
    """A click on a node, or on an edge for its source. A second click lets go."""
    name = point["customdata"][0].partition("->")[0]
    view.update(node=None if name == view.get("node") else name)


def full_attention(run: Run, cluster: int, head: str, size: int) -> None:
    if f"attention/{cluster}" not in run.array_names:
        text.plain("This run holds no attention patterns.", "muted")
        return
    label, row = view.label(run, cluster), int(run.array("attention_examples")[cluster])
    chart(attention_figure(run, head, cluster, size), "attention", alt=f"Attention of {head}")
    with st.container(key="typical-example"):
        view.link("example", text.literal(f"On {label}'s typical example"), ":material/match_word:", example=row)
    if "head_behaviour" in run.array_names:
        text.plain(behaviour_words(run, cluster, head), "muted")


def _side(shown: NamedCircuit, other: NamedCircuit | None, node: int) -> NamedCircuit:
    """Of two circuits: the one that is drawn alone, the one that was clicked, or else one that has the node."""
    if other is None:
        return shown
    if view.get("show") in ("first", "second"):
        return shown if view.get("show") == "first" else other
    usual = 2 if node in other.circuit.nodes and node not in shown.circuit.nodes else 1
    looks: dict[str, Any] = {"format_func": {1: "First", 2: "Second"}.get, "label_visibility": "collapsed"}
    return shown if view.control(st.segmented_control, "Circuit", "side", [1, 2], usual, **looks) == 1 else other


def node_panel(run: Run, shown: NamedCircuit, other: NamedCircuit | None, node: str, width: int, height: int) -> None:
    """`width` and `height` are the pixels that it has on the first screen."""
    index = run.graph.node_names.index(node)
    with st.container(key="node-panel", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", wrap=False):
            panels.heading(node)
            side = _side(shown, other, index)
            st.button("Close", icon=":material/close:", type="tertiary", on_click=view.update, kwargs={"node": None})
        if other:
            text.plain(f"In {side.name}", "muted")
        held = index in side.circuit.nodes
        if presenting():  # a slide does not scroll
            node_note_field(run, node)
        if held:
            figure = node_edges_figure(side, node, 5 if height < 700 else 8)
            chart(figure, "node-edges", on_click=select_node, alt=f"The strongest inputs and outputs of {node}")
        else:
            text.plain("It is not in this circuit.", "muted")
        if "." in node:
            cluster = (view.cluster(run) or 0) if side.cluster is None else side.cluster
            if numbered_as_mechanisms(side.method or ""):
                cluster = mechanisms_of(run)[side.number].clusters[0]
            full_attention(run, cluster, node, min(width, 480, round(0.6 * height)))
        if not presenting():
            node_note_field(run, node)
        if held and not presenting():
            _all_edges(side, index)


def _all_edges(shown: NamedCircuit, node: int) -> None:
    with st.expander("All its edges, ranked", key="all-node-edges", on_change="rerun") as expander:
        if expander.open:
            edges = np.concatenate(node_edges(shown.circuit, shown.scores, node))
            st.dataframe(circuit_tables.edge_table(shown, edges)[["edge", "score"]], hide_index=True)
