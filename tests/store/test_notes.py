import errno
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from benchmarks.synthetic_run import synthetic_run
from circuit_core.schema.errors import StoreError
from circuit_core.store import notes
from circuit_core.store.library import open_named
from circuit_core.store.notes_files import notes_path
from circuit_core.store.paths import HOME_VARIABLE


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path))
    return synthetic_run("noted", 30, k=2)


def test_a_name_replaces_the_suggested_one_until_it_is_emptied(run):
    notes.name_cluster(run, 1, " 名前 <b> ")
    assert notes.cluster_names(open_named("noted")) == ["C1 · task0 v0", "C2 · 名前 <b>"]
    notes.name_cluster(run, 1, "")
    assert notes.cluster_names(run)[1] == "C2 · task1 v1"


def test_notes_follow_a_cluster_whose_number_changes(run):
    notes.note_cluster(run, 0, "first")
    rebuilt = synthetic_run("noted", 30, k=2)
    rebuilt.results.clusters.reverse()
    assert notes.cluster_notes(rebuilt) == ["", "first"]


def test_two_tabs_that_edit_one_note_keep_both_texts(run):
    notes.note_node(run, "a9.h9", "mover", seen="")
    notes.note_node(run, "a9.h9", "copies names", seen="")
    assert notes.read_notes(run).nodes == {"a9.h9": "mover\ncopies names"}
    notes.note_node(run, "a9.h9", "", seen="mover\ncopies names")
    assert notes.read_notes(run).nodes == {}


def write_notes(layer):
    for head in range(12):
        notes.note_node(open_named("noted"), f"a{layer}.h{head}", "seen")


def test_processes_that_write_at_once_lose_nothing(run):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        list(pool.map(write_notes, range(6)))
    assert len(notes.read_notes(run).nodes) == 72


@pytest.mark.parametrize("damage", [b'{"names": {"digest0": "half a na', b"\xff\xfe", b"[1]", b""])
def test_a_damaged_file_is_reported_and_kept(run, damage):
    notes_path(run.folder).write_bytes(damage)
    assert "cannot be read" in notes.read_notes(run).problem
    notes.name_cluster(run, 0, "new")
    assert (notes.read_notes(run).problem, notes.cluster_names(run)[0]) == ("", "C1 · new")
    assert [copy.read_bytes() for copy in run.folder.glob("*.damaged-*")] == [damage]


def test_a_full_disk_keeps_the_earlier_notes(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    notes.note_cluster(run, 0, "kept")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        notes.note_cluster(run, 0, "lost")
    assert notes.cluster_notes(run) == ["kept", ""]
