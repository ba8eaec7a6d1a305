"""A run's examples in clusters: its own, or others cut from its stored features."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from circuit_core.analysis.features import reduction_kind
from circuit_core.queries.results import results_of
from circuit_core.queries.variants import variant_labels
from circuit_core.schema.config import Algorithm
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray  # [example]: its cluster
    names: list[str]  # [cluster]
    is_preview: bool = False  # its clusters are not the run's own


def own_partition(run: Run) -> Partition:
    results_of(run, DcdResults)
    return Partition(run.examples["cluster"].to_numpy(), cluster_names(run))


@lru_cache(maxsize=64)
def repartition(run: Run, algorithm: Algorithm, k: int) -> Partition:
    """The clusters that a study with this algorithm and K would find, each named after its commonest variant."""
    from circuit_core.analysis.estimator import DCD  # scikit-learn is slow to import, and only a preview needs it

    dcd = DCD.from_config(run.config.clustering, algorithm).set_params(k=k)
    features = run.array(f"features/{reduction_kind(algorithm)}")
    bits = run.array("bits") if dcd.distance == "jaccard" else None  # large, so only where needed
    labels = dcd.label_splits(features, bits, np.flatnonzero(run.examples["split"] == "train"))
    commonest = pd.crosstab(labels, variant_labels(run)).idxmax(axis=1)
    return Partition(labels, [f"C{number + 1} · {name}" for number, name in commonest.items()], is_preview=True)
