"""The methods of a DCD run against each other."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from circuit_core.figures import elements, style
from circuit_core.queries.methods import REFINED, headline_sizes
from circuit_core.queries.quantities import MEASURES, counted, decimal, percent, size_label
from circuit_core.queries.results import results_of
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import DcdResults
from circuit_core.store.run import Run

# A colour and a dash each. Any method not listed, such as a control, starts hidden in the legend.
_LOOKS = {
    REFINED: ("#E0447C", "solid"),
    "k-random": ("#A67A1E", "dash"),
    "k-representative": ("#3AA6A0", "dashdot"),
    "random": (style.NEUTRAL, "dot"),
}


def _looks(run: Run) -> dict[str, tuple[str, str]]:
    return _LOOKS | {run.main_method: (style.ACCENT, "solid"), run.config.attribution.method: ("#737C8C", "solid")}


def _algorithm_band(results: DcdResults, measure: str) -> list[dict[str, Any]]:
    values = np.array([getattr(results.methods[method], measure) for method in results.clusterings], dtype=float)
    known = np.isfinite(values).all(axis=0)
    if len(values) < 2 or not known.any():
        return []
    sizes, values = np.array(results.sizes)[known], values[:, known]
    outline = {"x": [*sizes, *sizes[::-1]], "y": [*values.max(axis=0), *values.min(axis=0)[::-1]], "mode": "none"}
    fill = {"fill": "toself", "fillcolor": style.translucent(style.ACCENT, 0.2), "hoverinfo": "skip"}
    return [outline | fill | {"name": f"Range of the {len(values)} DCD variants"}]


def faithfulness_curves(run: Run, measure: str = "routed") -> go.Figure:
    """One of `MEASURES` by circuit size for every method, with the band across DCD variants (the paper's Figure 4)."""
    if measure not in MEASURES:
        raise UserError(f"There is no measure {measure!r}. Choose from {', '.join(MEASURES)}.")
    results = results_of(run, DcdResults)
    shown, hidden = [], []
    for place, (method, result) in enumerate(results.methods.items()):
        look = _looks(run).get(method)
        colour, dash = look or (style.category_colour(place), "longdash")
        trace = elements.curve(
            run.methods[method].label,
            results.sizes,
            getattr(result, measure),
            result.intervals.get(measure),
            {"color": colour, "dash": dash, "width": 3.5 if method in (run.main_method, REFINED) else 2},
        )
        if trace["x"] and look:
            shown.append(trace | {"legendrank": 1 if method in (run.main_method, REFINED) else 1000})
        elif trace["x"]:
            hidden.append(trace | {"visible": "legendonly"})
    return style.new_figure(
        [*shown, *_algorithm_band(results, measure), *hidden],
        legend={"itemsizing": "trace", "itemwidth": 44},
        xaxis=elements.size_axis(results.sizes),
        yaxis={"title": {"text": MEASURES[measure]}, "tickformat": ".2f" if measure in ("error", "kl") else ".0%"},
        shapes=[] if measure in ("error", "kl") else [elements.FULL_MODEL_LINE],
        showlegend=True,
    )


def _headline_bar(run: Run, method: str, size: float, y: int) -> elements.Part:
    results = results_of(run, DcdResults)
    result, place = results.methods[method], results.sizes.index(size)
    value, interval = result.routed[place], result.intervals["routed"][place]
    also = f"error {decimal(result.error[place])} · KL {decimal(result.kl[place], digits=3)}"
    return {
        "type": "bar",
        "orientation": "h",
        "x": [value],
        "y": [y],
        "width": 0.44,
        "marker": {"color": _looks(run)[method][0], "line": {"width": 0}},
        "error_x": elements.error_bars([value], [interval]) | {"color": "#B4BAC6"},
        "text": f"<b> {percent(value)}</b>  <span style='font-size:0.85em'>{also}</span>",
        "insidetextanchor": "start",
        "insidetextfont": {"color": "white"},
        "constraintext": "none",
        "hovertext": percent(value, interval),
        "hoverinfo": "text",
        "showlegend": False,
    }


def headline_bars(run: Run, size: float | None = None) -> go.Figure:
    """Routed faithfulness of the main methods with its interval, error and KL, and best-of-K as a diamond."""
    results = results_of(run, DcdResults)
    bars, titles, bounds = [], [], []
    for y, (method, at) in enumerate(headline_sizes(run, size).items()):
        label, count = style.escape(run.methods[method].label), len(run.methods[method].circuits)
        bars.append(_headline_bar(run, method, at, y))
        titles.append(f"<b>{label}</b>  {counted(count, 'circuit')} of {size_label(at)} of edges")
        bounds.append(results.methods[method].best_of_k[results.sizes.index(at)] if count > 1 else None)
    diamonds = {
        "x": bounds,
        "y": list(range(len(bars))),
        "mode": "markers",
        "name": MEASURES["best_of_k"],
        "marker": {"symbol": "diamond", "size": 12, "color": "white", "line": {"width": 2, "color": style.NEUTRAL}},
        "hovertemplate": "Best-of-K %{x:.0%}<extra></extra>",
    }
    heading = {"x": 0, "xref": "paper", "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    return style.new_figure(
        [*bars, diamonds],
        barmode="overlay",
        xaxis={"title": {"text": "Routed faithfulness"}, "tickformat": ".0%", "showgrid": False, "fixedrange": True}
        | {"rangemode": "tozero"},
        yaxis={"visible": False, "range": [len(bars) - 0.6, -0.7], "fixedrange": True},
        annotations=[heading | {"text": title, "y": place - 0.22} for place, title in enumerate(titles)],
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        showlegend=any(bounds),
        margin={"l": 16},
        height=120 + 66 * len(bars),
    )
