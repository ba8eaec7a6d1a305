import shutil

import pytest
from made_runs import made_run

from circuit_core.store import paths


@pytest.fixture(params=["installed", "checkout"])
def shipped(request, store, tmp_path, monkeypatch):
    """Stands in for the shipped runs, and returns a function that builds `demo/all-tasks` as a new release would.

    In a checkout they are in the user's store itself.
    """
    root = store if request.param == "checkout" else tmp_path / "bundle"
    for module in ("paths", "run", "notes_files"):
        monkeypatch.setattr(f"circuit_core.store.{module}.SHIPPED", root)
    paths.shipped_folders.cache_clear()

    def release(**changes):
        with monkeypatch.context() as patch:
            patch.setenv("DCD_HOME", str(tmp_path / "build"))
            built = made_run("built", **changes).folder
        shutil.rmtree(root / "demo/all-tasks", ignore_errors=True)
        (root / "demo").mkdir(parents=True, exist_ok=True)
        built.rename(root / "demo/all-tasks")

    release()
    yield release
    paths.shipped_folders.cache_clear()
