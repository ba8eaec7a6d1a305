import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from circuit_core.analysis.features import binarise, reduce
from circuit_core.analysis.routing import AttributionRouter, PromptRouter

TRUTH = np.concatenate([np.arange(600) % 3, np.full(60, 3)])  # the last task is never trained on
TRAIN, VAL, TEST, FOREIGN = np.split(np.arange(660), [150, 300, 600])
NOISE = np.array([0.3, 0.5, 0.8, 0.5])[TRUTH, None]
VALUES = np.random.default_rng(0).normal(size=(4, 960))[TRUTH] + NOISE * np.random.default_rng(1).normal(
    size=(660, 960)
)
BITS = binarise(VALUES, 0.8)
FEATURES = reduce(BITS, 660, 960, TRAIN, ["pca"], 8, 0)["pca"][1]
INPUTS = {AttributionRouter: (FEATURES, BITS), PromptRouter: (VALUES.reshape(660, 4, 12, 20).astype("f4"),)}

routers = pytest.mark.parametrize("kind", INPUTS)


def test_nearest_centroid_matches_scikit_learn():
    labels = np.random.default_rng(0).integers(5, size=len(TRAIN))
    expected = NearestCentroid().fit(FEATURES[TRAIN], labels).predict(FEATURES)
    router = AttributionRouter.fit(FEATURES, BITS, TRAIN, labels, VAL)
    np.testing.assert_array_equal(router.route(FEATURES, BITS).cluster, expected)


def test_cosine_routing_ignores_length():
    features, rows = np.array([[100.0, 0], [0, 1], [1, 0.1]]), np.arange(2)
    for distance, nearest in (("euclidean", 1), ("cosine", 0)):
        router = AttributionRouter.fit(features, BITS[:3], rows, rows, rows[:0], distance)
        assert router.route(features, BITS[:3]).cluster[2] == nearest


@routers
@pytest.mark.parametrize("n_val", [0, 3, 150])
def test_own_examples_are_routed_and_another_task_is_flagged(kind, n_val):
    routing = kind.fit(*INPUTS[kind], TRAIN, TRUTH[TRAIN], VAL[:n_val]).route(*INPUTS[kind])
    np.testing.assert_array_equal(routing.cluster[TEST], TRUTH[TEST])
    assert routing.unlike[TEST].mean() <= 0.1 and routing.unlike[FOREIGN].mean() >= 0.9
    assert np.median(routing.confidence[TEST]) > 0.9 and not routing.confidence[routing.unlike].any()


@routers
def test_confidence_is_low_between_arbitrary_clusters(kind):
    labels = np.random.default_rng(0).integers(2, size=len(TRAIN))
    assert kind.fit(*INPUTS[kind], TRAIN, labels, VAL).route(*INPUTS[kind]).confidence[TEST].mean() < 0.7


@routers
def test_a_stored_router_routes_one_example_as_it_routed_all(kind, tmp_path):
    router = kind.fit(*INPUTS[kind], TRAIN, TRUTH[TRAIN], VAL)
    np.savez(tmp_path / "router.npz", **router.arrays())
    with np.load(tmp_path / "router.npz", allow_pickle=False) as arrays:
        stored = kind.from_arrays(arrays)
    together = router.route(*INPUTS[kind])
    for row in (TEST[0], FOREIGN[0]):
        alone = stored.route(*(values[[row]] for values in INPUTS[kind]))
        assert (alone.cluster[0], alone.unlike[0]) == (together.cluster[row], together.unlike[row])
        assert alone.confidence[0] == pytest.approx(together.confidence[row], abs=1e-4)


@routers
def test_test_examples_do_not_shape_the_router(kind):
    whole = kind.fit(*INPUTS[kind], TRAIN, TRUTH[TRAIN], VAL).arrays()
    without = kind.fit(*(values[:300] for values in INPUTS[kind]), TRAIN, TRUTH[TRAIN], VAL).arrays()
    np.testing.assert_equal(whole, without)


@routers
@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2], [0, 1, 2, 0], [0, 1, 2, 0, 1, 2]])
def test_tiny_clusters_keep_their_members(kind, labels):
    rows = np.arange(len(labels))
    routing = kind.fit(*INPUTS[kind], rows, np.array(labels), VAL[:0]).route(*INPUTS[kind])
    assert routing.cluster[rows].tolist() == labels and not routing.unlike[rows].any()
    assert ((routing.confidence >= 0) & (routing.confidence <= 1)).all()
