"""A run's files, read back with other libraries."""

import csv
import io
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic_run import synthetic_run
from circuit_core.figures import export
from circuit_core.figures.export import export_run, export_zip
from circuit_core.graph.formats import read_circuit
from circuit_core.graph.graph import Graph
from circuit_core.reports.csv_tables import run_tables, to_csv
from circuit_core.schema.errors import UserError
from circuit_core.store import notes
from circuit_core.store.library import open_named


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("DCD_HOME", str(tmp_path / "store"))


def cells(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_text_is_never_a_formula_and_numbers_stay_numbers():
    risky, harmless = ["=1+1", "+1", "-x", "@a", " =1", "\t1", "\n=1"], ["a=1", 'a;"b",\nc', "007", "é", "NA"]
    header, *rows = cells(to_csv(pd.DataFrame({"=name": risky + harmless, "number": -1.5, "list": [["=a"]] * 12})))
    assert header == ["'=name", "number", "list"]
    assert rows == [[text, "-1.5", '["=a"]'] for text in [f"'{text}" for text in risky] + harmless]


def test_files_hold_the_circuits_with_names_and_notes(tmp_path):
    run = synthetic_run("small", 60, Graph(6, 8, 64), k=2)
    notes.name_cluster(run, 1, "../<b>=1")
    notes.note_cluster(run, 1, "=SUM(A1)")
    notes.note_node(run, "logits", "the end")
    out = tmp_path / "out"
    paths = export_run(run, out)
    assert sorted(paths) == sorted(path for path in out.rglob("*") if path.is_file())

    for stem, circuit in (
        ("dcd-kmeans-pca-2-5pct", run.circuit(1)),
        ("dcd-refined-2-2pct", run.circuit(1, "dcd-refined", 0.02)),
    ):
        assert read_circuit(out / f"circuits/{stem}.json")[0].edge_names == circuit.edge_names
        network, edges = nx.read_graphml(out / f"circuits/{stem}.graphml"), pd.read_csv(out / f"circuits/{stem}.csv")
        assert network.number_of_edges() == len(circuit)
        assert "C2 · ../<b>=1" in network.graph["name"]
        assert (network.graph["note"], network.nodes["logits"]["note"]) == ("=SUM(A1)", "the end")
        assert sorted(edges.edge) == sorted(circuit.edge_names)
        assert edges.score.abs().is_monotonic_decreasing
    assert cells((out / "tables/notes.csv").read_bytes())[1:] == [["C2 · ../<b>=1", "'=SUM(A1)"], ["logits", "the end"]]
    with zipfile.ZipFile(io.BytesIO(export_zip(run, ["csv"]))) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            path.relative_to(out).as_posix(): path.read_bytes() for path in paths if path.suffix == ".csv"
        }


def read_back(name):
    run = open_named(name)
    return run, {name: pd.read_csv(io.BytesIO(to_csv(table))) for name, table in run_tables(run).items()}


def test_dcd_tables_equal_the_run():
    run, tables = read_back("demo/all-tasks")
    result, own = run.results.methods[run.main_method], tables["methods"].query("method == @run.main_method")
    np.testing.assert_allclose(own.routed, result.routed)
    np.testing.assert_allclose(own[["kl_low", "kl_high"]], result.intervals["kl"])
    assert tables["examples"].clean.tolist() == run.examples.clean.tolist()
    assert tables["examples"].cluster.tolist() == [run.results.clusters[c].label for c in run.examples.cluster]
    assert tables["example-faithfulness"].row.tolist() == run.held_out.tolist()


def test_cross_dataset_and_mixture_tables_equal_their_runs():
    run, tables = read_back("demo/ioi-variants")
    pairs, names = tables["pairs"].query("size == @run.results.size"), run.results.datasets
    matrix = pairs.pivot(index="discovered_on", columns="evaluated_on", values="faithfulness").loc[names, names]
    np.testing.assert_allclose(matrix, np.array(run.results.faithfulness, dtype=float))
    run, tables = read_back("demo/mixture")
    table = tables["mixtures"]
    curve = table[(table.share_of_second == 0) & (table.evaluated_on == run.results.datasets[1])]
    np.testing.assert_allclose(curve.faithfulness, run.results.faithfulness[0][1])


def test_a_refusal_says_what_to_do_and_writes_nothing(tmp_path, monkeypatch):
    run, out = synthetic_run("small", 60, Graph(2, 2, 8), k=2), tmp_path / "out"
    with pytest.raises(UserError, match="Choose from html, diagrams, csv"):
        export_run(run, out, ["html", "pdf"])
    monkeypatch.setattr(export, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"dcd-explorer\[images\]"):
        export_run(run, out, ["html", "svg"])
    assert not out.exists()
    out.write_text("a file")
    with pytest.raises(UserError, match="Choose another folder"):
        export_run(run, out, ["csv"])
    assert out.read_text() == "a file"


def test_images_without_a_browser_say_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setattr("choreographer.browsers.Chromium.find_browser", lambda *args, **kwargs: None)
    with pytest.raises(UserError, match="Images need Chrome"):
        export_run(synthetic_run("small", 60, Graph(2, 2, 8), k=2), tmp_path / "out", ["html", "png"])
    assert not (tmp_path / "out").exists()
