"""Numbers, tables and tokens as HTML, which keeps users' text as text and grows in a presentation."""

from collections.abc import Iterable, Sequence

import pandas as pd
import streamlit as st

from circuit_core.queries.quantities import WithInterval
from pages.widgets.shell.text import tag


def stats(*items: tuple[str, str] | tuple[str, str, str]) -> None:
    """Large numbers in a row: each a label, a value and optionally a line below. An interval goes on that line."""
    tiles = []
    for label, value, *below in items:
        number, bounds = (value.number, value.bounds) if isinstance(value, WithInterval) else (value, "")
        small = " · ".join(filter(None, [bounds, *below]))
        tiles.append(f"<div>{tag('span', label, 'muted')}{tag('b', number)}{tag('small', small, 'muted')}</div>")
    st.html(f"<div class='stats'>{''.join(tiles)}</div>")


def table(frame: pd.DataFrame) -> None:
    st.html(f"<div class='scrolls'>{frame.to_html(index=False, border=0, classes='scores', escape=True)}</div>")


def heading(title: str, how_to_read: str = "") -> None:
    """The start of a part of a page."""
    st.html(f"<header class='part'>{tag('h2', title)}{tag('p', how_to_read, 'muted')}</header>")


def chips(title: str, items: Iterable[tuple[str, str]]) -> None:
    """Short facts that wrap, each a name and its detail; nothing if there are none."""
    if shown := "".join(f"<li>{tag('span', name)} {tag('small', detail, 'muted')}</li>" for name, detail in items):
        st.html(f"{tag('h4', title, 'label')}<ul class='chips'>{shown}</ul>")


def token_pairs(clean: Sequence[str], corrupted: Sequence[str], roles: Sequence[str]) -> None:
    """A prompt token by token. Each corrupted token stands below the clean one, marked where they differ."""

    def shown(token: str) -> str:
        return token.replace("\n", "↵").replace("\t", "⇥")

    columns = [
        f"<li class='{'changed' if one != other else ''}'>{tag('small', role, 'muted')}"
        f"{tag('span', shown(one), 'clean')}{tag('span', shown(other), 'corrupted')}</li>"
        for one, other, role in zip(clean, corrupted, roles, strict=True)
    ]
    names = "<li class='names muted'><small></small><span>clean</span><span>corrupted</span></li>"
    st.html(f"<ol class='tokens'>{names}{''.join(columns)}</ol>")
