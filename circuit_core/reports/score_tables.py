"""A run's measurements as tables for reading: every cell is text, with its 95% interval where it has one."""

import pandas as pd

from circuit_core.analysis.verdict import FEWEST_EXAMPLES
from circuit_core.figures.method_charts import MEASURES
from circuit_core.queries.methods import REFINED, headline_sizes, size_of
from circuit_core.queries.quantities import decimal, percent, points, size_label
from circuit_core.queries.results import checks_of, results_of
from circuit_core.queries.variants import LOW_MARK, variant_in
from circuit_core.schema.results import CrossDatasetResults, DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


def measured(run: Run, method: str, measure: str, size: float) -> str:
    """One of `MEASURES`, with its interval."""
    results = results_of(run, DcdResults)
    result, place = results.methods[method], results.sizes.index(size)
    value, intervals = getattr(result, measure)[place], result.intervals.get(measure)
    interval = intervals[place] if intervals else None
    if measure in ("error", "kl"):
        return decimal(value, interval, 3 if measure == "kl" else 2)
    return percent(value, interval)


def method_table(run: Run, size: float | None = None) -> pd.DataFrame:
    """Every method at `size`. Refined circuits and their controls follow at each of their own sizes."""
    size, methods = size_of(run, size), results_of(run, DcdResults).methods
    usual = [(method, size) for method in methods if not run.methods[method].per_size]
    refined = [(method, at) for method in methods if run.methods[method].per_size for at in run.methods[method].sizes]
    return pd.DataFrame(
        {"Method": run.methods[method].label, "Circuits": len(run.methods[method].circuits)}
        | {"Edges": "union of " * (method == "single-refined-union") + size_label(at)}
        | {title: measured(run, method, measure, at) for measure, title in MEASURES.items()}
        for method, at in usual[:1] + refined + usual[1:]
    )


def area_table(run: Run) -> pd.DataFrame:
    """CPR, CMD and CMD′, which sum best-of-K over all sizes as the paper does."""
    return pd.DataFrame(
        {"Method": run.methods[method].label}
        | {
            title: decimal(getattr(result, name), result.area_intervals.get(name), 3)
            for name, title in (("cpr", "CPR"), ("cmd", "CMD"), ("cmd_prime", "CMD′"))
        }
        for method, result in results_of(run, DcdResults).methods.items()
        if result.cpr is not None
    )


def circuit_table(run: Run, size: float | None = None) -> pd.DataFrame:
    """Each cluster's circuit on the held-out examples routed to it, and the model without that circuit."""
    results = results_of(run, DcdResults)
    table = pd.DataFrame({"Cluster": cluster_names(run), "Examples": [one.n_held_out for one in results.clusters]})
    sizes = headline_sizes(run, size)
    for method, title in ((run.main_method, "Circuit"), (REFINED, "Refined")):
        if method in sizes:
            result, place, at = results.methods[method], results.sizes.index(sizes[method]), size_label(sizes[method])
            table[f"{title} at {at}"] = [percent(own[place]) for own in result.own]
            if result.knockout and any(kept[place] is not None for kept in result.knockout):
                table[f"{title} knocked out"] = [percent(kept[place]) for kept in result.knockout]
    if any(cluster.smallest for cluster in results.clusters):
        table[f"Smallest for {percent(run.config.checks.target)}"] = [
            f"{found.edges:,} edges ({percent(found.faithfulness)} held out)" if (found := cluster.smallest) else "–"
            for cluster in results.clusters
        ]
    return table


def accuracy_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Variant": variant_in(run, row.task, row.variant) + LOW_MARK * row.low,
            "Examples": row.examples,
            "Accuracy": percent(row.accuracy, row.interval),
            "Metric gap": decimal(row.gap),
        }
        for row in run.results.accuracy
    )


def axis_table(run: Run) -> pd.DataFrame:
    """The largest drop and the overlap along each axis of each task (the paper's Tables 1 and 8)."""
    return pd.DataFrame(
        {
            "Axis": f"{axis.task} {axis.axis}",
            "Largest drop": points(axis.largest_drop, axis.drop_interval),
            "Circuit of": axis.drop_from,
            "Evaluated on": axis.drop_to,
            "Mean Jaccard (least to most)": decimal(axis.jaccard_mean, (axis.jaccard_min, axis.jaccard_max)),
        }
        for axis in results_of(run, CrossDatasetResults).axes
    )


def stability_table(run: Run) -> pd.DataFrame:
    """Jaccard overlaps under resampling, and the clusters that each cannot be told from."""
    clusters, mechanisms = results_of(run, DcdResults).clusters, checks_of(run).verdict.mechanisms
    judged = [[one for one in group if clusters[one].n_held_out >= FEWEST_EXAMPLES] for group in mechanisms]
    alike = {
        one: ", ".join(clusters[other].label for other in group if other != one) or "–"
        for group in judged
        for one in group
    }
    return pd.DataFrame(
        {
            "Cluster": cluster_names(run),
            "Members stable": [percent(cluster.stability) for cluster in clusters],
            "Circuit stable": [percent(cluster.circuit_stability) for cluster in clusters],
            "Same mechanism as": [alike.get(number, "too few to judge") for number in range(len(clusters))],
        }
    )
