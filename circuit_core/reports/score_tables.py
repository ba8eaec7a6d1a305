"""A run's measurements as tables for reading: every cell is text, with its 95% interval where it has one."""

import pandas as pd

from circuit_core.analysis.measures import FEWEST_EXAMPLES
from circuit_core.queries.methods import REFINED, headline_sizes, size_of
from circuit_core.queries.quantities import percent, size_label
from circuit_core.queries.results import checks_of, results_of
from circuit_core.queries.variants import marked, variant_in
from circuit_core.reports import rows
from circuit_core.schema.results import CrossDatasetResults, DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run

ACCURACY_KEY = (
    "Accuracy is how often the answer beats the wrong one; top-1, how often it beats every token. "
    "Brackets hold 95% intervals."
)


def measured(run: Run, method: str, measure: str, size: float) -> str:
    """One of `MEASURES`, with its interval."""
    results = results_of(run, DcdResults)
    return rows.measure_text(results.methods[method], measure, results.sizes.index(size))


def method_table(run: Run, size: float | None = None) -> pd.DataFrame:
    """Every method at `size`. Refined circuits and their controls follow the first, at each of their own sizes."""
    size, results = size_of(run, size), results_of(run, DcdResults)
    usual = [(name, size) for name in results.methods if not run.methods[name].per_size]
    refined = [(name, at) for name in results.methods if run.methods[name].per_size for at in run.methods[name].sizes]
    return pd.DataFrame(
        {"Method": row["Method"], "Circuits": len(run.methods[name].circuits)}
        | {"Edges": f"union of {size_label(at)}" if name == "single-refined-union" else size_label(at)}
        | row
        for name, at in usual[:1] + refined + usual[1:]
        for row in rows.method_rows(run, {name: results.methods[name]}, results.sizes, at)
    )


def area_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(rows.area_rows(run, results_of(run, DcdResults).methods))


def circuit_table(run: Run, size: float | None = None) -> pd.DataFrame:
    """Each cluster's circuit on the held-out examples routed to it."""
    results = results_of(run, DcdResults)
    table = pd.DataFrame({"Cluster": cluster_names(run), "Examples": [one.n_held_out for one in results.clusters]})
    sizes = headline_sizes(run, size)
    for method, title in ((run.main_method, "Circuit"), (REFINED, "Refined")):
        if method in sizes:
            result, place, at = results.methods[method], results.sizes.index(sizes[method]), size_label(sizes[method])
            table[f"{title} at {at}"] = [percent(own[place]) for own in result.own]
    if any(cluster.smallest for cluster in results.clusters):
        table[f"Smallest for {percent(run.config.checks.target)}"] = [
            f"{found.edges:,} edges ({percent(found.faithfulness)} held out)" if (found := cluster.smallest) else "–"
            for cluster in results.clusters
        ]
    return table


def accuracy_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"Variant": marked(variant_in(run, row.task, row.variant), row.low)} | rows.accuracy_cells(row)
        for row in run.results.accuracy
    )


def axis_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(rows.axis_rows(results_of(run, CrossDatasetResults).axes))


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
