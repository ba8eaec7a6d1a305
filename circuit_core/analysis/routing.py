"""Giving an unseen example its cluster, from its attribution or from its prompt alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from circuit_core.analysis.clustering import centroids
from circuit_core.analysis.features import points_of, sample_rows
from circuit_core.analysis.novelty import attention_distances, attention_profiles, calibrate, core_distances, core_edges
from circuit_core.schema.config import Distance

ATTENTION_STATISTICS = 4
MAX_FITTED = 1500  # examples that the prompt router learns from
PENALTIES = np.logspace(-3, 1, 9)  # of its ridge regression, per activation
SHARPNESS = np.geomspace(1, 16, 17)  # of its softmax


@dataclass(frozen=True, eq=False)
class Routing:
    """Per example: its cluster, the confidence in that (0 to 1), and whether it is unlike every cluster.

    An unlike example still gets the closest cluster, with confidence 0.
    """

    cluster: np.ndarray
    confidence: np.ndarray
    unlike: np.ndarray


class _Arrays:
    """A dataclass whose fields are all arrays."""

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**arrays)


@dataclass(frozen=True, eq=False)
class AttributionRouter(_Arrays):
    """Routes to the nearest centroid of the reduced features.

    Novelty is judged on the bits: the reduction keeps only the directions in which training examples differ, so it
    drops exactly what is new about another task.
    """

    centres: np.ndarray  # [cluster, dimension]
    cosine: np.ndarray  # whether features are scaled to unit length first
    variance: np.ndarray  # within clusters, along their widest direction
    cores: np.ndarray  # [cluster, edge / 8], from `core_edges`
    radii: np.ndarray  # [cluster]

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        bits: np.ndarray,
        train_rows: np.ndarray,
        train_labels: np.ndarray,
        val_rows: np.ndarray,
        distance: Distance = "euclidean",
    ) -> Self:
        points = points_of(features[train_rows], distance)
        centres = centroids(points, train_labels)
        variance = np.linalg.norm(points - centres[train_labels], ord=2) ** 2 / len(points)

        def distances(fitted: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return core_distances(bits[rows], core_edges(bits, fitted, labels))

        return cls(
            centres=centres,
            cosine=np.array(distance == "cosine"),
            variance=np.array(variance or points.var() or 1.0),
            cores=core_edges(bits, train_rows, train_labels),
            radii=calibrate(distances, train_rows, train_labels, val_rows),
        )

    def route(self, features: np.ndarray, bits: np.ndarray) -> Routing:
        squared = cdist(points_of(features, "cosine" if self.cosine else "euclidean"), self.centres, "sqeuclidean")
        return _routing(-squared / (2 * self.variance), core_distances(bits, self.cores), self.radii)


@dataclass(frozen=True, eq=False)
class PromptRouter(_Arrays):
    """Routes by a linear read-out of activations [example, layer, head, feature] at the prompt's last position.

    A head's features are its output, then `ATTENTION_STATISTICS` numbers on where it attends. Novelty is judged on
    those alone: outputs carry the words themselves, so a new name would look like a new task.
    """

    weights: np.ndarray  # [cluster, activation]
    bias: np.ndarray  # [cluster]
    profiles: np.ndarray  # from `attention_profiles`
    radii: np.ndarray  # [cluster]

    @classmethod
    def fit(
        cls, activations: np.ndarray, train_rows: np.ndarray, train_labels: np.ndarray, val_rows: np.ndarray
    ) -> Self:
        # A sample, with a member of every cluster.
        chosen = np.union1d(sample_rows(len(train_rows), MAX_FITTED, 0), np.unique(train_labels, return_index=True)[1])
        points = _flat(activations[train_rows[chosen]])
        mean = points.mean(axis=0)
        points -= mean
        scale = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points))
        scale += 0.05 * np.median(scale) + 1e-6  # an activation that hardly moves must not become a loud one
        points /= scale
        weights, bias = _read_out(points, train_labels[chosen])
        weights /= scale
        attention = _flat(activations[..., -ATTENTION_STATISTICS:])

        def distances(fitted: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return attention_distances(attention[rows], attention_profiles(attention[fitted], labels))

        return cls(
            weights=weights,
            bias=bias - weights.astype(np.float64) @ mean,
            profiles=attention_profiles(attention[train_rows], train_labels),
            radii=calibrate(distances, train_rows, train_labels, val_rows),
        )

    def votes(self, activations: np.ndarray) -> np.ndarray:
        """[example, cluster]. They are a regression's, so the sum over a group of clusters serves for that group."""
        return _flat(activations) @ self.weights.T + self.bias

    def route(self, activations: np.ndarray) -> Routing:
        distances = attention_distances(_flat(activations[..., -ATTENTION_STATISTICS:]), self.profiles)
        return _routing(self.votes(activations), distances, self.radii)


def _flat(activations: np.ndarray) -> np.ndarray:
    return activations.reshape(len(activations), np.prod(activations.shape[1:])).astype(np.float32, copy=False)


def _read_out(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights [cluster, activation] and a bias that give logits, by ridge regression on centred `points`.

    The penalty, and the factor that turns predictions into logits, are those that do best with each example left out.
    """
    from sklearn.linear_model import RidgeCV

    if labels.max() == 0:
        return np.zeros((1, points.shape[1]), dtype=np.float32), np.ones(1)
    targets, penalties = np.eye(labels.max() + 1)[labels], PENALTIES * points.shape[1]
    # With a named score, `cv_results_` holds the left-out predictions rather than their errors.
    ridge = RidgeCV(penalties, scoring="neg_mean_squared_error", store_cv_results=True).fit(points, targets)
    left_out = ridge.cv_results_[..., penalties.tolist().index(ridge.alpha_)]
    sharpness = min(SHARPNESS, key=lambda factor: np.square(softmax(factor * left_out, axis=1) - targets).sum())
    return (sharpness * ridge.coef_).astype(np.float32), sharpness * ridge.intercept_


def _routing(logits: np.ndarray, distances: np.ndarray, radii: np.ndarray) -> Routing:
    unlike = (distances - radii).min(axis=1) > 0
    confidence = np.where(unlike, 0, softmax(logits, axis=1).max(axis=1))
    return Routing(logits.argmax(axis=1), confidence.astype(np.float32), unlike)
