"""Questions to a stored run, on made-up runs whose pattern is known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.synthetic_run import synthetic_run
from circuit_core.queries.examples import nearest_examples, search_examples, showcase
from circuit_core.queries.partitions import repartition
from circuit_core.queries.quantities import percent
from circuit_core.queries.variants import LOW_MARK, low_datasets
from circuit_core.schema.config import ClusteringConfig
from circuit_core.store.library import open_run
from circuit_core.store.paths import HOME_VARIABLE
from pages.widgets.shell import panels


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path))
    return synthetic_run("dcd", 150, k=3, word="<i>$x$")


def test_a_preview_finds_the_planted_clusters_and_merges_them_whole(run):
    assert adjusted_rand_score(repartition(run, "divisive-svd", 3).labels, run.examples.cluster) == 1
    coarser = repartition(run, "kmeans-pca", 2)
    assert (pd.Series(coarser.labels).groupby(run.examples.cluster).nunique() == 1).all()


def test_a_preview_at_a_study_s_own_k_gives_its_stored_labels():
    demo = open_run("demo/all-tasks")
    for algorithm in demo.config.clustering.variants:
        stored = demo.array(f"labels/dcd-{algorithm}")
        np.testing.assert_array_equal(repartition(demo, algorithm, stored.max() + 1).labels, stored)


def test_an_example_among_its_own(run):
    row = showcase(run, 2)
    assert row in run.held_out
    assert set(run.examples.cluster[nearest_examples(run, row)[:20]]) == {2}
    assert search_examples(run, "<I>$X$ 12,").tolist() == [12]


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_neighbours_follow_the_run_s_reduction_and_distance(run, monkeypatch, distance):
    svd = np.random.default_rng(0).normal(size=(150, 5))
    monkeypatch.setattr(run, "array", {"features/svd": svd, "features/pca": svd[::-1]}.get)
    clustering = ClusteringConfig(variants=("kmeans-svd",), distance=distance)
    run.config = run.config.model_copy(update={"clustering": clustering})
    expected = NearestNeighbors(n_neighbors=10, metric=distance).fit(svd).kneighbors(return_distance=False)[7]
    np.testing.assert_array_equal(nearest_examples(run, 7)[:10], expected)


def test_a_variant_is_low_by_its_accuracy_and_not_by_its_name(run):
    run.examples["dataset"] = run.examples["variant"]
    run.examples["variant"] = run.examples["variant"].replace({"v0": f"v0{LOW_MARK}"})
    assert low_datasets(run, ["v0", "v1", "v2"]) == [False, False, True]


def test_a_tile_sets_an_interval_apart_but_not_a_user_s_brackets(monkeypatch):
    written = []
    monkeypatch.setattr("streamlit.html", written.append)
    panels.stats(("Faithfulness", percent(0.78, (0.74, 0.81))), ("Answer", "f (x)"))
    assert all(f">{text}<" in written[0] for text in ("78%", "74 to 81", "f (x)"))


def test_queries_and_figures_import_no_slow_library():
    code = """
import importlib, pkgutil, sys
from circuit_core import plots, queries
for module in pkgutil.iter_modules(queries.__path__, "circuit_core.queries."):
    importlib.import_module(module.name)
print(*{"sklearn", "scipy", "umap", "numba", "torch"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
