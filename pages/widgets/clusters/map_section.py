"""The Clusters page's map, the panel beside it and the table below it.

A preview's clusters are not the run's, so its selection is the parameter `group`, which stays on this page.
"""

import numpy as np
import streamlit as st

from circuit_core.figures.cluster_map import cluster_map
from circuit_core.queries.examples import search_examples
from circuit_core.queries.partitions import Partition
from circuit_core.queries.quantities import counted
from circuit_core.queries.results import results_of
from circuit_core.schema.results import DcdResults
from circuit_core.store.run import Run
from pages.widgets.clusters.panel import cluster_panel, quote, selection_panel
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.examples import examples_table
from pages.widgets.shell.page import presenting


def select(cluster: int, preview: bool, **changes: object) -> None:
    """A callback: shows one cluster on the map."""
    selected = {"group": cluster + 1} if preview else {"cluster": f"C{cluster + 1}"}
    view.update(**selected | {"example": None, "rows": None, "search": None, "section": None} | changes)


def _picked(run: Run) -> tuple[np.ndarray, str] | None:
    """The rows that a search or a lasso picked, and what to call them."""
    if words := view.get("search"):
        return search_examples(run, words), f"with “{words}”"
    return (rows, "in the lasso") if len(rows := view.picked_rows(run)) else None


def _members(run: Run, partition: Partition, cluster: int, preview: bool) -> np.ndarray:
    """Typical examples first and borderline ones last."""
    rows = np.flatnonzero(partition.labels == cluster)
    if preview:
        return rows
    described = results_of(run, DcdResults).clusters[cluster]
    rest = rows[~np.isin(rows, described.typical + described.borderline)]
    return np.array([*described.typical, *rest, *described.borderline[::-1]])


def map_section(run: Run, partition: Partition, colour: str, preview: bool) -> None:
    chosen = view.number("group", 1, len(partition.names), 0) - 1 if preview else view.cluster(run)
    cluster, picked, example = max(chosen or 0, 0), _picked(run), view.example(run)
    rows = picked[0] if picked else _members(run, partition, cluster, preview)
    title = counted(len(rows), "example") + (f" {picked[1]}" if picked else f" in C{cluster + 1}")

    def clicked(point: Point) -> None:
        select(partition.labels[point["customdata"]], preview, example=point["customdata"])

    def lassoed(points: list[Point]) -> None:
        view.update(rows=view.pack_rows([point["customdata"] for point in points]), search=None, example=None)

    left, right = st.columns([5, 3], gap="medium")
    with left:
        lit = rows if picked or (chosen == cluster and colour == "cluster") else None
        lasso = view.get("tool") == "lasso"
        figure = cluster_map(
            run, colour, partition=partition, lit=lit, example=None if picked else example, lasso=lasso
        )
        on_lasso = lassoed if lasso else None
        chart(figure, "map", on_click=clicked, on_lasso=on_lasso, fill=True, steady=True, alt="A map of the examples")
    with right, st.container(key="map-panel"):
        if example is not None and not picked:
            quote(run, example)
            view.link("example", f"Open example {example} (C{partition.labels[example] + 1})", ":material/text_fields:")
        if picked:
            panels.heading(title)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button("Clear", icon=":material/close:", on_click=view.update, kwargs={"rows": None, "search": None})
                if len(rows):
                    packed = view.pack_rows(rows.tolist())
                    view.link("live", "Find their circuit", ":material/bolt:", section="lasso", rows=packed)
        elif preview:
            text.cluster_heading(cluster, partition.names[cluster])
        if picked or preview:
            selection_panel(run, rows, partition.labels)
        else:
            cluster_panel(run, cluster)
    if len(rows) and not presenting():
        order = "" if picked or preview else "Typical ones come first and borderline ones last. "
        panels.heading(title, f"{order}Click a row to open it.")
        examples_table(run, rows, "members", partition.labels if preview else None)
