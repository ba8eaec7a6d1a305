"""What did this run find?"""

import streamlit as st

from circuit_core.figures import circuit_source
from circuit_core.figures.method_charts import headline_bars
from circuit_core.reports.findings import finding, low_accuracy
from circuit_core.reports.score_tables import ACCURACY_KEY, accuracy_table
from circuit_core.schema.kinds import KINDS
from circuit_core.schema.results import CrossDatasetResults, DcdResults, MixtureResults
from pages.widgets.clusters.panel import cluster_card
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.examples import selecting
from pages.widgets.shell.page import current_run, header, presenting

run = current_run()
results, kind = run.results, KINDS[run.config.kind]
header(
    run.config.title or run.name,
    f"A {kind.label} study of {run.manifest.model.name} on {len(run.examples):,} examples. Faithfulness "
    "is how much of the model's behaviour a circuit keeps.",
)


def open_cluster(point: Point) -> None:
    view.go("clusters", rows=None, **selecting(run, point["customdata"]))


def open_cell(point: Point) -> None:
    view.go("generalization", source=point["customdata"][0], target=point["customdata"][1])


def warn() -> None:
    if warning := low_accuracy(run):
        text.warning(warning)


def accuracy() -> None:
    panels.heading("Can the model do the task?", ACCURACY_KEY)
    if isinstance(results, DcdResults):  # for the other kinds it stands beside the finding
        warn()
    panels.table(accuracy_table(run))
    if results.left_out:
        with st.expander(f"Rows left out ({len(results.left_out):,})"):
            text.plain("\n".join(results.left_out))


words, picture = st.columns([5, 6], gap="medium")
with words:
    main, *more = finding(run)
    text.plain(main, "lead")
    text.plain("\n".join(more))
    if not isinstance(results, DcdResults):
        page = "generalization" if isinstance(results, CrossDatasetResults | MixtureResults) else "circuits"
        view.link(page, "Compare the circuits", ":material/swap_horiz:")
        warn()
    elif not results.methods[run.main_method].reason(results.sizes.index(results.size)):
        chart(headline_bars(run), "headline", fill=True, alt="Routed faithfulness of the main methods")
with picture:
    figure = kind.picture(run) if kind.picture else circuit_source.picture(run, circuit_source.stored(run, 0))
    on_click = {"dcd": open_cluster, "cross-dataset": open_cell}.get(run.config.kind)
    chart(figure, "finding", on_click=on_click, fill=True, alt=kind.about)

if not presenting():
    if isinstance(results, DcdResults):
        with st.grid(min_column_width=350):
            for number in range(results.k):
                cluster_card(run, number)
    accuracy()
