"""Users' files for a new study. Each is copied into the store, so that its study can run again."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from circuit_core.data.columns import NAMES, REQUIRED, match_columns, plain
from circuit_core.data.files.formats import FORMATS
from circuit_core.data.limits import MAX_FILE_BYTES
from circuit_core.data.parts import split_named
from circuit_core.data.readers import read_table
from circuit_core.data.sample import sample_csv
from circuit_core.schema.errors import DataError
from circuit_core.store.cache import digest
from circuit_core.store.files import whole_file, writing
from circuit_core.store.uploads import keep_upload
from pages.widgets.shell import panels, text
from pages.widgets.shell.drafts import kept, recall, remember
from pages.widgets.shell.exports import download

_FILES, _UPLOADS = "new-files", "new-uploads"
_COLUMNS_SHOWN = 12
_TITLES = {"clean": "Clean prompt", "corrupted": "Corrupted prompt", "answer": "Answer", "wrong": "Wrong answer"}
_TITLES |= {"task": "Task (optional)", "split": "Split (optional)"}


def _files() -> list[Path]:
    return [Path(path) for path in recall(_FILES, [])]


def _set_files(paths: list[Path]) -> None:
    remember(_FILES, [str(path) for path in paths])


def _remove(unwanted: Path) -> None:
    _set_files([path for path in _files() if path != unwanted])


def _with_splits_joined(paths: list[Path]) -> list[Path]:
    """Files named train, val and test become one folder, which is read as one dataset with those splits."""
    splits = [path for path in paths if split_named(path.stem)]
    held = [file for path in paths if path.is_dir() for file in path.iterdir()]
    if not splits or len(held + splits) < 2:
        return paths
    folder = splits[0].parents[1] / digest(held, splits) / "splits"
    for path in held + splits:
        with writing(f"a copy of {path.name}"), whole_file(folder / path.name) as file:
            file.write(path.read_bytes())
    return [folder, *(path for path in paths if path.is_file() and path not in splits)]


def _receive(key: str) -> None:
    """A file takes the place of an earlier one of its name, as after a correction."""
    new = [keep_upload(file.name, file.getvalue()) for file in st.session_state[key]]
    _set_files(_with_splits_joined(list({path.name: path for path in _files() + new}.values())))
    st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1  # an empty uploader


@st.cache_data(max_entries=16, show_spinner="Reading the file")
def _first_row(path: Path) -> pd.Series:
    return read_table(path).iloc[0]


def _ordinary_columns(path: Path, header: list[str]) -> dict[str, str]:
    """A mapping that frees the columns which, the user says, only share a name with an optional one of ours."""
    optional = {plain(name): ours for ours, names in NAMES.items() if ours not in REQUIRED for name in names}
    shared = [name for name in header if plain(name) in optional]
    if not shared:
        return {}
    about = "These names have a meaning here. Choose any that mean something else in your file."
    key = f"ordinary-{digest(path.name, shared)}"
    chosen = kept(st.multiselect, "Treat as ordinary columns", key, shared, placeholder="None", help=about)
    return {optional[plain(name)]: "" for name in chosen}


def _columns(path: Path, first_row: pd.Series) -> dict[str, str] | None:
    """Our names for the file's columns, asked for unless they are known. None until each required one has its own."""
    header = list(first_row.index)
    ordinary = _ordinary_columns(path, header)
    try:
        match_columns(path.name, header, ordinary)
        return ordinary
    except DataError:
        text.plain("Say which column is which.", "muted")
    chosen = {}
    with st.grid(min_column_width=130):
        for ours, title in _TITLES.items():
            if ours in ordinary:
                continue
            known = next((place for place, name in enumerate(header) if plain(name) in map(plain, NAMES[ours])), None)
            key = f"column-{ours}-{digest(header)}"
            if theirs := kept(st.selectbox, title, key, header, known, placeholder="Choose"):
                chosen[ours] = theirs
    cells = [cell if len(cell) <= 40 else f"{cell[:39]}…" for cell in first_row]
    panels.table(pd.DataFrame({"Column": header, "First row": cells}).head(_COLUMNS_SHOWN))
    if len(set(chosen.values())) < len(chosen):
        text.error("One column is chosen twice. Each needs its own.")
        return None
    return ordinary | chosen if all(ours in chosen for ours in REQUIRED) else None


def _file_card(path: Path) -> dict[str, Any] | None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            names = ", ".join(sorted(file.name for file in path.iterdir())) if path.is_dir() else path.name
            st.html(text.tag("b", names))
            st.button("Remove", key=f"remove-{digest(path)}", type="tertiary", on_click=_remove, args=(path,))
        try:
            columns = _columns(path, _first_row(path))
        except DataError as error:
            text.error(error)
            return None
    return None if columns is None else {"file": str(path), "columns": columns}


def file_sources() -> list[dict[str, Any] | None]:
    """A source for each file, as a study file would hold it; None for one that is not ready."""
    key = f"{_UPLOADS}-{st.session_state.get(_UPLOADS, 0)}"
    st.file_uploader(
        "Files with the columns clean, corrupted, answer and wrong",
        list(FORMATS),
        accept_multiple_files=True,
        key=key,
        help="Each file is a dataset. Files named train, val and test are one dataset with those splits.",
        on_change=_receive,
        args=(key,),
        max_upload_size=MAX_FILE_BYTES // 10**6,
    )
    if not _files():
        download("A sample file", "sample.csv", lambda: sample_csv().encode())
    return [_file_card(path) for path in _files()] or [None]
