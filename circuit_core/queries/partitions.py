"""A run's examples in clusters: its own, or others cut from its stored features."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from circuit_core.analysis.clustering import distance_of, reduction_kind
from circuit_core.analysis.routing import assign
from circuit_core.queries.run_facts import results_of, variants
from circuit_core.schema.config import Algorithm
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray  # [example]: its cluster
    names: list[str]  # [cluster]


def own_partition(run: Run) -> Partition:
    results_of(run, DcdResults)
    return Partition(run.examples["cluster"].to_numpy(), cluster_names(run))


@lru_cache(maxsize=64)
def repartition(run: Run, variant: Algorithm, k: int) -> Partition:
    """The clusters that a study with this algorithm and K would find, each named after its commonest variant."""
    config, features = run.config.clustering, run.array(f"features/{reduction_kind(variant)}")
    bits = run.array("bits") if distance_of(variant, config) == "jaccard" else None  # large, so only where needed
    labels = assign(features, bits, np.flatnonzero(run.examples["split"] == "train"), variant, k, config)
    commonest = pd.crosstab(labels, variants(run)).idxmax(axis=1)
    return Partition(labels, [f"C{number + 1} · {name}" for number, name in commonest.items()])
