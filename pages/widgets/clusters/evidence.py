"""Whether to believe a DCD run's clusters."""

import streamlit as st

from circuit_core.figures.cluster_charts import separation
from circuit_core.queries.quantities import decimal, percent
from circuit_core.queries.results import results_of
from circuit_core.reports.score_tables import stability_table
from circuit_core.schema.results import Checks, DcdResults
from circuit_core.store.run import Run
from pages.widgets.shell import panels, text
from pages.widgets.shell.charts import chart


def _confounds(checks: Checks) -> None:
    panels.heading("Could something simpler explain it?", "The share of the clustering that each alone explains.")
    panels.stats(*((name.capitalize(), percent(share)) for name, share in checks.confounds.items()))
    if checks.second_corruption is not None:
        panels.heading("Does it survive a second corruption?", "1 is the same clustering, and 0 is chance.")
        panels.stats(("Adjusted Rand index", decimal(checks.second_corruption)))


def _soundness(results: DcdResults) -> None:
    panels.heading("Are the scores and the routers sound?", "Lower is better.")
    panels.stats(
        ("Integration error", percent(results.integration_error), "the median example"),
        *(("Unlike any cluster", percent(share), f"held out, by {router}") for router, share in results.unlike.items()),
    )


def evidence_section(run: Run) -> None:
    results = results_of(run, DcdResults)
    if results.checks is None:
        st.info("This run skipped its checks. For a verdict, run its study with `enabled = true` under `[checks]`.")
        _soundness(results)
        return
    verdict = results.checks.verdict
    text.plain(verdict.summary, "lead")
    left, right = st.columns(2, gap="large")
    with left:
        if verdict.separations:
            panels.heading(
                "Does each circuit win at home?",
                "How many points lower its error is. ✓: the paired interval is above zero, and the lead beats the "
                f"{round(100 * verdict.chance)} points that random partitions reach.",
            )
            chart(separation(run), "separation", alt="Each circuit's lead over each other one")
        _soundness(results)
    with right:
        panels.heading("Does it survive resampling?", "Mean Jaccard overlap with resampled clusters and circuits.")
        panels.table(stability_table(run))
        _confounds(results.checks)
