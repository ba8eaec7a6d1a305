"""The four ways of cutting examples into K clusters."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform
from scipy.stats.contingency import crosstab

from circuit_core.analysis.features import jaccard_distances, points_of, sample_rows
from circuit_core.schema.config import Algorithm, ClusteringConfig, Distance
from circuit_core.schema.errors import ClusteringError

RESTARTS = 10
MAX_LINKED = 20_000  # average linkage holds the distance of every pair
MAX_MEDOID_SAMPLE = 2000


def distance_of(algorithm: Algorithm, config: ClusteringConfig) -> Distance:
    """The distance that an algorithm works with: only average linkage can use Jaccard."""
    return "euclidean" if config.distance == "jaccard" and algorithm != "agglomerative-svd" else config.distance


def centroids(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[cluster, dimension]."""
    return np.stack([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def count_distinct(points: np.ndarray) -> int:
    """How many different points there are, rounding error aside."""
    return len(np.unique(np.round(points / (np.abs(points).max(initial=0) or 1), 5), axis=0))


def cluster(
    features: np.ndarray, algorithm: Algorithm, k: int, config: ClusteringConfig, bits: np.ndarray | None = None
) -> np.ndarray:
    """[example]: its cluster, numbered from 0 by falling size. `bits` are needed for Jaccard distance only."""
    return cluster_each(features, algorithm, [k], config, bits)[0]


def cluster_each(
    features: np.ndarray,
    algorithm: Algorithm,
    ks: Sequence[int],
    config: ClusteringConfig,
    bits: np.ndarray | None = None,
    pairwise: np.ndarray | None = None,
) -> list[np.ndarray]:
    """What `cluster` gives for each of `ks`, building a hierarchy once. `pairwise` is from `linkage_distances`."""
    points = points_of(features, distance_of(algorithm, config))
    _check_k(points, ks)
    if max(ks) == 1:
        return [np.zeros(len(points), dtype=np.int64) for _ in ks]
    with repeatable():
        if algorithm == "agglomerative-svd":
            cut = _average_linkage(linkage_distances(features, config, bits) if pairwise is None else pairwise)
            return [_by_falling_size(cut(k)) for k in ks]
        if algorithm == "divisive-svd":
            levels = _bisections(points, max(ks), config.seed)
            return [_by_falling_size(levels[k - 1]) for k in ks]
        return [_by_falling_size(_kmeans(points, k, config.seed)) for k in ks]


def linkage_distances(features: np.ndarray, config: ClusteringConfig, bits: np.ndarray | None) -> np.ndarray:
    """[example, example]: the distances that average linkage works with."""
    if len(features) > MAX_LINKED:
        raise ClusteringError(
            f"agglomerative-svd takes at most {MAX_LINKED:,} training examples, and there are {len(features):,}. "
            "Use another variant, or fewer examples."
        )
    if config.distance == "jaccard":
        if bits is None:
            raise ClusteringError("Jaccard distance needs the examples' bits. Pass them, or choose another distance.")
        return jaccard_distances(bits, bits)
    points = points_of(features, config.distance)
    # Between unit vectors half the squared distance is the cosine distance, and it is also defined for a zero vector.
    return cdist(points, points, "sqeuclidean") / 2 if config.distance == "cosine" else cdist(points, points)


def medoids(labels: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """[cluster]: the position of the member with the least mean Jaccard distance to the others."""
    members = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    return np.array([rows[remoteness(bits[rows]).argmin()] for rows in members])


def remoteness(bits: np.ndarray) -> np.ndarray:
    """[example]: its mean Jaccard distance to all of them (to a sample, where there are thousands)."""
    others = bits if len(bits) <= MAX_MEDOID_SAMPLE else bits[sample_rows(len(bits), MAX_MEDOID_SAMPLE, 0)]
    return jaccard_distances(bits, others).mean(axis=1, dtype=np.float64)


def purity(labels: np.ndarray, categories: Sequence[str] | np.ndarray) -> float:
    """The share of examples that are of their cluster's commonest category."""
    return float(crosstab(labels, categories).count.max(axis=1).sum() / len(labels))


@contextmanager
def repeatable() -> Iterator[None]:
    """One thread for scikit-learn: its sums then have one order, and on problems this small it is faster too."""
    import sklearn.cluster  # noqa: F401  (its thread pool must be loaded before it can be limited)
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def _check_k(points: np.ndarray, ks: Sequence[int]) -> None:
    if min(ks) < 1:
        raise ClusteringError(f"K is a whole number from 1, not {min(ks)}.")
    k = max(ks)
    if k > len(points):
        raise ClusteringError(
            f"{len(points)} training examples are too few for {k} clusters. Lower K, or add examples."
        )
    if k > (distinct := count_distinct(points)):
        raise ClusteringError(
            f"The {len(points)} training examples have only {distinct} different sets of scores, too few for {k} "
            "clusters. Lower K, or add examples that differ."
        )


def _kmeans(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=RESTARTS, random_state=seed).fit(points).labels_


def _average_linkage(pairwise: np.ndarray) -> Callable[[int], np.ndarray]:
    tree = linkage(squareform(pairwise, checks=False), "average")
    tree[:, 2] = np.arange(1, len(tree) + 1)  # cut by the order of merges, so that equal heights still give K clusters
    return lambda k: fcluster(tree, len(pairwise) - k + 0.5, "distance")


def _bisections(points: np.ndarray, k: int, seed: int) -> list[np.ndarray]:
    """The labels at 1 to `k` clusters. Each step halves the cluster with the largest sum of squares by 2-means."""
    levels = [np.zeros(len(points), dtype=np.int64)]
    for new in range(1, k):
        labels = levels[-1].copy()
        spread = np.bincount(labels, np.square(points - centroids(points, labels)[labels]).sum(axis=1))
        members = np.flatnonzero(labels == spread.argmax())
        labels[members[_kmeans(points[members], 2, seed) == 1]] = new
        levels.append(labels)
    return levels


def _by_falling_size(labels: np.ndarray) -> np.ndarray:
    """Renumbered from 0; of two clusters of one size, the one with the earlier example comes first."""
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[inverse]
