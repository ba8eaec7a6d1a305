"""What cross-dataset and mixture runs report, against the same figures computed from the public verbs."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from planted import dataset, share_kept, source

import circuit_core as cc

SIZE = 0.3
# Under the names of built-in variants, so that they lie on IOI's axes. Two training examples have one pair of halves.
PLACES = {"ioi/abba": "early", "ioi/baba": "last", "ioi/mixed": "last", "ioi/letter": "early"}


@pytest.fixture(scope="module")
def data(planter):
    return {name: planter.rows(place, train=2, test=12) for name, place in PLACES.items()}


@pytest.fixture(scope="module")
def scores(model, data):
    return {name: cc.attribute(model, dataset(rows[:2])) for name, rows in data.items()}


@pytest.fixture(scope="module")
def sources(data, tmp_path_factory):
    return [source(tmp_path_factory.mktemp("data"), name, rows) for name, rows in data.items()]


@pytest.fixture(scope="module")
def crossed(run_tiny, sources):
    return run_tiny("crossed", sources, kind="cross-dataset")


def overlap(model, one, other, size=SIZE):
    a, b = (set(np.argsort(-np.abs(scores))[: model.graph.edges_at(size)]) for scores in (one, other))
    return len(a & b) / len(a | b)


def kept(model, scores, rows):
    return share_kept(model, rows[2:], cc.top_edges(model.graph, scores, SIZE))


def test_split_half_overlap(crossed, model, scores):
    for size, at in zip(crossed.results.sizes, crossed.results.by_size, strict=True):
        assert at.split_half_jaccard == pytest.approx([overlap(model, *pair, size) for pair in scores.values()])
    assert max(crossed.results.by_size[1].split_half_jaccard) < 1


def test_axis_summaries(crossed, model, data, scores):
    means, axes = {name: pair.mean(axis=0) for name, pair in scores.items()}, crossed.results.axes
    assert {axis.axis: axis.datasets for axis in axes} == {"syntax": list(data)[:3], "domain": list(data)[2:]}
    for axis in axes:
        drops = {
            (home, away): kept(model, means[home], data[home]) - kept(model, means[home], data[away])
            for home, away in permutations(axis.datasets, 2)
        }
        assert (axis.drop_from, axis.drop_to) == max(drops, key=drops.get)
        assert axis.largest_drop == pytest.approx(max(drops.values()), abs=1e-3)
        assert np.mean(axis.drop_interval) == pytest.approx(axis.largest_drop, abs=0.15 * np.ptp(axis.drop_interval))
        shared = [overlap(model, means[one], means[other]) for one, other in combinations(axis.datasets, 2)]
        reported = axis.jaccard_min, axis.jaccard_mean, axis.jaccard_max
        assert reported == pytest.approx((min(shared), np.mean(shared), max(shared)))


def test_transfer_and_its_yardstick(crossed, model, data, scores):
    at = crossed.results.by_size[crossed.results.sizes.index(SIZE)]
    home, away = (kept(model, scores["ioi/baba"].mean(axis=0), data[name]) for name in ("ioi/baba", "ioi/letter"))
    cell = at.transfer[1][3]
    expected = away / home, home - away, (home - away) / home
    assert (cell.ratio, cell.difference, cell.relative_drop) == pytest.approx(expected, abs=1e-3)
    assert cell.interval[0] < cell.ratio < cell.interval[1] and at.intervals[1][3][0] < away < at.intervals[1][3][1]
    by_chance = [kept(model, crossed.scores(0, "random"), rows) for rows in data.values()]
    assert at.random_edges == pytest.approx(by_chance, abs=1e-3)


def test_an_even_mixture_takes_half_of_each_dataset(run_tiny, sources, model, data, scores):
    run, (first, second) = run_tiny("mixed", sources[:2], kind="mixture", mixture={"steps": 2}), list(data)[:2]
    blends = [(one + other) / 2 for one, other in product(scores[first], scores[second])]
    (blend,) = (blend for blend in blends if np.allclose(blend, run.scores(1), atol=1e-4))
    results, at = run.results, run.results.sizes.index(SIZE)
    for on, name in enumerate((first, second)):
        expected, (low, high) = kept(model, blend, data[name]), results.intervals[1][on][at]
        assert results.faithfulness[1][on][at] == pytest.approx(expected, abs=1e-3) and low < expected < high
        assert results.jaccard[at][1][2 * on] == pytest.approx(overlap(model, blend, scores[name].mean(axis=0)))
