"""The two-dimensional map of examples."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist

from circuit_core.analysis.clustering import count_distinct

FEWEST_MAPPED = 8
MAP_NEIGHBOURS = 15
PLACING_NEIGHBOURS = 5


def project(features: np.ndarray, seed: int) -> np.ndarray:
    """[example, 2] by UMAP, the same for the same seed. A handful of examples get their first two features."""
    if len(features) < FEWEST_MAPPED or count_distinct(features) < 3:
        return np.pad(features, ((0, 0), (0, 2)))[:, :2].astype(np.float32)
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    # Left to itself, UMAP compiles its neighbour search anew in every process, which takes longer than the layout.
    count = min(MAP_NEIGHBOURS, len(features) // 2)
    distances, rows = NearestNeighbors(n_neighbors=count).fit(features).kneighbors(features)
    with warnings.catch_warnings(action="ignore"):  # that a seed means one thread, and that `transform` is lost
        model = UMAP(n_neighbors=count, precomputed_knn=(rows, distances), init="pca", min_dist=0.3, random_state=seed)
        return model.fit_transform(features).astype(np.float32)


def place(new_features: np.ndarray, features: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """[new example, 2]: among its nearest stored examples. A copy of a stored example lands on it."""
    squared = cdist(new_features, features, "sqeuclidean")
    nearest = np.argsort(squared, axis=1, kind="stable")[:, :PLACING_NEIGHBOURS]
    weights = 1 / (np.take_along_axis(squared, nearest, axis=1) + 1e-12 * (features.var() or 1))
    # Neighbours can lie on different islands, and their mean in the sea: keep those around the most central one.
    spots = positions[nearest].astype(np.float64)
    apart = np.linalg.norm(spots[:, :, None] - spots[:, None], axis=-1)
    central = np.einsum("nij,nj->ni", apart, weights).argmin(axis=1)
    weights *= apart[np.arange(len(apart)), central] <= 0.1 * np.ptp(positions, axis=0).max()
    return (np.einsum("ni,nid->nd", weights, spots) / weights.sum(axis=1, keepdims=True)).astype(np.float32)
