"""The circuit of the points in a lasso. They are the shared parameter `rows`, so one drawn on Clusters arrives here."""

import shlex
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

from circuit_core.figures.circuit_drawing import Look
from circuit_core.figures.circuit_source import picture, stored
from circuit_core.figures.cluster_map import cluster_map
from circuit_core.graph.circuit import jaccard
from circuit_core.queries.circuit_files import circuit_file
from circuit_core.queries.circuits import NamedCircuit
from circuit_core.queries.quantities import decimal, percent
from circuit_core.queries.variants import variant_labels
from circuit_core.reports import withheld
from circuit_core.store.run import Run
from pages.widgets.live.work import UNASKED_SECONDS, agreed_or_stop, live_or_stop, remembered
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.exports import download
from pages.widgets.shell.page import controls, presenting, size_slider
from pages.widgets.shell.window import window_size

if TYPE_CHECKING:
    from circuit_core.studies.selection import Selection, SelectionCircuit

_TALL_WINDOW = 1000  # pixels, from which the circuit fits beside the map


def _lassoed(points: list[Point]) -> None:
    view.update(rows=view.pack_rows([point["customdata"] for point in points]) if points else None)


def _find(run: Run, rows: np.ndarray, size: float) -> "tuple[Selection, SelectionCircuit]":
    live = live_or_stop(run, "find their circuit")
    from circuit_core.studies.selection import Selection, circuit_of

    selection = Selection.of(run, rows)
    unscored, seconds = len(live.unscored(selection.found_on)), selection.seconds(live)
    if unscored:
        reason = f"{unscored:,} of these examples have no scores in the cache, so the model must score them first."
        advice = f"To have every score ready ahead of time, run: dcd prepare {shlex.quote(run.name)}"
        agreed_or_stop(run, view.get("rows"), f"{reason} {advice}", seconds)
    elif seconds > UNASKED_SECONDS:
        reason = f"The model must run the circuit on {len(selection.inside) + len(selection.outside):,} examples."
        agreed_or_stop(run, view.get("rows"), reason, seconds)
    inputs = view.get("rows"), size
    return selection, remembered(run, "Measuring their circuit", inputs, lambda: circuit_of(live, selection, size))


def _measures(run: Run, selection: "Selection", found: "SelectionCircuit", size: float) -> None:
    inside, outside = found.inside, found.outside
    whose = "held out in the lasso" if selection.is_held_out else "that found it"
    measured = {f"on the {inside.examples:,} {whose}": inside}
    if outside:
        measured[f"on {outside.examples:,} held out elsewhere"] = outside
    tiles = [
        (where.capitalize(), percent(one.faithfulness, one.interval))
        for where, one in measured.items()
        if not one.withheld
    ]
    origin = f"Their circuit has {len(found.circuit):,} edges, from the scores of {len(selection.found_on):,} of them."
    text.plain(f"{origin} Its faithfulness:" if tiles else origin)
    panels.stats(*tiles)
    for sentence in withheld.sentences((where, one.withheld) for where, one in measured.items()):
        text.plain(sentence, "muted")
    if not selection.is_held_out and not inside.withheld:
        text.plain("That flatters it. A lasso with both training and held-out examples gives a fair test.", "muted")
    numbers = range(len(run.methods[run.main_method].circuits))
    overlaps = [jaccard(found.circuit, stored(run, number, size=size).circuit) for number in numbers]
    distances = [("Error", decimal(inside.error), "in the lasso"), ("KL", decimal(inside.kl, None, 3), "in the lasso")]
    panels.stats(
        *([] if inside.withheld else distances),
        ("Closest circuit", view.label(run, int(np.argmax(overlaps))), f"Jaccard {decimal(max(overlaps))}"),
    )


def lasso_section(run: Run) -> None:
    rows = view.picked_rows(run)
    left, right = st.columns([5, 4], gap="medium")
    with left:
        figure = cluster_map(run, lit=rows if len(rows) else None, lasso=True)
        chart(figure, "lasso-map", on_lasso=_lassoed, fill=True, steady=True, alt="A map of the examples")
    with right, st.container(key="lasso-panel"):
        if not len(rows):
            panels.heading("Nothing is in the lasso", "Hold the mouse button down, and draw around some points.")
            return
        panels.heading(f"{len(rows):,} example{'s' * (len(rows) != 1)} in the lasso")
        counts = pd.Series(variant_labels(run)[rows]).value_counts()
        panels.chips("By variant", ((str(name), f"{count:,}") for name, count in counts.items()))
        with controls():
            size = size_slider(run)
        selection, found = _find(run, rows, size)
        _measures(run, selection, found, size)
        shown = NamedCircuit(f"{len(rows):,} examples in a lasso", found.circuit, found.scores, size=size)
        with st.container(horizontal=True):
            download("EAP-IG JSON", "lasso.json", lambda: circuit_file(run, shown, "json"))
            download("GraphML", "lasso.graphml", lambda: circuit_file(run, shown, "graphml"))
    width, height = window_size()
    if height >= _TALL_WINDOW and not presenting():
        place, look = right, Look(edges=25, width=round(0.43 * width), height=height - 620)
    else:
        place, look = st.container(), Look(width=width, height=max(420, height - 400))
    with place:
        chart(picture(run, shown, look=look), "lasso-circuit", alt="The circuit of the examples in the lasso")
