"""Fields for names and notes. Each saves itself when it loses focus; a presentation shows the note as text."""

from collections.abc import Callable

import streamlit as st

from circuit_core.schema.errors import StoreError
from circuit_core.store import notes
from circuit_core.store.run import Run
from pages.widgets.shell import text
from pages.widgets.shell.page import presenting


def _saved_field(
    widget: Callable[..., object], label: str, key: str, stored: str, save: Callable[[str], None], placeholder: str
) -> None:
    unsaved = f"unsaved-{key}"

    def changed() -> None:
        try:
            save(st.session_state[key])
            st.session_state.pop(unsaved, None)
        except StoreError as error:
            st.session_state[unsaved] = (st.session_state[key], str(error))

    # What could not be saved stays in the field, so that a full disk does not take the user's words.
    st.session_state[key], problem = st.session_state.get(unsaved, (stored, ""))
    widget(label, key=key, on_change=changed, placeholder=placeholder)
    if problem:
        text.error(problem)
        st.button("Try saving again", key=f"retry-{key}", on_click=changed)


def _note_field(label: str, key: str, stored: str, save: Callable[[str, str], None]) -> None:
    if not presenting():
        _saved_field(st.text_area, label, key, stored, lambda note: save(note, stored), "What do you make of it?")
    elif stored:
        text.plain(stored, "note")


def cluster_name_field(run: Run, cluster: int, suggested: str) -> None:
    name = notes.circuit_ids(run)[cluster]
    stored = notes.read_notes(run).names.get(name, "")
    key = f"name-{run.name}-{name}"
    _saved_field(st.text_input, "Name", key, stored, lambda new: notes.name_cluster(run, cluster, new), suggested)


def cluster_note_field(run: Run, cluster: int) -> None:
    key = f"note-{run.name}-{notes.circuit_ids(run)[cluster]}"
    stored = notes.cluster_notes(run)[cluster]
    _note_field("Note", key, stored, lambda note, seen: notes.note_cluster(run, cluster, note, seen))


def node_note_field(run: Run, node: str) -> None:
    stored = notes.read_notes(run).nodes.get(node, "")
    key = f"node-note-{run.name}-{node}"
    _note_field(f"Note on {node}", key, stored, lambda note, seen: notes.note_node(run, node, note, seen))
