"""The cross-dataset study: a circuit for each dataset, evaluated on all of them."""

from itertools import combinations

import numpy as np

from circuit_core.analysis.measures import defined, interval
from circuit_core.analysis.transfer import largest_drop, transfer
from circuit_core.compute.scores import Scores
from circuit_core.data.tasks.catalog import TASKS
from circuit_core.graph.circuit import jaccard, top_edges
from circuit_core.schema.results import AxisSummary, CrossAtSize, CrossDatasetResults, Matrix, Transfer
from circuit_core.studies.by_dataset import ByDataset
from circuit_core.studies.context import Context, Outcome


def cross_dataset_study(study: Context) -> Outcome:
    names, sizes = study.examples.datasets, study.config.sizes
    scores = study.discovery_scores()
    members = [study.examples.rows("train", name) for name in names]
    circuits = study.measure(study.circuits_of("A circuit for each dataset", names, members, scores))
    random = study.measure(study.random_edges())
    crossed, by_chance = ByDataset.of(study, circuits), ByDataset.of(study, random)
    halves = [_split_half_overlap(study, scores, rows) for rows in members]

    by_size, each = [], range(len(names))
    for place, size in enumerate(sizes):
        values, resamples = crossed.values[:, :, place], crossed.resamples[:, :, place]
        by_size.append(
            CrossAtSize(
                faithfulness=[[defined(value) for value in row] for row in values],
                intervals=[[interval(cell) for cell in row] for row in resamples],
                jaccard=circuits.found.overlaps(study.graph, size),
                transfer=[[_transfer(crossed, names, i, j, place) for j in each] for i in each],
                random_edges=[defined(value) for value in by_chance.values[0, :, place]],
                split_half_jaccard=[overlaps[place] for overlaps in halves],
                withheld=crossed.withheld[:, :, place].tolist(),
            )
        )
    place = sizes.index(study.config.circuits.size)
    headline = by_size[place]
    results = CrossDatasetResults(
        **study.common_results(),
        datasets=names,
        faithfulness=headline.faithfulness,
        jaccard=headline.jaccard,
        transfer=[[cell.ratio for cell in row] for row in headline.transfer],
        by_size=by_size,
        axes=_axes(names, crossed.values[:, :, place], crossed.resamples[:, :, place], headline.jaccard),
    )
    labels = np.array([names.index(name) for name in study.examples.table["dataset"]])
    diagrams = study.diagrams(labels, study.small_circuits("datasets", members, circuits.found))
    typical = [_typical(study, rows) for rows in members]
    arrays = scores.top() | study.head_arrays(typical, members)
    return Outcome(
        results, study.examples.table, {"datasets": circuits, "random": random}, arrays, {"datasets": diagrams}
    )


def _transfer(crossed: ByDataset, names: list[str], source: int, target: int, place: int) -> Transfer:
    home, away = (source, source, place), (source, target, place)
    reasons = [f"on {names[cell[1]]}, {crossed.withheld[cell]}" for cell in (home, away) if crossed.withheld[cell]]
    values, resamples = crossed.values, crossed.resamples
    return transfer(values[home], values[away], resamples[home], resamples[away], reasons[0] if reasons else None)


def _typical(study: Context, rows: np.ndarray) -> int:
    """The example whose metric is the median."""
    return int(rows[np.argsort(study.examples.column("m_clean", rows), kind="stable")[len(rows) // 2]])


def _split_half_overlap(study: Context, scores: Scores, rows: np.ndarray) -> list[float | None]:
    """Per size: how far sampling alone lowers the Jaccard overlap."""
    if len(rows) < 2:
        return [None] * len(study.config.sizes)
    halves = scores.means(np.array_split(study.rng("halves").permutation(rows), 2))
    return [
        jaccard(*(top_edges(study.graph, half, size, connected=False) for half in halves))
        for size in study.config.sizes
    ]


def _axes(names: list[str], values: np.ndarray, resamples: np.ndarray, overlap: Matrix) -> list[AxisSummary]:
    """For each axis of a built-in task that has two datasets here: a circuit's worst loss away from home."""
    summaries = []
    for task in TASKS.values():
        for axis, variants in task.axes.items():
            present = [names.index(name) for name in variants if name in names]
            present = [i for i in present if not np.isnan(values[i, i])]
            if len(present) < 2:
                continue
            i, j = largest_drop(values, present)
            overlaps = np.array([overlap[a][b] for a, b in combinations(present, 2)])
            summaries.append(
                AxisSummary(
                    task=task.name,
                    axis=axis,
                    datasets=[names[a] for a in present],
                    largest_drop=values[i, i] - values[i, j],
                    drop_interval=interval(resamples[i, i] - resamples[i, j]),
                    drop_from=names[i],
                    drop_to=names[j],
                    jaccard_mean=overlaps.mean(),
                    jaccard_min=overlaps.min(),
                    jaccard_max=overlaps.max(),
                )
            )
    return summaries
