"""Which runs are here, and how much room do they take?"""

import streamlit as st

from circuit_core.queries.quantities import size_on_disk
from circuit_core.store.cache import cache_size, clear_cache
from circuit_core.store.library import list_runs
from circuit_core.store.paths import home
from pages.widgets.runs.run_list import run_row
from pages.widgets.shell import panels, text
from pages.widgets.shell.page import header


@st.dialog("Clear the cache?")
def confirm_clearing() -> None:
    text.plain(
        "Runs, names and notes stay. Scores and evaluations are computed again when they are next needed: by a "
        "running or resumed job, or by a lasso on the Live page. That includes those of dcd prepare."
    )
    with st.container(horizontal=True):
        if st.button("Clear it", type="primary", on_click=clear_cache) | st.button("Keep it"):
            st.rerun()


header("Which runs are here?", f"Each is a folder under {home()}, and opens wherever it is copied to.")
entries = list_runs()
with st.container(key="run-list", gap="xsmall"):
    for entry in entries:
        run_row(entry)
if not entries:
    text.plain("None yet. Start one under New run.", "muted")

panels.heading("The cache", "Scores and evaluations that make a study resume, and a lasso answer at once.")
with st.container(key="cache", horizontal=True, vertical_alignment="center", gap="medium"):
    size = cache_size()
    with st.container(width="content"):
        panels.stats(("On disk", size_on_disk(size) if size >= 1e6 else "under 1 MB" if size else "Empty"))
    if st.button("Clear the cache", icon=":material/mop:", disabled=not size):
        confirm_clearing()
