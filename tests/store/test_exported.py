"""Exporting into a folder that an earlier export wrote."""

import pytest

from benchmarks.synthetic_run import synthetic_run
from circuit_core.figures.export import export_run
from circuit_core.graph.graph import Graph
from circuit_core.schema.errors import UserError


def test_only_unedited_files_of_other_results_are_removed(store, tmp_path):
    def files():
        return {path for path in out.rglob("*") if path.is_file()}

    out = tmp_path / "out"
    before, after = (synthetic_run(f"k{k}", 60, Graph(2, 2, 8), k=k) for k in (4, 2))
    earlier = export_run(before, out, ["json"]) + export_run(before, out, ["graphml"])
    assert files() == set(earlier)
    edited, own = out / "circuits/dcd-kmeans-pca-4-5pct.json", out / "circuits/dcd-kmeans-pca-9-5pct.json"
    assert edited in earlier
    for path in (edited, own):
        path.write_text("mine")
    with pytest.raises(UserError):
        export_run(after, out, ["pdf"])
    assert files() == {*earlier, own}
    later = export_run(after, out, ["json"])
    assert files() == {*later, edited, own}
