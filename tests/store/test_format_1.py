"""A store of format 1 opens whole.

The files in format-1/ were written by the release that used that format. Its run was renamed from `first-name` to
`mine` after a view of it was saved.
"""

import shutil
from pathlib import Path

import pytest
from made_runs import FORMAT_1_RUN, made_run

from circuit_core.store import notes, views
from circuit_core.store.library import delete_run, open_named, rename_run


@pytest.fixture(autouse=True)
def _old_store(store):
    shutil.copytree(Path(__file__).parent / "format-1", store)
    shutil.copytree(FORMAT_1_RUN, store / "mine")


def assert_whole(own="mine", viewed="mine"):
    for run in map(open_named, (own, "demo/all-tasks")):
        assert notes.cluster_names(run)[1] == "C2 · Movers 名前"
        assert notes.cluster_notes(run)[1] == "two\nlines"
        assert notes.read_notes(run).nodes["a1.h0"] == "copies"
    assert notes.cluster_notes(open_named("demo/transfer"))[0] == "a dataset"
    assert [(view.title, view.page, view.query) for view in views.read_talk().views] == [
        ("On first-name", "clusters", {"run": viewed, "cluster": "C2"}),
        ("On demo/all-tasks", "clusters", {"run": "demo/all-tasks", "cluster": "C2"}),
        ("No run", "runs", {"run": ""}),
    ]


def test_it_opens_and_takes_new_notes(store):
    assert_whole()
    for name in ("mine", "demo/all-tasks"):
        notes.note_node(open_named(name), "m0", "new")
        assert notes.read_notes(open_named(name)).nodes == {"a1.h0": "copies", "m0": "new"}
    assert_whole()
    assert not list(store.rglob("*.notes.json"))


def test_it_outlasts_a_rename_and_new_runs_under_its_names():
    rename_run("mine", "renamed")
    for name in ("mine", "first-name"):
        assert not notes.read_notes(made_run(name)).nodes
    assert_whole("renamed", "renamed")


@pytest.mark.parametrize(("replace", "viewed"), [(True, "mine"), (False, "mine.earlier")])
def test_it_outlasts_running_the_study_again(replace, viewed):
    made_run("mine", replace=replace)
    assert_whole("mine", viewed)
    assert_whole(viewed, viewed)


@pytest.mark.parametrize("name", ["demo", "demo/all-tasks"])
def test_it_outlasts_deleting_a_run_that_held_the_notes_on_shipped_runs(name, store):
    shutil.copytree(FORMAT_1_RUN, store / name, dirs_exist_ok=True)
    delete_run(name)
    assert_whole()


def test_a_run_that_hides_a_shipped_one_keeps_the_notes_that_they_shared(store):
    shutil.copytree(FORMAT_1_RUN, store / "demo/all-tasks")
    notes.note_node(open_named("mine"), "m0", "new")
    assert notes.read_notes(open_named("demo/all-tasks")).nodes == {"a1.h0": "copies"}


def test_a_view_of_a_run_that_format_1_replaced_still_shows_it(store):
    path = store / "saved-views.json"
    text = path.read_text(encoding="utf-8").replace(open_named("mine").manifest.fingerprint, "of the run before")
    path.write_text(text.replace('"first-name"', '"mine"'), encoding="utf-8")
    assert_whole()
    rename_run("mine", "renamed")
    assert_whole("renamed", "renamed")
