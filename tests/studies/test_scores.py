"""Scores streamed from the cache."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from circuit_core.compute.scores import Scores
from circuit_core.store.cache import Chunk


@pytest.mark.parametrize("n_groups", [1, 2, 3, 5])
def test_means_are_the_same_to_the_bit_on_any_number_of_threads(n_groups, tmp_path, monkeypatch):
    monkeypatch.setenv("DCD_HOME", str(tmp_path))
    rng = np.random.default_rng(0)
    half = rng.standard_normal((30, 32_491), dtype=np.float32)
    values = np.vstack([half, -half])  # the first group's mean is then nothing but rounding
    scores = Scores([(np.arange(60), Chunk("0" * 32, lambda: {"scores": values}))], [None] * 60, values.shape[1])
    groups = [np.arange(60), *(rng.permutation(60)[:21] for _ in range(n_groups - 1))]
    with threadpool_limits(1):
        alone = scores.means(groups)
    with threadpool_limits(2):
        np.testing.assert_array_equal(scores.means(groups), alone)
    np.testing.assert_allclose(alone, [values[rows].mean(axis=0) for rows in groups], atol=1e-6)
