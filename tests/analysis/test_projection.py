import numpy as np
import pytest

from circuit_core.analysis.features import neighbours
from circuit_core.analysis.projection import place, project

TRUTH = np.arange(90) % 3
FEATURES = (12 * np.eye(3, 6)[TRUTH] + np.random.default_rng(0).normal(size=(90, 6))).astype("f4")


def test_the_map_is_repeatable_and_keeps_clusters_apart():
    positions = project(FEATURES, 3)
    np.testing.assert_array_equal(positions, project(FEATURES, 3))
    assert all((TRUTH[neighbours(positions, row, 5)] == TRUTH[row]).all() for row in range(90))


@pytest.mark.parametrize("rows", [range(2), range(7), range(8), range(11), [0] * 20, [0, 1, 2] * 20])
def test_few_or_repeated_examples_get_a_map(rows):
    positions = project(FEATURES[list(rows)], 0)
    assert positions.shape == (len(rows), 2) and positions.dtype == np.float32 and np.isfinite(positions).all()


def test_a_stored_example_is_placed_on_itself():
    positions = np.random.default_rng(1).normal(size=(90, 2))
    np.testing.assert_allclose(place(FEATURES[:9], FEATURES, positions), positions[:9], atol=1e-4)


def test_an_example_between_two_islands_lands_on_one():
    features = np.array([[-1.0], [-1.1], [-1.2], [1.0], [1.1], [1.2]])
    positions = np.array([[0, 0], [0, 1], [1, 0], [20, 20], [20, 21], [21, 20]], dtype=float)
    assert place(np.array([[-0.05]]), features, positions).max() < 1


def test_neighbours_leave_out_the_example_but_not_its_twin():
    assert neighbours(np.array([[5.0], [0], [5], [4], [9]]), 2, 3).tolist() == [0, 3, 4]
