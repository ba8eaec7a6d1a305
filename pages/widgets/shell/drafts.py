"""Keeping what users type through a change of page, a reload or a closed popover. drafts.js is the browser's half.

There are three sorts of field:

    kept     a setting that belongs to this tab, and is restored from the tab's own storage
    unsent   part of a form that waits to be sent, which the browser fills in again
    written  a name or a note (writing.py), which goes to the store, if need be from the next page that opens
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from circuit_core.store.cache import digest

_KEPT, _WRITTEN, _RESTORED = "drafts-kept", "drafts-written", "drafts-restored"
_watcher = st.components.v2.component("drafts", js=(Path(__file__).parent / "drafts.js").read_text())


def _table(name: str) -> dict[str, Any]:
    return st.session_state.setdefault(name, {})


def remember(name: str, value: Any) -> None:
    """Keeps any JSON value for as long as this tab is open. Call it from a callback."""
    _table(_KEPT)[digest(name)] = value


def recall(name: str, default: Any = None) -> Any:
    return _table(_KEPT).get(digest(name), default)


def kept(widget: Callable[..., Any], label: str, name: str, *args: Any, **looks: Any) -> Any:
    """A widget that keeps its value while it is hidden, while the user is on other pages, and through a reload."""
    # Restoring a value makes a new widget, or the browser could send the old one's default back as a change.
    times_restored = _table(_RESTORED).get(digest(name), 0)
    key = f"kept-{times_restored}-{digest(name)}"
    if times_restored and not st.session_state.get(f"changed-{key}"):
        st.session_state[key] = recall(name)

    def changed() -> None:
        if key in st.session_state:  # not amid a change of page
            st.session_state[f"changed-{key}"] = True
            remember(name, st.session_state[key])

    return widget(label, *args, key=key, on_change=changed, persist_state="session", **looks)


def unsent(*about: object) -> DeltaGenerator:
    """A container for a form. Until it is sent, its text comes back whenever a form `about` the same is drawn."""
    return st.container(key=f"unsent-{digest(*about)}")


def confirm_written(name: str, text: str) -> None:
    """Tells the browser that it need not hold on to this text."""
    _table(_WRITTEN)[name] = text


def watch_typing(save_written: Callable[[str, str, str], None]) -> None:
    """For the shell. `save_written` gets a field's name, its text, and the text that the user started from."""

    def receive() -> None:
        for draft in st.session_state.get("drafts", {}).get("stranded") or []:  # nothing amid a change of page
            name = draft["name"]
            if draft["sort"] == "written":
                save_written(name, draft["value"], draft["seen"])
            else:
                _table(_KEPT)[name] = draft["value"]
                _table(_RESTORED)[name] = _table(_RESTORED).get(name, 0) + 1

    _watcher(key="drafts", data={"kept": _table(_KEPT), "written": _table(_WRITTEN)}, on_stranded_change=receive)
