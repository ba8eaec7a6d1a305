"""The slider between a diagram's sizes. Its URL parameter is `drawn`, in edges."""

import streamlit as st

from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.quantities import counted, percent
from circuit_core.store.diagrams import sizes_by_edges
from pages.widgets.shell import view


def pick_diagram_size(shown: DiagramView, width: int = 230) -> int:
    """A place in the diagram's sizes; by default that of `shown`."""
    result = shown.group.diagram.result
    places = sizes_by_edges(result)

    def name(edges: int) -> str:
        kept = result.sizes[places[edges]].faithfulness
        return counted(edges, "edge") + ("" if kept is None else f", {percent(kept)}")

    looks = {"format_func": name, "width": width}
    return places[view.control(st.select_slider, "Size", "drawn", list(places), shown.measured.edges, **looks)]
