"""What did this run find?"""

import streamlit as st

from circuit_core.figures.cluster_map import cluster_map
from circuit_core.figures.generalization import cross_matrix, mixture_curves
from circuit_core.figures.method_charts import headline_bars
from circuit_core.reports.findings import finding, low_accuracy
from circuit_core.reports.score_tables import accuracy_table
from circuit_core.schema.results import DcdResults
from pages.widgets.clusters.panel import cluster_card
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.examples import selecting
from pages.widgets.shell.page import KIND_NAMES, current_run, header, presenting

run = current_run()
results = run.results
header(
    run.config.title or run.name,
    f"A {KIND_NAMES[results.kind]} study of {run.manifest.model.name} on {len(run.examples):,} examples. Faithfulness "
    "is how much of the model's behaviour a circuit keeps.",
)


def open_cluster(point: Point) -> None:
    view.go("clusters", rows=None, **selecting(run, point["customdata"]))


def open_cell(point: Point) -> None:
    view.go("generalization", source=point["customdata"][0], target=point["customdata"][1])


def accuracy() -> None:
    panels.heading("Can the model do the task?", "The full model's accuracy, with its 95% interval.")
    if warning := low_accuracy(run):
        text.warning(warning)
    panels.table(accuracy_table(run))
    if results.left_out:
        with st.expander(f"Rows left out ({len(results.left_out):,})"):
            text.plain("\n".join(results.left_out))


words, picture = st.columns([5, 6], gap="medium")
with words:
    main, *more = finding(run)
    text.plain(main, "lead")
    text.plain("\n".join(more))
    if isinstance(results, DcdResults):
        chart(headline_bars(run), "headline", fill=True, alt="Routed faithfulness of the main methods")
    else:
        view.link("generalization", "Compare the circuits", ":material/swap_horiz:")
        accuracy()
with picture:
    if isinstance(results, DcdResults):
        chart(cluster_map(run), "finding", on_click=open_cluster, fill=True, alt="A map of the examples by cluster")
    elif results.kind == "cross-dataset":
        chart(cross_matrix(run), "finding", on_click=open_cell, fill=True, alt="Each circuit on each dataset")
    else:
        chart(mixture_curves(run), "finding", fill=True, alt="Each mixture's circuit on both datasets")

if isinstance(results, DcdResults) and not presenting():
    with st.grid(min_column_width=350):
        for number in range(results.k):
            cluster_card(run, number)
    accuracy()
