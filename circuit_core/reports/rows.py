"""Rows of text that the terminal, the app and the report share. It imports little, so that a summary prints at once."""

from collections.abc import Iterable, Mapping

from circuit_core.queries.methods import numbered_as_mechanisms
from circuit_core.queries.quantities import AREAS, WITHIN, decimal, percent, points
from circuit_core.schema.results import Accuracy, AxisSummary, MethodResult
from circuit_core.store.run import Run

Row = dict[str, object]


def measure_text(result: MethodResult, measure: str, at: int) -> str:
    """One of `MEASURES` at the size numbered `at`, with its interval."""
    if measure in ("error", "kl"):
        return decimal(*result.estimate(measure, at), 3 if measure == "kl" else 2)
    return percent(*result.estimate(measure, at))


def random_rival(run: Run, methods: Mapping[str, MethodResult], method: str) -> MethodResult | None:
    """K-Random's results, refined if the method is. Best-of-K rises with K alone, so it needs them beside it."""
    return methods.get("k-random-refined" if run.methods[method].per_size else "k-random")


def random_best_of_k(run: Run, methods: Mapping[str, MethodResult], method: str, at: int) -> str:
    rival = random_rival(run, methods, method)
    return "not measured" if rival is None or rival.best_of_k[at] is None else percent(rival.best_of_k[at])


def routed_cells(result: MethodResult, at: int, within: float | None) -> Row:
    """At the size numbered `at`. `within` is the share of examples that are close to the full model."""
    routed, error, kl = (measure_text(result, measure, at) for measure in ("routed", "error", "kl"))
    return {"Routed faithfulness": routed, WITHIN: percent(within), "Error": error, "KL": kl}


def other_choice_cells(run: Run, methods: Mapping[str, MethodResult], method: str, at: int) -> Row:
    """Faithfulness when each example's circuit is chosen by its prompt, or in hindsight."""
    return {
        "Routed by prompt": measure_text(methods[method], "routed_by_prompt", at),
        "Best-of-K": measure_text(methods[method], "best_of_k", at),
        "K-Random's best-of-K": random_best_of_k(run, methods, method, at),
    }


def in_reading_order(methods: Iterable[str]) -> list[str]:
    """The mechanisms' first."""
    return sorted(methods, key=lambda method: not numbered_as_mechanisms(method))


def area_rows(run: Run, methods: Mapping[str, MethodResult]) -> list[Row]:
    """CPR, CMD and CMD′, which sum best-of-K over all sizes as the paper does. K-Random's row comes first."""
    rows: dict[str, Row] = {
        name: {"Method": run.methods[name].label}
        | {title: decimal(getattr(result, area), result.area_intervals.get(area), 3) for area, title in AREAS.items()}
        for name in in_reading_order(methods)
        if (result := methods[name]).cpr is not None
    }
    unmeasured: Row = {"Method": "K-Random"} | dict.fromkeys(AREAS.values(), "not measured")
    return [rows.pop("k-random", unmeasured), *rows.values()] if rows else []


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
