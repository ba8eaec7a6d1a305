"""Four criteria for the number of clusters."""

from functools import lru_cache

import numpy as np

from circuit_core.analysis.clustering import (
    centroids,
    cluster_each,
    count_distinct,
    distance_of,
    linkage_distances,
    repeatable,
)
from circuit_core.analysis.features import points_of, sample_rows
from circuit_core.schema.config import Algorithm, ClusteringConfig
from circuit_core.schema.errors import ClusteringError
from circuit_core.schema.results import KCurves

GAPS = ("gap", "gap-pooled")
REFERENCE_SETS = 20
REFERENCE_RESTARTS = 5
MAX_SWEPT = 2000  # examples; the sweep runs k-means some 2,000 times


def k_curves(
    features: np.ndarray, algorithm: Algorithm, config: ClusteringConfig, bits: np.ndarray | None = None
) -> KCurves:
    """Score every K from 2 to `config.k_max`, or to as many as the training examples `features` allow."""
    from sklearn.metrics import silhouette_score

    rows = sample_rows(len(features), MAX_SWEPT, config.seed)
    features, distance = features[rows], distance_of(algorithm, config)
    points = points_of(features, distance)
    distinct = count_distinct(points)
    if distinct < 3:
        raise ClusteringError(
            f"Too few examples to cluster: that takes 3 training examples with different scores, and there are "
            f"{distinct}. Add examples that differ."
        )
    ks = list(range(2, min(config.k_max, distinct - 1) + 1))  # at K = distinct nothing is left to measure

    own_bits = bits[rows] if bits is not None and distance == "jaccard" else None
    pairwise = linkage_distances(features, config.model_copy(update={"distance": distance}), own_bits)
    clusterings = cluster_each(features, algorithm, ks, config, pairwise=pairwise)
    observed = np.array([dispersions(points, labels) for labels in clusterings])
    reference = np.log(_reference_dispersions(tuple(np.ptp(points, axis=0)), len(points), ks[-1], config.seed))
    gaps = (reference.mean(axis=0) - np.log(observed)).T
    errors = reference.std(axis=0).T * np.sqrt(1 + 1 / REFERENCE_SETS)
    silhouettes = np.array([silhouette_score(pairwise, labels, metric="precomputed") for labels in clusterings])
    unexplained = observed[:, 1] / dispersions(points, np.zeros(len(points), dtype=np.int64))[1]

    chosen = {name: one_standard_error(gap, error) for name, gap, error in zip(GAPS, gaps, errors, strict=True)}
    chosen |= {"silhouette": int(silhouettes.argmax()), "elbow": elbow(unexplained)}
    curves = dict(zip(GAPS, gaps, strict=True)) | {"silhouette": silhouettes, "elbow": unexplained}
    return KCurves(
        ks=ks,
        curves={name: curve.tolist() for name, curve in curves.items()},
        errors={name: error.tolist() for name, error in zip(GAPS, errors, strict=True)},
        chosen={name: ks[position] for name, position in chosen.items()},
    )


def dispersions(points: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Squared distances to the cluster centres: the sum of each cluster's mean, and the sum over all points."""
    sums = np.bincount(labels, np.square(points - centroids(points, labels)[labels]).sum(axis=1))
    return float((sums / np.bincount(labels)).sum()), float(sums.sum())


def one_standard_error(gap: np.ndarray, error: np.ndarray) -> int:
    """The first position whose gap is within one standard error of the next one's, or else the last."""
    return int(np.append(gap[:-1] >= gap[1:] - error[1:], True).argmax())


def elbow(curve: np.ndarray) -> int:
    """The position at which a falling curve lies farthest below the line between its ends."""
    return int((np.linspace(curve[0], curve[-1], len(curve)) - curve).argmax())


@lru_cache(maxsize=8)
def _reference_dispersions(box: tuple[float, ...], n: int, k_max: int, seed: int) -> np.ndarray:
    """[reference set, K from 2, kind of dispersion], for `n` uniform points in a box with these sides.

    Nothing else about the data matters, so algorithms that cluster the same features share the result.
    """
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    result = np.empty((REFERENCE_SETS, k_max - 1, 2))
    with repeatable():
        for number in range(REFERENCE_SETS):
            points = rng.random((n, len(box))) * box
            for k in range(2, k_max + 1):
                labels = KMeans(k, n_init=REFERENCE_RESTARTS, random_state=seed).fit(points).labels_
                result[number, k - 2] = dispersions(points, labels)
    return result
