"""Every circuit's faithfulness on every held-out example (the paper's Figure 5b and c)."""

import numpy as np
import plotly.graph_objects as go

from circuit_core.figures import elements, style
from circuit_core.figures.hover import hover_texts
from circuit_core.queries.examples import example_faithfulness
from circuit_core.queries.methods import REFINED, numbered_as_clusters, size_of
from circuit_core.queries.quantities import percent, size_label
from circuit_core.queries.results import results_of
from circuit_core.queries.variants import variant_labels
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


def _block(run: Run, method: str, size: float, order: np.ndarray, top: float) -> tuple[list[elements.Part], list[str]]:
    """One method's traces from height `top` downward, and the labels of its rows."""
    values, route = example_faithfulness(run, method, size)[:, order], run.array(f"route/{method}")[order]
    # Another method's groups are not the run's clusters, so they do not borrow the clusters' labels.
    labels = circuits = [f"#{number + 1}" for number in range(len(values))]
    if numbered_as_clusters(run, method):
        circuits, labels = run.methods[run.main_method].circuits, elements.circuit_axis(cluster_names(run))["ticktext"]
    listing = [
        "  ".join(
            f"{style.escape(name)} <b>{percent(value)}</b>" + ("<br>" if place % 5 == 4 else "")
            for place, (name, value) in enumerate(zip(circuits, of_example, strict=True))
        )
        for of_example in values.T.tolist()
    ]
    hover = hover_texts(run)[run.held_out[order]] + "<br><br>" + np.array(listing, dtype=object)
    if len(values) > 1:
        values, labels = np.vstack([values, values[route, np.arange(len(route))]]), [*labels, "<b>Routed</b>"]
        hover += np.array([f"<br>Routed to {style.escape(circuits[circuit])}" for circuit in route], dtype=object)
    cells = {"type": "heatmap", "z": values.astype(np.float32), "y0": top + 0.5, "dy": 1, "ygap": 1}
    # A heatmap reports no clicks, so a clear bar covers each example. It shows grey where a value is undefined.
    targets = {"type": "bar", "base": top, "y": np.full(len(route), len(values)), "width": 1, "hoverinfo": "text"}
    targets["marker"] = {"color": np.where(np.isnan(values[0]), style.NEUTRAL, style.CLEAR), "line": {"width": 0}}
    targets |= {"hovertext": hover, "customdata": run.held_out[order].tolist()}
    return [cells | {"coloraxis": "coloraxis", "hoverinfo": "skip"}, targets], labels


def faithfulness_heatmap(run: Run, size: float | None = None, method: str | None = None) -> go.Figure:
    """A method's circuits above K-Random's, with the refined ones between where they exist at this size.

    Columns are ordered by task, variant and cluster. A click reports the example's row as `customdata`.
    """
    measured, method = results_of(run, DcdResults).methods, method or run.main_method
    size = size_of(run, size, method)
    beside = (name for name in (REFINED, "k-random") if name in measured and size in run.methods[name].sizes)
    variants = variant_labels(run)[run.held_out].astype(str)
    order = np.lexsort((run.array(f"route/{run.main_method}"), variants))
    names, starts, counts = np.unique(variants[order], return_index=True, return_counts=True)

    traces: list[elements.Part] = []
    ticks: dict[float, str] = {}
    headings, borders, top = [], [], 0.0
    for name in dict.fromkeys((method, *beside)):
        top += min(0.6 + len(run.methods[method].circuits) / 7, 1.6)  # room for the heading, in rows
        block, labels = _block(run, name, size, order, top)
        heading = f"<b>{style.escape(run.methods[name].label)}</b> at {size_label(size)} of edges"
        headings.append({"text": heading, "x": 0, "xref": "paper", "xanchor": "left", "y": top, "yanchor": "bottom"})
        ticks |= {top + row + 0.5: label for row, label in enumerate(labels)}
        borders += [{"type": "line", "x0": x, "x1": x, "y0": top, "y1": top + len(labels)} for x in starts[1:] - 0.5]
        traces, top = traces + block, top + len(labels)

    low, high = style.FAITHFULNESS_RANGE
    bar = elements.colour_bar(tickvals=[low, 0.5, high], ticktext=["≤ 0%", "50%", "≥ 100%"])
    return style.new_figure(
        traces,
        coloraxis={"colorscale": style.FAITHFULNESS_SCALE, "cmin": low, "cmax": high, "colorbar": bar},
        xaxis={
            "tickvals": starts + (counts - 1) / 2,
            "ticktext": [style.wrapped(name, 14, 4) for name in names],
            "tickangle": 0 if len(names) <= 7 else None,
            "range": [-0.5, len(order) - 0.5],
            "showgrid": False,
        },
        yaxis={"tickvals": list(ticks), "ticktext": list(ticks.values()), "range": [top, 0], "showgrid": False}
        | {"fixedrange": True},
        annotations=[heading | {"showarrow": False} for heading in headings],
        shapes=[border | {"line": {"color": "white", "width": 1.5}} for border in borders],
        barmode="overlay",
        showlegend=False,
        margin={"t": 8},
        height=max(420, round(18 * top) + 90),
    )
