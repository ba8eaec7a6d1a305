"""A run's circuits: whose they are, what was measured on them, and how they overlap."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from circuit_core.analysis.measures import estimate, why_no_faithfulness
from circuit_core.graph.circuit import Circuit, overlap_matrix
from circuit_core.schema.results import Cluster, CrossDatasetResults, DcdResults, MixtureResults, Reason
from circuit_core.store.run import Run


@dataclass(frozen=True, eq=False)
class NamedCircuit:
    """A circuit to show. `cluster` is the circuit of the main method that it stands for, if any."""

    name: str
    circuit: Circuit
    scores: np.ndarray
    method: str | None = None  # with `number` and `size`, where it is in the run
    number: int = 0
    size: float = 0
    cluster: int | None = None
    signed: bool = True  # otherwise `scores` are magnitudes, from a file whose convention is unknown
    colour: str = ""  # of the cluster or mechanism that it stands for


def cluster_of(run: Run, shown: NamedCircuit) -> Cluster | None:
    if shown.cluster is None or not isinstance(run.results, DcdResults):
        return None
    return run.results.clusters[shown.cluster]


@dataclass(frozen=True)
class Measure:
    """A whole circuit's faithfulness on some examples."""

    examples: str
    faithfulness: float | None
    interval: tuple[float, float] | None = None
    withheld: Reason = None


def measures(run: Run, method: str, number: int, size: float) -> list[Measure]:
    """What the run measured for a circuit on its own held-out examples; nothing at a size that it skipped."""
    results = run.results
    if size not in results.sizes or size not in run.methods[method].sizes:
        return []
    at = results.sizes.index(size)
    if isinstance(results, DcdResults):
        found, route = results.methods[method], f"route/{method}"
        count = np.count_nonzero(run.array(route) == number) if route in run.array_names else len(run.held_out)
        whose = "all" if len(found.own) == 1 else "its"
        examples, reason = f"{whose} {count:,} held-out examples", found.reason(at, number)
        return [Measure(examples, found.own[number][at], withheld=reason)]
    if isinstance(results, CrossDatasetResults):
        cross = results.by_size[at]
        if method != run.main_method:
            return [Measure(*pair) for pair in zip(results.datasets, cross.random_edges, strict=True)]
        own = cross.faithfulness[number][number], cross.intervals[number][number]
        return [Measure("its dataset's held-out examples", *own, withheld=results.reasons(size)[number][number])]
    if isinstance(results, MixtureResults):
        values, intervals, reasons = results.faithfulness[number], results.intervals[number], results.reasons(size)
        return [
            Measure(dataset, values[on][at], intervals[on][at], withheld=reasons[number][on])
            for on, dataset in enumerate(results.datasets)
        ]
    return [_on_all_held_out(run, method, number, size)]


def _on_all_held_out(run: Run, method: str, number: int, size: float) -> Measure:
    """From the metrics that every kind of run stores."""
    examples, patched = f"all {len(run.held_out):,} held-out examples", run.patched(method)[number]
    clean, corrupted = (run.examples[column].to_numpy()[run.held_out] for column in ("m_clean", "m_corrupted"))
    if reason := why_no_faithfulness(clean, corrupted, len(run.circuit(number, method, size))):
        return Measure(examples, None, withheld=reason)
    return Measure(examples, *estimate(patched[run.methods[method].sizes.index(size)] - corrupted, clean - corrupted))


def own_rows(run: Run, shown: NamedCircuit) -> np.ndarray:
    """The rows of the held-out examples that a circuit is meant for."""
    if f"route/{shown.method}" in run.array_names:
        return run.held_out[run.array(f"route/{shown.method}") == shown.number]
    if isinstance(run.results, CrossDatasetResults) and shown.cluster is not None:
        return run.held_out[run.examples["dataset"].to_numpy()[run.held_out] == run.results.datasets[shown.cluster]]
    return run.held_out


@lru_cache(maxsize=8)
def overlaps(run: Run, method: str, size: float) -> np.ndarray:
    numbers = range(len(run.methods[method].circuits))
    return overlap_matrix(run.graph, (run.scores(number, method, size) for number in numbers), size)
