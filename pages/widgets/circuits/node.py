"""The panel of one node: its strongest inputs and outputs, where it attends, and the user's note."""

import numpy as np
import streamlit as st

from circuit_core.figures.drawing.edge_choice import node_edges
from circuit_core.figures.node_charts import attention_figure, behaviour_words, node_edges_figure
from circuit_core.queries.circuits import NamedCircuit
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


def _attention(run: Run, cluster: int, head: str, size: int) -> None:
    if f"attention/{cluster}" not in run.array_names:
        text.plain("This run holds no attention patterns.", "muted")
        return
    label, row = view.label(run, cluster), int(run.array("attention_examples")[cluster])
    chart(attention_figure(run, head, cluster, size), "attention", alt=f"Attention of {head}")
    with st.container(key="typical-example"):
        view.link("example", text.literal(f"On {label}'s typical example"), ":material/match_word:", example=row)
    if "head_behaviour" in run.array_names:
        text.plain(behaviour_words(run, cluster, head), "muted")


def node_panel(run: Run, shown: NamedCircuit, other: NamedCircuit | None, node: str, width: int, height: int) -> None:
    """`width` and `height` are the pixels that it has on the first screen."""
    index = run.graph.node_names.index(node)
    holders = [one for one in (shown, other) if one and any(map(len, node_edges(one.circuit, one.scores, index)))]
    with st.container(key="node-panel", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", wrap=False):
            panels.heading(
                node, f"In the {'first' if holders[0] is shown else 'second'} circuit" if other and holders else ""
            )
            st.button("Close", icon=":material/close:", type="tertiary", on_click=view.update, kwargs={"node": None})
        if presenting():  # a slide does not scroll
            node_note_field(run, node)
        if holders:
            figure = node_edges_figure(holders[0], node, 5 if height < 700 else 8)
            chart(figure, "node-edges", on_click=select_node, alt=f"The strongest inputs and outputs of {node}")
        else:
            text.plain(f"It is not in {'either' if other else 'this'} circuit.", "muted")
        if "." in node:
            cluster = (holders or [shown])[0].cluster
            _attention(
                run,
                (view.cluster(run) or 0) if cluster is None else cluster,
                node,
                min(width, 480, round(0.6 * height)),
            )
        if not presenting():
            node_note_field(run, node)
        if holders and not presenting():
            _all_edges(holders[0], index)


def _all_edges(shown: NamedCircuit, node: int) -> None:
    with st.expander("All its edges, ranked", key="all-node-edges", on_change="rerun") as expander:
        if expander.open:
            edges = np.concatenate(node_edges(shown.circuit, shown.scores, node))
            st.dataframe(circuit_tables.edge_table(shown, edges)[["edge", "score"]], hide_index=True)
