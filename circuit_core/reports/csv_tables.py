"""A run's numbers as tables for other programs: one value to a cell, unrounded."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import product, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from circuit_core.queries.circuits import measures
from circuit_core.queries.examples import example_faithfulness, routed_within
from circuit_core.queries.mechanisms import (
    mechanism_names,
    mechanism_notes,
    mechanism_of,
    mechanism_titles,
    mechanisms_of,
    opening_diagram,
)
from circuit_core.queries.methods import circuit_names, leading_method
from circuit_core.queries.quantities import AREAS, MEASURES
from circuit_core.queries.results import results_of
from circuit_core.reports.rows import random_rival
from circuit_core.schema.base import Result
from circuit_core.schema.kinds import KINDS
from circuit_core.schema.mechanisms import Tree
from circuit_core.schema.results import CrossDatasetResults, DcdResults, Interval, MixtureResults
from circuit_core.store.notes import cluster_names, cluster_notes, read_notes
from circuit_core.store.run import Run

Row = dict[str, Any]
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def _cell(value: Any) -> Any:
    if isinstance(value, np.ndarray | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 that Excel recognises. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    texts = {name: table[name].map(_cell) for name in table.select_dtypes(exclude=["number", "bool"])}
    safe = table.assign(**texts).rename(columns=_cell)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").encode("utf-8-sig")


def _bounds(name: str, interval: Interval | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))


def _estimate(name: str, value: float | None, interval: Interval | None) -> Row:
    return {name: value} | _bounds(name, interval)


def _flat(result: Result, prefix: str = "") -> Row:
    """A result's fields, with each interval as two columns."""
    row: Row = {}
    for name, value in result:
        row |= _bounds(prefix + name, value) if name.endswith("interval") else {prefix + name: value}
    return row


def _circuits(run: Run) -> Iterator[Row]:
    for method, found in run.methods.items():
        for (number, name), size in product(enumerate(circuit_names(run, method)), found.sizes):
            for one in measures(run, method, number, size):
                row = {"method": method, "circuit": number + 1, "name": name, "size": size, "on": one.examples}
                yield row | {"faithfulness": one.faithfulness, "withheld": one.withheld}


def _notes(run: Run) -> pd.DataFrame:
    written = [*zip(mechanism_names(run), mechanism_notes(run), strict=True)]
    written += [*zip(cluster_names(run), cluster_notes(run), strict=True), *read_notes(run).nodes.items()]
    return pd.DataFrame([pair for pair in written if pair[1]], columns=["on", "note"])


def _per_example(run: Run) -> pd.DataFrame:
    """Under the main method's and the mechanisms' circuits at the headline size; empty where it is undefined."""
    methods = dict.fromkeys((run.main_method, leading_method(run)))
    columns = [label for method in methods for label in run.methods[method].circuits]
    table = pd.DataFrame(np.concatenate([example_faithfulness(run, method) for method in methods]).T, columns=columns)
    table.index = pd.Index(run.held_out, name="row")
    return table.add_prefix("under ").reset_index()


def _methods(run: Run, results: DcdResults) -> Iterator[Row]:
    for (method, result), (at, size) in product(results.methods.items(), enumerate(results.sizes)):
        if size in run.methods[method].sizes:
            row: Row = {"method": method, "size": size}
            for measure in MEASURES:
                row |= _estimate(measure, *result.estimate(measure, at))
            rival = random_rival(run, results.methods, method)
            row["k_random_best_of_k"] = rival.best_of_k[at] if rival else None
            row["within_10_percent"] = None if result.routed[at] is None else routed_within(run, method, size)
            yield row | {"withheld": result.reason(at)}


def _areas(results: DcdResults) -> Iterator[Row]:
    for method, result in results.methods.items():
        row: Row = {"method": method}
        for area in AREAS:
            row |= _estimate(area, getattr(result, area), result.area_intervals.get(area))
        yield row


def _clusters(run: Run, results: DcdResults) -> Iterator[Row]:
    fields = {"n_train", "n_held_out", "composition", "typical", "borderline", "stability", "circuit_stability"}
    for number, (name, note) in enumerate(zip(cluster_names(run), cluster_notes(run), strict=True)):
        cluster = results.clusters[number]
        row = {"cluster": cluster.label, "name": name, "note": note} | cluster.model_dump(include=fields)
        if (mechanism := mechanism_of(run, number)) is not None:
            row["mechanism"] = results.mechanisms[mechanism].label
        yield row | (_flat(cluster.smallest, "smallest_") if cluster.smallest else {})


def _mechanisms(run: Run, results: DcdResults) -> Iterator[Row]:
    for number, (title, note) in enumerate(zip(mechanism_titles(run), mechanism_notes(run), strict=True)):
        mechanism = results.mechanisms[number]
        row: Row = {"mechanism": mechanism.label, "name": title, "note": note}
        row |= {"clusters": [results.clusters[cluster].label for cluster in mechanism.clusters]}
        row |= mechanism.model_dump(include={"n_train", "n_held_out", "composition"})
        yield row | _flat(opening_diagram(run, number), "diagram_")


def _splits(results: DcdResults, tree: Tree) -> Iterator[Row]:
    for split in reversed(tree.splits):
        row = split.model_dump(include={"divides", "outcome", "by_prompt", "more_examples", "reason"})
        for place, (side, clusters) in enumerate({"left": split.left, "right": split.right}.items()):
            row[side] = [results.clusters[cluster].label for cluster in clusters]
            row[f"{side}_examples"] = split.examples[place]
            row[f"{side}_advantage"] = split.advantages[place] if split.advantages else None
        row |= _estimate("separation", split.separation, split.interval) | {"margin": tree.margin}
        by_size = {f"separation_at_{edges}": value for edges, value in zip_longest(tree.edges, split.by_size)}
        yield {"left": row["left"], "right": row["right"]} | row | by_size


def dcd_tables(run: Run) -> dict[str, list[Row]]:
    results = results_of(run, DcdResults)

    def labelled(pair: Any) -> Row:
        return _flat(pair) | {"a": results.clusters[pair.a].label, "b": results.clusters[pair.b].label}

    return {
        "mechanisms": list(_mechanisms(run, results)),
        "splits": list(_splits(results, results.tree)) if results.tree else [],
        "methods": list(_methods(run, results)),
        "areas": list(_areas(results)),
        "clusters": list(_clusters(run, results)),
        "traits": [{"cluster": one.label} | _flat(trait) for one in results.clusters for trait in one.traits],
        "k-curves": [
            {"method": method, "criterion": criterion, "k": k, "value": value}
            | {"chosen": found.curves.chosen.get(criterion) == k}
            for method, found in results.clusterings.items()
            for criterion, values in found.curves.curves.items()
            for k, value in zip(found.curves.ks, values, strict=True)
        ],
        "separations": list(map(labelled, results.checks.verdict.separations)) if results.checks else [],
        "swaps": list(map(labelled, results.checks.swaps)) if results.checks else [],
    }


def cross_dataset_tables(run: Run) -> dict[str, list[Row]]:
    results = results_of(run, CrossDatasetResults)
    pairs = [
        {"size": size, "discovered_on": source, "evaluated_on": target}
        | _estimate("faithfulness", at.faithfulness[a][b], at.intervals[a][b])
        | {"jaccard": at.jaccard[a][b], "random_edges": at.random_edges[b]}
        | {"split_half_jaccard": at.split_half_jaccard[b]}
        | _flat(at.transfer[a][b], "transfer_")
        | {"withheld": results.reasons(size)[a][b]}
        for size, at in zip(results.sizes, results.by_size, strict=True)
        for (a, source), (b, target) in product(enumerate(results.datasets), repeat=2)
    ]
    return {"pairs": pairs, "axes": [_flat(axis) for axis in results.axes]}


def mixture_tables(run: Run) -> dict[str, list[Row]]:
    results = results_of(run, MixtureResults)
    shares, sizes = list(enumerate(results.shares)), list(enumerate(results.sizes))
    return {
        "mixtures": [
            {"size": size, "share_of_second": share, "evaluated_on": dataset}
            | _estimate("faithfulness", results.faithfulness[mixture][on][at], results.intervals[mixture][on][at])
            | {"withheld": results.reasons(size)[mixture][on]}
            for (at, size), (mixture, share), (on, dataset) in product(sizes, shares, enumerate(results.datasets))
        ],
        "overlap": [
            {"size": size, "share_a": first, "share_b": second, "jaccard": results.jaccard[at][a][b]}
            for (at, size), (a, first), (b, second) in product(sizes, shares, shares)
        ],
    }


def run_tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every table that the run has rows for, by file stem."""
    results, examples = run.results, run.examples.rename_axis("row").reset_index()
    if isinstance(results, DcdResults):
        labels = np.array([cluster.label for cluster in results.clusters])
        examples = examples.assign(**{name: labels[examples[name]] for name in ("cluster", "prompt_cluster")})
        examples["cluster_name"] = np.array(cluster_names(run))[run.examples["cluster"]]
    if mechanisms := mechanisms_of(run):
        examples["mechanism"] = np.array([one.label for one in mechanisms])[run.examples["mechanism"]]
        examples["mechanism_name"] = np.array(mechanism_names(run))[run.examples["mechanism"]]
    rows = dict(KINDS[run.config.kind].tables(run))
    rows |= {"accuracy": [_flat(row) for row in results.accuracy], "circuits": list(_circuits(run))}
    tables = {name: pd.DataFrame(listed) for name, listed in rows.items()}
    tables |= {"examples": examples, "example-faithfulness": _per_example(run), "notes": _notes(run)}
    return {name: table for name, table in tables.items() if len(table)}
