"""Whether clusters come back when the examples change."""

import numpy as np
from scipy.stats.contingency import crosstab

from circuit_core.analysis.clustering import cluster_each, count_distinct, distance_of, linkage_distances
from circuit_core.analysis.features import points_of
from circuit_core.schema.config import Algorithm, ClusteringConfig


def cluster_stability(
    features: np.ndarray,
    labels: np.ndarray,
    algorithm: Algorithm,
    config: ClusteringConfig,
    resamples: int,
    seed: int,
    bits: np.ndarray | None = None,
) -> np.ndarray:
    """[cluster]: the mean Jaccard overlap of its members with the best-matching cluster of a resample.

    A resample is the distinct examples of a bootstrap draw, clustered afresh at the same K. A cluster is scored on
    the resamples that hold any of its members, and scores 0 if none does.
    """
    rng, k = np.random.default_rng(seed), labels.max() + 1
    points = points_of(features, distance_of(algorithm, config))
    pairwise = linkage_distances(features, config, bits) if algorithm == "agglomerative-svd" else None
    totals, counts = np.zeros((2, k))
    for _ in range(resamples):
        rows = np.unique(rng.integers(len(labels), size=len(labels)))
        (again,) = cluster_each(
            features[rows],
            algorithm,
            [min(k, count_distinct(points[rows]))],
            config.model_copy(update={"seed": int(rng.integers(2**31))}),
            pairwise=None if pairwise is None else pairwise[np.ix_(rows, rows)],
        )
        (present, _), shared = crosstab(labels[rows], again)
        totals[present] += (shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)).max(axis=1)
        counts[present] += 1
    return totals / np.maximum(counts, 1)


def agreement(labels_a: np.ndarray, labels_b: np.ndarray) -> float:
    """The adjusted Rand index: 1 for the same partition, and about 0 for unrelated ones."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(labels_a, labels_b))
