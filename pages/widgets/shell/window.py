"""What only the browser knows: the window's size and its theme. A change of either reruns the page."""

from pathlib import Path

import streamlit as st

_SMALLEST = (960, 720)  # a 1280 × 720 screen with the sidebar open
_watcher = st.components.v2.component("window_watcher", js=(Path(__file__).parent / "window.js").read_text())


def window_size() -> tuple[int, int]:
    """The page's usable width and the window's height in pixels, for figures that are laid out in pixels."""
    return st.session_state.get("window-size", _SMALLEST)


def is_dark() -> bool:
    return st.session_state.get("window-dark", st.context.theme.type == "dark")


def watch_window() -> None:
    """For the shell, which calls it on every page."""

    def changed() -> None:
        if look := st.session_state.get("window", {}).get("look"):  # nothing amid a change of page
            width, height, dark = look
            st.session_state.update({"window-size": (width, height), "window-dark": dark})

    _watcher(key="window", data=[*window_size(), is_dark()], on_look_change=changed)
