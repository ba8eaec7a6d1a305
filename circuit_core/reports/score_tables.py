"""A run's measurements as tables for reading: every cell is text, with its 95% interval where it has one."""

import pandas as pd

from circuit_core.analysis.measures import FEWEST_EXAMPLES
from circuit_core.queries.examples import routed_within
from circuit_core.queries.mechanisms import cluster_order, mechanisms_of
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
BEST_OF_K_KEY = (
    "Best-of-K is the paper's upper bound: each example's best circuit in hindsight. K-Random, which has a circuit for "
    "each of as many random groups as there are clusters, shows how far hindsight alone goes."
)
AREA_KEY = (
    "The paper's areas under best-of-K. CPR should be high, CMD and CMD′ low; K-Random's are what chance reaches."
)


def measured(run: Run, method: str, measure: str, size: float) -> str:
    """One of `MEASURES`, with its interval."""
    results = results_of(run, DcdResults)
    return rows.measure_text(results.methods[method], measure, results.sizes.index(size))


def method_table(run: Run, size: float | None = None) -> pd.DataFrame:
    """Every method at `size`. Refined circuits and their controls follow the first, at each of their own sizes."""
    size, results = size_of(run, size), results_of(run, DcdResults)
    names = rows.in_reading_order(results.methods)
    usual = [(name, size) for name in names if not run.methods[name].per_size]
    refined = [(name, at) for name in names if run.methods[name].per_size for at in run.methods[name].sizes]
    return pd.DataFrame(
        {"Method": run.methods[name].label, "Circuits": len(run.methods[name].circuits)}
        | {"Edges": f"union of {size_label(at)}" if name == "single-refined-union" else size_label(at)}
        | rows.routed_cells(results.methods[name], results.sizes.index(at), routed_within(run, name, at))
        | rows.other_choice_cells(run, results.methods, name, results.sizes.index(at))
        for name, at in usual[:1] + refined + usual[1:]
        if results.methods[name].routed[results.sizes.index(at)] is not None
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
    return _by_mechanism(run, table)


def _by_mechanism(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each cluster, grouped by mechanism where the run has them."""
    if mechanisms := mechanisms_of(run):
        labels = {cluster: one.label for one in mechanisms for cluster in one.clusters}
        table.insert(1, "Mechanism", table.index.map(labels))
    return table.iloc[cluster_order(run)]


def accuracy_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"Variant": marked(variant_in(run, row.task, row.variant), row.low)} | rows.accuracy_cells(row)
        for row in run.results.accuracy
    )


def axis_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(rows.axis_rows(results_of(run, CrossDatasetResults).axes))


def stability_table(run: Run) -> pd.DataFrame:
    """Jaccard overlaps under resampling. A run of format 1 adds the clusters that each could not be told from."""
    clusters, groups = results_of(run, DcdResults).clusters, checks_of(run).verdict.mechanisms
    table = pd.DataFrame(
        {
            "Cluster": cluster_names(run),
            "Members stable": [percent(cluster.stability) for cluster in clusters],
            "Circuit stable": [percent(cluster.circuit_stability) for cluster in clusters],
        }
    )
    if not mechanisms_of(run):
        judged = [[one for one in group if clusters[one].n_held_out >= FEWEST_EXAMPLES] for group in groups]
        alike = {
            one: ", ".join(clusters[other].label for other in group if other != one) or "–"
            for group in judged
            for one in group
        }
        table["Same mechanism as"] = [alike.get(number, "too few to judge") for number in range(len(clusters))]
    return _by_mechanism(run, table)
