"""A table of examples that opens the one clicked."""

import numpy as np
import streamlit as st

from circuit_core.queries.examples import example_table
from circuit_core.reports.csv_tables import to_csv
from circuit_core.store.run import Run
from pages.widgets.shell import view
from pages.widgets.shell.exports import download


def selecting(run: Run, row: int) -> dict[str, object]:
    """The parameters that select an example and, in a DCD run, its cluster."""
    clustered = run.config.kind == "dcd"
    return {"example": row} | ({"cluster": view.label(run, run.examples["cluster"][row])} if clustered else {})


def open_example(run: Run, row: int) -> None:
    view.go("example", **selecting(run, row))


def examples_table(run: Run, rows: np.ndarray, key: str, groups: np.ndarray | None = None) -> None:
    identity = f"{key}-{run.name}-{hash(rows.tobytes())}"  # a selected cell must not outlive its rows

    def clicked() -> None:
        if cells := st.session_state[identity].selection.cells:
            open_example(run, int(rows[cells[0][0]]))

    table = example_table(run, rows, groups)
    shares = {name: st.column_config.NumberColumn(format="%.2f") for name in ("Confidence", "Faithfulness")}
    with st.container(key=key):
        st.dataframe(
            table,
            key=identity,
            column_config=shares | {"_index": st.column_config.NumberColumn("Row", format="%d", width=55)},
            on_select=clicked,
            selection_mode="single-cell",
            placeholder="",
        )
    download("These examples (CSV)", f"{key}.csv", lambda: to_csv(table.reset_index(names="Row")))
