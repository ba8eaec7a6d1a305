"""One example against the rest of its run."""

import numpy as np
import plotly.graph_objects as go

from circuit_core.figures import elements, style
from circuit_core.queries.examples import example_faithfulness
from circuit_core.queries.methods import REFINED, headline_sizes, size_of
from circuit_core.queries.quantities import percent, size_label
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


def circuit_bars(run: Run, row: int, size: float | None = None) -> go.Figure:
    """A held-out example's faithfulness under each circuit of the main method. `customdata` is the circuit."""
    if row not in run.held_out:
        raise UserError(f"Example {row} is not held out, so no circuit was measured on it.")
    column, names = int(np.flatnonzero(run.held_out == row)[0]), cluster_names(run)
    is_dcd, numbers = isinstance(run.results, DcdResults), list(range(len(names)))
    sizes = headline_sizes(run, size) if is_dcd else {run.main_method: size_of(run, size)}
    values = example_faithfulness(run, size=size)[:, column]
    colours = [style.cluster_colour(number) for number in numbers]
    bars = {"type": "bar", "orientation": "h", "x": values, "y": numbers, "customdata": numbers, "showlegend": False}
    traces = [bars | {"marker": {"color": colours, "line": {"width": 0}}, "hovertemplate": "%{x:.0%}<extra></extra>"}]
    # The numbers stand in a column of their own, clear of the bars and the diamonds.
    number = {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 6, "showarrow": False}
    if REFINED in sizes:
        refined = example_faithfulness(run, REFINED, sizes[REFINED])[:, column]
        name = f"refined, at {size_label(sizes[REFINED])}"
        marker = {"symbol": "diamond", "size": 11, "color": style.NEUTRAL, "line": {"width": 1, "color": "white"}}
        dots = {"x": refined, "y": numbers, "customdata": numbers, "mode": "markers", "marker": marker, "name": name}
        traces.append(dots | {"hovertemplate": f"%{{x:.0%}} {name}<extra></extra>"})
    title = f"Faithfulness at {size_label(sizes[run.main_method])} of edges"
    return style.new_figure(
        traces,
        xaxis={"title": {"text": title}, "tickformat": ".0%", "fixedrange": True},
        yaxis=elements.circuit_axis(names),
        shapes=[elements.FULL_MODEL_LINE | {"xref": "x", "yref": "paper", "x0": 1, "y0": 0}],
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        showlegend=len(traces) > 1,
        annotations=[number | {"y": y, "text": f"<b>{percent(value)}</b>"} for y, value in enumerate(values)],
        margin={"r": 70},
        bargap=0.3,
        height=130 + 34 * len(names),
    )
