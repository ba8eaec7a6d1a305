"""The map of a DCD run's examples."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from circuit_core.figures import elements, style
from circuit_core.figures.circuit_rows import circuit_rows, partition_rows
from circuit_core.figures.hover import hover_texts
from circuit_core.queries.examples import own_columns, routed_faithfulness
from circuit_core.queries.mechanisms import cluster_order, mechanisms_of
from circuit_core.queries.partitions import Partition, own_partition
from circuit_core.queries.variants import variant_labels
from circuit_core.schema.errors import UserError
from circuit_core.schema.mechanisms import MECHANISMS
from circuit_core.store.run import Run

MOST_VECTOR_POINTS = 2500  # beyond it WebGL draws the points, and a saved SVG holds them as a picture
MOST_CATEGORIES = 20
MOST_NAMED = 9  # with more clusters the map carries their numbers, and the legend their names
GROUPINGS = ("mechanism", "cluster")  # they colour alike, and differ in what the labels name
FADED = 0.25
SYMBOLS = ("circle", "diamond", "square")  # past seven groups, colour alone is too little
_SMALLEST_PLOT = np.array([400, 340])  # pixels; labels that are apart here are apart on any screen
_MEASURES = {"confidence": "Router confidence", "integration_error": "Integration error"}


def colourings(run: Run) -> dict[str, str]:
    """What the map can be coloured by, with a title for each."""
    fixed = {"mechanism": "Mechanism"} if mechanisms_of(run) else {}
    fixed |= {"cluster": "Cluster", "task": "Task", "variant": "Variant", "correct": "Correctness"}
    fixed |= {"faithfulness": "Faithfulness", "split": "Split", "unlike": "Unlike any cluster"}
    measured = {name: title for name, title in _MEASURES.items() if name in run.examples}
    return fixed | measured | {name: f"Column: {name.removeprefix('data.')}" for name in own_columns(run)}


def _values(run: Run, colour: str) -> pd.Series:
    """Floats for a colour scale, or text for a legend."""
    if colour == "faithfulness":
        return pd.Series(routed_faithfulness(run))
    column = pd.Series(variant_labels(run)) if colour == "variant" else run.examples[colour]
    if colour in ("correct", "unlike"):
        return column.map({True: "correct", False: "wrong"} if colour == "correct" else {True: "unlike", False: "like"})
    text = column.astype(object).where(column.notna(), "").map(str)
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    if colour in _MEASURES or (numbers.nunique() > 10 and numbers[text != ""].notna().all()):
        return numbers
    common = text.value_counts().index[:MOST_CATEGORIES]
    return text.where(text.isin(common), "(other)").replace("", "(empty)")


def _symbol(run: Run, partition: Partition, cluster: int) -> str:
    """Neighbouring shades of one mechanism differ in shape too."""
    if partition.is_preview or not mechanisms_of(run):
        return SYMBOLS[cluster // 7 % len(SYMBOLS)]
    return SYMBOLS[cluster_order(run).index(cluster) % len(SYMBOLS)]


def _groups(run: Run, colour: str, partition: Partition) -> list[tuple[str, np.ndarray, dict[str, Any]]]:
    """A legend entry, the rows and the marker of each trace."""
    if colour in GROUPINGS:
        rows = partition_rows(run, partition)
        return [
            (
                name,
                np.flatnonzero(partition.labels == number),
                {"color": shade, "symbol": _symbol(run, partition, number)},
            )
            for number, name, shade in zip(rows.numbers, rows.names, rows.colours, strict=True)
        ]
    if (values := _values(run, colour)).dtype != float:
        codes, names = values.factorize(sort=True)
    else:
        known = np.flatnonzero(np.isfinite(values))
        title = {"text": style.wrapped(colourings(run)[colour]), "side": "right"}
        scale = {"color": values.to_numpy()[known], "colorscale": style.FAITHFULNESS_SCALE, "showscale": True}
        scale["colorbar"] = elements.colour_bar(title=title, tickformat="" if colour.startswith("data.") else ".0%")
        if colour == "faithfulness":
            scale["cmin"], scale["cmax"] = style.FAITHFULNESS_RANGE
        unknown = "not held out, or undefined" if colour == "faithfulness" else "no value"
        return [(unknown, np.flatnonzero(~np.isfinite(values)), {"color": style.FAINT}), ("", known, scale)]
    return [
        (
            name,
            np.flatnonzero(codes == code),
            {"color": style.category_colour(code), "symbol": SYMBOLS[code // 7 % len(SYMBOLS)]},
        )
        for code, name in enumerate(names)
    ]


def _tags(run: Run, colour: str, partition: Partition) -> tuple[np.ndarray, dict[int, tuple[list[str], str]]]:
    """Each example's group among those that the map names, and by group the lines and the colour of its label."""
    by_mechanism = mechanisms_of(run) and colour != "cluster" and not partition.is_preview
    rows = circuit_rows(run, MECHANISMS) if by_mechanism else partition_rows(run, partition)
    named = colour in GROUPINGS and len(rows.names) <= MOST_NAMED
    texts = (
        [textwrap.wrap(name, 30, max_lines=2, placeholder="…") for name in rows.names]
        if named
        else [[label] for label in rows.labels]
    )
    groups = run.examples["mechanism"].to_numpy() if by_mechanism else partition.labels
    return groups, dict(zip(rows.numbers, zip(texts, rows.colours, strict=True), strict=True))


def _labels(points: np.ndarray, groups: np.ndarray, tags: dict[int, tuple[list[str], str]]) -> list[dict[str, Any]]:
    """Each group's label next to its main island, or the nearest place that is clear of labels and points."""
    pixel, labels = np.maximum(np.ptp(points, axis=0), 1e-6) / _SMALLEST_PLOT, []
    spots = points / pixel
    taken: list[tuple[np.ndarray, np.ndarray]] = []  # centres and half sizes
    for group in np.unique(groups):
        lines, colour = tags[group]
        members, half = spots[groups == group], np.array([3.7 * max(map(len, lines)) + 6, 3 + 10 * len(lines)])
        centre = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
        island = members[np.abs(members - centre).max(axis=1) <= 60]
        ends = [(island[:, 1].max(), 1), (island[:, 1].min(), -1)]
        middle = np.median(island[:, 0])
        inward = np.clip(middle, spots[:, 0].min() + half[0] - 50, spots[:, 0].max() - half[0] + 50)
        stacked = [(inward, end + side * (half[1] + 7 + 28 * step)) for step in range(4) for end, side in ends]
        level = np.median(island[:, 1])
        beside = [(island[:, 0].max() + half[0] + 12, level), (island[:, 0].min() - half[0] - 12, level)]
        inside = [place for place in beside if spots[:, 0].min() < place[0] < spots[:, 0].max()]
        places = np.array(stacked[:2] + inside + stacked[2:])
        covered = (np.abs(places[:, None] - spots) < half).all(axis=2).mean(axis=1)
        crossed = sum((np.abs(places - other) < half + its_half).all(axis=1) for other, its_half in taken)
        place = places[np.argmin(crossed + covered + 0.002 * np.arange(len(places)))]
        taken.append((place, half))
        x, y = island[np.abs(island - place).sum(axis=1).argmin()] * pixel
        label: elements.Part = {
            "text": f"<b>{'<br>'.join(map(style.escape, lines))}</b>",
            "font": {"color": style.ink_on(colour)},
        }
        label |= {"bgcolor": colour, "borderpad": 2, "arrowcolor": colour, "arrowhead": 0, "arrowwidth": 1.5}
        anchor = {"axref": "x", "ayref": "y", "ax": place[0] * pixel[0], "ay": place[1] * pixel[1]}
        labels.append(label | anchor | {"x": x, "y": y, "standoff": 5})
    return labels[::-1]  # a later label lies further out, and its line must pass behind the earlier ones


def cluster_map(
    run: Run,
    colour: str | None = None,
    *,
    partition: Partition | None = None,
    lit: np.ndarray | None = None,
    example: int | None = None,
    lasso: bool = False,
) -> go.Figure:
    """A point for each example, whose `customdata` is its row. By default `colour` is the first of `colourings`.

    `example` is enlarged while the others fade, just as a click does. Without it, rows outside `lit` fade.
    """
    partition, colour = partition or own_partition(run), colour or next(iter(colourings(run)))
    if colour not in colourings(run):
        raise UserError(f"The map cannot be coloured by {colour!r}. Choose from {', '.join(colourings(run))}.")
    points, hover = run.examples[["x", "y"]].to_numpy(np.float32), hover_texts(run)
    kind, size = ("scatter", 9) if len(points) <= MOST_VECTOR_POINTS else ("scattergl", 5)
    opacity = np.full(len(points), FADED)
    opacity[slice(None) if lit is None else lit] = 0.85
    traces = [
        {
            "type": kind,
            "x": points[rows, 0],
            "y": points[rows, 1],
            "customdata": rows.astype(object),
            "hovertext": hover[rows],
            "hovertemplate": "%{hovertext}<extra></extra>",
            "name": style.wrapped(name, 44, lines=1),
            "showlegend": bool(name),
            "mode": "markers",
            "marker": marker | {"size": size, "opacity": opacity[rows] if np.ptp(opacity[rows]) else opacity[rows[0]]},
            "selectedpoints": None if example is None else np.flatnonzero(rows == example).tolist(),
            "selected": {"marker": {"opacity": 1, "size": size if lasso and example is None else 22}},
            "unselected": {"marker": {"opacity": FADED}},
        }
        for name, rows, marker in _groups(run, colour, partition)
        if len(rows)
    ]
    groups, tags = _tags(run, colour, partition)
    frame = np.stack([points.min(axis=0), points.max(axis=0)]) + [[-0.14, -0.2], [0.14, 0.2]] * np.ptp(points, axis=0)
    return style.new_figure(
        traces,
        xaxis={"visible": False, "autorangeoptions": {"include": frame[:, 0].tolist()}},
        yaxis={"visible": False, "autorangeoptions": {"include": frame[:, 1].tolist()}},
        legend={"orientation": "h", "y": 0, "yanchor": "top"},
        showlegend=colour not in GROUPINGS or len(tags) > MOST_NAMED,
        plot_bgcolor=style.translucent(style.NEUTRAL, 0.07),
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        annotations=_labels(points, groups, tags),
        dragmode="lasso" if lasso else "pan",
    )
