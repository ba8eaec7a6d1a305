from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import silhouette_score

from circuit_core.analysis.choose_k import dispersions, elbow, k_curves, one_standard_error
from circuit_core.analysis.clustering import cluster, medoids, purity
from circuit_core.analysis.stability import agreement, cluster_stability
from circuit_core.schema.config import Algorithm, ClusteringConfig
from circuit_core.schema.errors import DataError

CONFIG = ClusteringConfig(k_max=7)
VARIANTS = get_args(Algorithm)
TRUTH = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], [40, 30, 20, 10]))
BLOBS = (10 * np.eye(4, 8)[TRUTH] + np.random.default_rng(1).normal(size=(100, 8))).astype("f4")
NOISE = np.random.default_rng(2).normal(size=(60, 5))


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_planted_clusters_come_back_numbered_by_size(variant, distance):
    np.testing.assert_array_equal(cluster(BLOBS, variant, 4, ClusteringConfig(distance=distance)), TRUTH)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_k_gives_k_clusters_even_among_ties(variant):
    grid = np.repeat([[x, y] for x in range(3) for y in range(3)], 2, axis=0).astype(float)
    for k in range(1, 10):
        sizes = np.bincount(cluster(grid, variant, k, CONFIG))
        assert len(sizes) == k and sizes.min() > 0 and (np.diff(sizes) <= 0).all()
    with pytest.raises(DataError, match="only 9 different"):
        cluster(grid, variant, 10, CONFIG)
    with pytest.raises(DataError, match="18 training examples are too few"):
        cluster(grid, variant, 19, CONFIG)


@pytest.mark.parametrize("variant", VARIANTS)
def test_cosine_ignores_length(variant):
    lengths = 10 ** np.random.default_rng(0).uniform(-2, 2, size=(100, 1))
    assert agreement(cluster(BLOBS * lengths, variant, 4, ClusteringConfig(distance="cosine")), TRUTH) == 1


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "jaccard"])
def test_average_linkage_matches_scikit_learn(distance):
    dense = np.random.default_rng(0).random((60, 3000)) < 0.5
    config = ClusteringConfig(variants=("agglomerative-svd",), distance=distance)
    oracle = AgglomerativeClustering(5, metric=distance, linkage="average")
    ours = cluster(NOISE, "agglomerative-svd", 5, config, np.packbits(dense, axis=1))
    assert agreement(ours, oracle.fit_predict(dense if distance == "jaccard" else NOISE)) == 1


def test_divisive_clusters_nest():
    coarse, fine = (cluster(NOISE, "divisive-svd", k, CONFIG) for k in (4, 5))
    assert purity(fine, coarse) == 1


def test_medoids_and_purity():
    dense = np.random.default_rng(0).random((100, 999)) < 0.5
    for label, medoid in enumerate(medoids(TRUTH, np.packbits(dense, axis=1))):
        members = np.flatnonzero(label == TRUTH)
        assert medoid == members[cdist(dense[members], dense[members], "jaccard").sum(axis=1).argmin()]
    assert purity(np.array([0, 0, 0, 1, 1]), ["a", "a", "b", "b", "b"]) == 0.8


def test_the_parts_of_the_criteria():
    points, labels = np.array([[0.0], [2], [10], [13], [16]]), np.array([0, 0, 1, 1, 1])
    assert dispersions(points, labels) == (1 + 6, 2 + 18)
    assert one_standard_error(np.array([1, 2, 2.1, 5]), np.array([0, 0, 0.2, 0])) == 1
    assert one_standard_error(np.array([1, 2, 3.0]), np.full(3, 0.1)) == 2
    assert elbow(np.array([10, 6, 2, 1.9, 1.8, 1.7])) == 2


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_criteria_find_planted_clusters(variant):
    curves = k_curves(BLOBS, variant, CONFIG)
    assert curves.ks == [2, 3, 4, 5, 6, 7]
    assert [curves.chosen[name] for name in ("gap-pooled", "silhouette", "elbow")] == [4, 4, 4]
    assert curves.curves["silhouette"][2] == pytest.approx(silhouette_score(BLOBS, TRUTH), abs=1e-5)


def test_both_gaps_match_a_direct_computation():
    def log_dispersions(points, labels):
        variances = np.array([points[labels == label].var(axis=0).sum() for label in range(4)])
        return np.log([variances.sum(), variances @ np.bincount(labels)])

    uniform = np.random.default_rng(7).uniform(BLOBS.min(axis=0), BLOBS.max(axis=0), size=(40, *BLOBS.shape))
    reference = np.array([log_dispersions(u, KMeans(4, n_init=5, random_state=0).fit_predict(u)) for u in uniform])
    curves = k_curves(BLOBS, "kmeans-pca", CONFIG)
    gaps, errors = ([table[name][2] for name in ("gap", "gap-pooled")] for table in (curves.curves, curves.errors))
    np.testing.assert_allclose(gaps, reference.mean(axis=0) - log_dispersions(BLOBS, TRUTH), atol=0.03)
    np.testing.assert_allclose(errors, reference.std(axis=0), rtol=0.5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_range_of_k_shrinks_to_the_data(variant):
    assert k_curves(NOISE[[0, 1, 2, 3] * 3], variant, CONFIG).ks == [2, 3]
    assert k_curves(NOISE[:3], variant, CONFIG).ks == [2]
    with pytest.raises(DataError, match="Too few examples to cluster"):
        k_curves(NOISE[[0, 1] * 5], variant, CONFIG)


@pytest.mark.parametrize("variant", VARIANTS)
def test_planted_clusters_are_stable_and_cuts_through_noise_are_not(variant):
    assert cluster_stability(BLOBS, TRUTH, variant, CONFIG, 8, 0).min() > 0.95
    assert cluster_stability(NOISE, cluster(NOISE, variant, 4, CONFIG), variant, CONFIG, 8, 0).mean() < 0.7


def test_stability_copes_with_a_cluster_per_example():
    stability = cluster_stability(NOISE[:4], np.arange(4), "kmeans-pca", CONFIG, 10, 0)
    np.testing.assert_array_equal(stability, 1)
