"""One example against the rest of its run."""

import numpy as np
import plotly.graph_objects as go

from circuit_core.analysis.projection import neighbours
from circuit_core.figures import elements, style
from circuit_core.queries import run_facts
from circuit_core.queries.quantities import percent, size_label
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


def nearest_examples(run: Run, row: int) -> np.ndarray:
    """All other rows, closest first: in the clustered features, or without those by the top edges that they share."""
    if isinstance(run.results, DcdResults):
        return neighbours(run.array("features/pca"), row, len(run.examples))
    top = run.array("top_edges")
    shared = np.isin(top, top[row][top[row] >= 0]).sum(axis=1)
    order = np.lexsort((run_facts.variants(run) != run_facts.variants(run)[row], -shared))  # some were never attributed
    return order[order != row]


def showcase(run: Run, circuit: int = 0) -> int:
    """The example to open on: in a DCD run, the cluster's correct held-out example of median faithfulness."""
    if not isinstance(run.results, DcdResults):
        own = np.flatnonzero(run.examples["dataset"] == run.methods[run.main_method].circuits[circuit])
        rows = own if len(own) else np.arange(len(run.examples))
        return int(rows[np.argmax(run.array("top_edges")[rows, 0] >= 0)])
    routed = run_facts.routed_faithfulness(run)
    measured = np.flatnonzero((run.examples["cluster"] == circuit) & run.examples["correct"] & np.isfinite(routed))
    if not len(measured):
        return run.results.clusters[circuit].typical[0]
    return int(measured[routed[measured].argsort()[len(measured) // 2]])


def example_scores(run: Run, row: int) -> np.ndarray:
    """[edge]: the example's stored top scores, and zero elsewhere."""
    edges, scores = run.array("top_edges")[row], np.zeros(run.graph.n_edges, dtype=np.float32)
    scores[edges[edges >= 0]] = run.array("top_scores")[row][edges >= 0]
    return scores


def circuit_bars(run: Run, row: int, size: float | None = None) -> go.Figure:
    """A held-out example's faithfulness under each circuit of the main method. `customdata` is the circuit."""
    if row not in run.held_out:
        raise UserError(f"Example {row} is not held out, so no circuit was measured on it.")
    column, names = int(np.flatnonzero(run.held_out == row)[0]), cluster_names(run)
    is_dcd, numbers = isinstance(run.results, DcdResults), list(range(len(names)))
    sizes = run_facts.headline_sizes(run, size) if is_dcd else {run.main_method: run_facts.size_of(run, size)}
    values = run_facts.example_faithfulness(run, size=size)[:, column]
    colours = [style.cluster_colour(number) for number in numbers]
    bars = {"type": "bar", "orientation": "h", "x": values, "y": numbers, "customdata": numbers, "showlegend": False}
    traces = [bars | {"marker": {"color": colours, "line": {"width": 0}}, "hovertemplate": "%{x:.0%}<extra></extra>"}]
    # The numbers stand in a column of their own, clear of the bars and the diamonds.
    number = {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 6, "showarrow": False}
    if run_facts.REFINED in sizes:
        refined = run_facts.example_faithfulness(run, run_facts.REFINED, sizes[run_facts.REFINED])[:, column]
        name = f"refined, at {size_label(sizes[run_facts.REFINED])}"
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
