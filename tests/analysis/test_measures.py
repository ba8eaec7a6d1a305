import numpy as np
import pytest

from circuit_core.analysis import measures
from circuit_core.analysis.transfer import transfer
from circuit_core.schema.config import SIZES


def test_faithfulness_is_a_ratio_of_means_and_an_examples_own_may_be_undefined():
    clean, corrupted = np.tile([5.0, 3, 1.01, 0], 5), np.ones(20)
    patched = np.tile([3.0, 3, 2, 1], 5)
    assert measures.faithfulness(patched, clean, corrupted) == pytest.approx(5 / 5.01)
    np.testing.assert_equal(measures.per_example_faithfulness(patched, clean, corrupted)[:4], [0.5, 1, np.nan, np.nan])
    assert np.isnan(measures.faithfulness(patched, corrupted, clean))


@pytest.mark.parametrize(
    ("clean", "gaps", "edges", "reason"),
    [
        (3, [2, 3, 2, 3, 2], None, None),
        (3, [2, 3, 2, 3, 2], [0, 4], None),
        (3, [2, 3, 2, 3], None, "too few examples to measure on (4, where it takes 5)"),
        (3, [], None, "too few examples"),
        (
            1,
            [-1, 0, 1, 2, 3],
            None,
            "does not change the answer clearly (the metric is 1 on clean prompts, and the gap 1 ± 2)",
        ),
        (1, [0, 1, 2, 3, 4], None, None),  # 2 ± 1.96
        (3, [0.2] * 500, None, "does not change the answer"),  # certain, but it leaves 2.8 of 3
        (3, [0] * 5, None, "does not change the answer"),
        (-3, [-5, -6, -5, -6, -5], None, "may be exchanged"),
        (3, [2, 3, 2, 3, 2], 0, "the circuit is empty"),
        (3, [2, 3, 2, 3, 2], [0, 0], "the circuits are empty"),
    ],
)
def test_why_examples_support_no_faithfulness(clean, gaps, edges, reason):
    clean = np.full(len(gaps), float(clean))
    found = measures.why_no_faithfulness(clean, clean - np.array(gaps), edges)
    assert found is None if reason is None else reason in found


def test_a_corruption_that_does_nothing_almost_never_gets_a_faithfulness():
    rng = np.random.default_rng(0)
    draws = [2 + rng.normal(0, 0.35, (2, count)) for count in rng.integers(5, 200, 400)]
    assert sum(np.isfinite(measures.faithfulness(clean, clean, corrupted)) for clean, corrupted in draws) <= 2


def test_overshoot_does_not_cancel_in_the_error():
    clean, corrupted, patched = np.full(6, 4.0), np.zeros(6), np.tile([2.0, 6], 3)
    assert measures.faithfulness(patched, clean, corrupted) == 1
    assert measures.ratio_of_means(*measures.error_terms(patched, clean, corrupted)) == 0.5


def test_areas_of_known_curves():
    assert measures.areas(np.full(10, 1.5), SIZES) == pytest.approx({"cpr": 1.4985, "cmd": 0.4995, "cmd_prime": 0})
    assert measures.areas(np.array(SIZES), SIZES)["cmd_prime"] == pytest.approx(0.999**2 / 2)


def test_an_interval_is_the_central_95_percent():
    assert measures.interval(np.arange(1001.0)) == pytest.approx((25, 975))


def test_intervals_cover_the_true_ratio_about_95_times_in_100():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        gap = rng.gamma(4, size=80)
        low, high = measures.estimate(0.7 * gap + rng.normal(size=80), gap)[1]
        covered += low < 0.7 < high
    assert 180 <= covered <= 198
    assert measures.estimate(np.zeros(0), np.zeros(0)) == (None, None)
    assert measures.estimate(np.array([5.0]), np.array([2.0])) == (2.5, None)


@pytest.mark.parametrize(
    ("source", "target", "ratio", "band", "reason"),
    [
        (0.8, 0.6, 0.75, "good", ""),
        (1.0, 0.7, 0.7, "good", ""),
        (1.0, 0.5, 0.5, "partial", ""),
        (0.8, -0.2, -0.25, "poor", ""),
        (0.4, 0.4, 1, None, "only 0.40"),
        (-0.1, 0.5, None, None, "source is not positive"),
    ],
)
def test_transfer(source, target, ratio, band, reason):
    found = transfer(source, target, np.full(9, source), np.full(9, target))
    assert (found.ratio, found.band) == (pytest.approx(ratio), band) and reason in found.reason
