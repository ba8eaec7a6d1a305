"""Rows of text that the terminal, the app and the report share. It imports little, so that a summary prints at once."""

from collections.abc import Iterable, Mapping, Sequence

from circuit_core.queries.quantities import AREAS, MEASURES, decimal, percent, points
from circuit_core.schema.results import Accuracy, AxisSummary, MethodResult
from circuit_core.store.run import Run

Row = dict[str, object]


def measure_text(result: MethodResult, measure: str, at: int) -> str:
    """One of `MEASURES` at the size numbered `at`, with its interval."""
    if measure in ("error", "kl"):
        return decimal(*result.estimate(measure, at), 3 if measure == "kl" else 2)
    return percent(*result.estimate(measure, at))


def method_rows(run: Run, methods: Mapping[str, MethodResult], sizes: Sequence[float], size: float) -> list[Row]:
    """The methods that have a faithfulness at `size`."""
    at = sizes.index(size)
    return [
        {"Method": run.methods[name].label}
        | {title: measure_text(result, measure, at) for measure, title in MEASURES.items()}
        for name, result in methods.items()
        if result.routed[at] is not None
    ]


def area_rows(run: Run, methods: Mapping[str, MethodResult]) -> list[Row]:
    """CPR, CMD and CMD′, which sum best-of-K over all sizes as the paper does."""
    return [
        {"Method": run.methods[name].label}
        | {title: decimal(getattr(result, area), result.area_intervals.get(area), 3) for area, title in AREAS.items()}
        for name, result in methods.items()
        if result.cpr is not None
    ]


def accuracy_cells(row: Accuracy) -> Row:
    cells: Row = {"Examples": row.examples, "Accuracy": percent(row.accuracy, row.interval)}
    if row.top1 is not None:
        cells["Top-1"] = percent(row.top1, row.top1_interval)
    return cells | {"Metric gap": decimal(row.gap)}


def axis_rows(axes: Iterable[AxisSummary]) -> list[Row]:
    """The largest drop and the overlap along each axis of each task (the paper's Tables 1 and 8)."""
    return [
        {
            "Axis": f"{axis.task} {axis.axis}",
            "Largest drop": points(axis.largest_drop, axis.drop_interval),
            "Circuit of": axis.drop_from,
            "Evaluated on": axis.drop_to,
            "Mean Jaccard (least to most)": decimal(axis.jaccard_mean, (axis.jaccard_min, axis.jaccard_max)),
        }
        for axis in axes
    ]
