"""The study kind of docs/extending.md reaches every interface with no other edit."""

import json
import shutil

import pandas as pd
import pytest
from extended import ROOT, copy_extended
from small_studies import dcd, small_study, study_file
from tiny_runs import with_positive_gaps

import circuit_core as cc
from benchmarks.app_driver import serve
from circuit_core.schema.errors import StoreError


def test_a_new_kind_runs_opens_and_is_shown(tiny_model_folder, tmp_path, monkeypatch, new_tab):
    copy_extended(tmp_path)
    shutil.copytree(ROOT / "pages", tmp_path / "pages")
    shutil.copy(ROOT / "app.py", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DCD_HOME", str(tmp_path / "store"))
    data = with_positive_gaps(cc.load_model(tiny_model_folder), tmp_path, ["ioi/mixed"])
    ran = dcd("run", study_file(tmp_path, small_study(tiny_model_folder, kind="single", data=data)), cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr

    kept = json.loads(dcd("summary", "small", "--json", cwd=tmp_path).stdout)["faithfulness"]
    sentence = f"One circuit keeps {kept:.0%} of the model"
    assert sentence in ran.stdout
    dcd("export", "small", "--to", "export", "--formats", "html,csv", cwd=tmp_path, check=True)
    assert sentence in next((tmp_path / "export").rglob("*.html")).read_text()
    circuits = pd.read_csv(next((tmp_path / "export").rglob("circuits.csv")), index_col="size")
    assert circuits.faithfulness[0.3] == pytest.approx(kept)
    with pytest.raises(StoreError, match="'single', a kind of study that this DCD Explorer lacks"):
        cc.open_run("small")

    with serve(tmp_path / "store", tmp_path / "app.py") as address:
        tab = new_tab(address)
        tab.open(run="small")
        assert sentence in tab.page.locator(".lead").inner_text() and tab.plot("finding").count() == 1
        for page in ("Circuits", "Example", "Live", "Generalization"):
            tab.go(page)
            assert not tab.problems()
        assert tab.page.get_by_text("small is a single-circuit study").count() == 1
