"""What is shown and said of mechanisms, on a made-up run whose clusters alternate between them."""

import re
from itertools import combinations

import numpy as np
import pytest

from benchmarks.synthetic_run import synthetic_run
from circuit_core import plots
from circuit_core.analysis.published import IOI
from circuit_core.analysis.verdict import verdict_sentences
from circuit_core.figures import style
from circuit_core.figures.group_colours import cluster_colours, mechanism_colour
from circuit_core.graph.graph import Graph
from circuit_core.queries.circuits import overlaps
from circuit_core.queries.results import lead_words
from circuit_core.queries.tree import unconfirmed_from
from circuit_core.reports import score_tables
from circuit_core.reports.csv_tables import run_tables
from circuit_core.reports.findings import finding
from circuit_core.reports.notebook import forms_of
from circuit_core.reports.outline import outline
from circuit_core.reports.published_tables import against_published
from circuit_core.reports.terminal import print_summary
from circuit_core.schema.errors import UserError
from circuit_core.schema.mechanisms import Split
from circuit_core.schema.results import Separation
from circuit_core.store import notes
from circuit_core.store.diagrams import Diagram

ORDER = [0, 3, 1, 4, 2]
SMALL = Graph(4, 4, 8)


@pytest.fixture
def run(store):
    return synthetic_run("grouped", 300, SMALL, k=5, mechanisms=3)


def split(left, right, outcome, divides=True, **more):
    measured = {"separation": 0.4, "interval": (0.3, 0.5), "examples": (20, 20)}
    return Split(left=left, right=right, outcome=outcome, divides=divides, **measured | more)


def test_the_verdict_claims_no_more_than_the_confirmed_borders_prove():
    first, second = split([0], [1], "distinct"), split([2], [3], "distinct")
    root = split([0, 1], [2, 3], "inconclusive", reason="of noise", more_examples=1200)
    main, *_, last = verdict_sentences([first, second, root])
    assert main == "At least 2 distinct mechanisms, and perhaps 4." and "about 1,200 more" in last
    assert verdict_sentences([first, second, split([0, 1], [2, 3], "distinct")])[0] == "4 distinct mechanisms."
    inner = split([0], [1], "inconclusive", divides=False)
    main, *_, last = verdict_sentences([inner, split([0, 1], [2], "distinct")], ["A", "B"])
    assert main == "2 distinct mechanisms: A; B." and "there may be more" in last
    main, last = verdict_sentences([split([0], [1], "same")], ["A", "B"])
    assert main.startswith("Inconclusive") and last == "On held-out examples, C1 and C2 are the same."


def test_a_card_knows_which_borders_are_unconfirmed(run):
    assert [unconfirmed_from(run, number) for number in range(3)] == [[], [], []]
    splits = [split([1, 4], [2], "inconclusive"), split([0, 3], [1, 2, 4], "distinct")]
    run.results = run.results.model_copy(update={"tree": run.results.tree.model_copy(update={"splits": splits})})
    assert [unconfirmed_from(run, number) for number in range(3)] == [[], ["M3"], ["M2"]]


def test_a_users_name_for_a_mechanism_shows_everywhere(run, capsys):
    notes.write(run, "names", run.results.mechanisms[1].id, "<b>Mine")
    notes.write(run, "clusters", run.results.mechanisms[1].id, "A note")
    assert finding(run)[0] == "3 distinct mechanisms: Skill 1; <b>Mine; Skill 3."
    print_summary(run)
    assert "M2 · <b>Mine" in capsys.readouterr().out
    assert "M2 · &lt;b&gt;Mine" in forms_of(run)["text/html"]
    assert ("M2 · <b>Mine", "A note") in [(chapter.title, chapter.note) for chapter in outline(run)]
    tables = run_tables(run)
    assert tables["mechanisms"].loc[1, ["name", "note", "clusters"]].tolist() == ["<b>Mine", "A note", ["C2", "C5"]]
    assert set(tables["examples"].query("cluster == 'C5'").mechanism_name) == {"M2 · <b>Mine"}
    for figure in (plots.cluster_map, plots.mechanism_tree, plots.faithfulness_heatmap):
        assert "M2 · &lt;b&gt;Mine" in str(figure(run).layout.to_plotly_json())


def test_a_cluster_is_one_shade_of_its_mechanisms_hue_in_every_figure(run):
    colours = cluster_colours(run)
    for a, b in combinations(range(5), 2):
        assert colours[a] != colours[b] and style.differ_in_hue(colours[a], colours[b]) == (a % 3 != b % 3)
    assert not any(style.differ_in_hue(colour, mechanism_colour(n % 3)) for n, colour in enumerate(colours))
    for trace in plots.cluster_map(run).data:
        assert {trace.marker.color} == {colours[cluster] for cluster in run.examples.cluster[list(trace.customdata)]}
    bars = plots.circuit_bars(run, run.held_out[0], method=run.main_method).data[0]
    assert (list(bars.customdata), list(bars.marker.color)) == (ORDER, [colours[number] for number in ORDER])
    assert plots.stored(run, 3).colour == colours[3]


def test_rows_and_columns_are_grouped_and_keep_their_own_values(run):
    run.examples["m_clean"] += 3  # no gap is near zero
    figure = plots.faithfulness_heatmap(run, 0.05)
    columns = run.examples.iloc[list(figure.data[1].customdata)]
    assert columns.mechanism.is_monotonic_increasing
    places = [list(run.held_out).index(row) for row in columns.index]
    gaps, corrupted = (columns.m_clean - columns.m_corrupted).to_numpy(), columns.m_corrupted.to_numpy()
    for cells, method, order, own in (
        (figure.data[0], "mechanisms", [0, 1, 2], columns.mechanism),
        (figure.data[2], run.main_method, ORDER, columns.cluster),
    ):
        ratios = (run.patched(method)[:, 5, places] - corrupted) / gaps
        np.testing.assert_allclose(cells.z, [*ratios[order], ratios[own, range(len(own))]], rtol=1e-5)
    composition = plots.composition(run)
    assert [tick[:2] for tick in composition.layout.yaxis.ticktext] == [f"C{number + 1}" for number in ORDER]
    assert next(bar for bar in composition.data if "v3" in bar.name).x.tolist() == [0, 36, 0, 0, 0]
    pair = next(pair for pair in run.results.checks.verdict.separations if (pair.a, pair.b) == (3, 1))
    assert plots.separation(run).data[0].z[1, 2] == pair.advantage
    cells, targets = plots.overlap_figure(run).data
    assert list(targets.customdata[7]) == [3, 1] and cells.z[1, 2] == overlaps(run, run.main_method, 0.05)[3, 1]


def test_each_split_is_drawn_between_its_sides_with_its_own_separation(run):
    figure, splits = plots.mechanism_tree(run), run.results.tree.splits
    rows = dict(zip(figure.data[1].customdata, figure.data[1].y, strict=True))
    marks = [trace for trace in figure.data if trace.xaxis == "x2"]
    for one, mark, words in zip(splits, marks, figure.layout.annotations, strict=True):
        above = [{rows[cluster] < mark.y[0] for cluster in side} for side in (one.left, one.right)]
        assert above in ([{True}, {False}], [{False}, {True}])
        assert (mark.x[0], mark.x[0] + mark.error_x.array[0]) == pytest.approx(
            (100 * one.separation, 100 * one.interval[1])
        )
        assert one.outcome in words.text and words.y == mark.y[0]
    assert [one.outcome for one in splits] == ["same", "same", "distinct", "distinct"]
    table = run_tables(run)["splits"]
    assert table.separation_low.tolist() == [one.interval[0] for one in splits[::-1]]


def test_the_spread_beside_a_headline_is_that_of_the_routed_examples(run):
    run.examples["m_clean"] = np.maximum(run.examples.m_clean, run.examples.m_corrupted + 2)
    held_out = run.examples.iloc[run.held_out]
    patched = run.patched("mechanisms-refined")[held_out.mechanism, 1, range(len(held_out))]
    within = np.mean(np.abs(patched - held_out.m_clean) <= 0.1 * (held_out.m_clean - held_out.m_corrupted))
    assert 0.1 < within < 0.9 and f"{within:.0%} are within 10% of the full model" in " ".join(finding(run))
    figure = plots.headline_bars(run)
    histogram = figure.data[len(figure.data) // 2]
    assert np.array(histogram.customdata)[np.abs(histogram.x - 1) < 0.1].sum() == pytest.approx(within)
    row = run_tables(run)["methods"].query("method == 'mechanisms-refined' and size == 0.01")
    assert row.within_10_percent.item() == pytest.approx(within)


def test_k_randoms_figure_is_beside_best_of_k_and_the_areas(run):
    table, random = score_tables.method_table(run), run.results.methods["k-random"]
    assert set(table.query("Edges == '5%'")["K-Random's best-of-K"]) == {f"{random.best_of_k[5]:.0%}"}
    assert set(table.query("Edges == '1%'")["K-Random's best-of-K"]) == {"not measured"}
    assert score_tables.area_table(run).Method[0] == "K-Random"
    del run.results.methods["k-random"]
    assert score_tables.area_table(run).iloc[0].tolist() == ["K-Random", *["not measured"] * 3]


def test_a_worse_circuit_is_said_to_err_more(run):
    words = lead_words(run, Separation(a=1, b=0, advantage=-0.02, interval=(-0.07, 0.04), holds=False))
    assert "2 points (-4 to 7) above C1's" in words and "margin of 10 points" in words


def test_published_heads_are_counted_in_the_diagram_shown_with_the_others_as_controls(store):
    run = synthetic_run("gpt2", 150, k=2, mechanisms=2)
    assert against_published(run, "mechanisms", 1) is None
    run.manifest = run.manifest.model_copy(update={"model": run.manifest.model.model_copy(update={"name": "gpt2"})})
    run.examples["task"] = np.where(run.examples.mechanism == 1, "ioi", "other")
    assert against_published(run, "mechanisms", 0) is None
    table = against_published(run, "mechanisms", 1, at=5).table
    assert table.Circuit.tolist() == ["M2 · Skill 2", "Control: M1 · Skill 1"]
    for number, shown in zip((1, 0), table["Published heads"], strict=True):
        heads = set(
            re.findall(r"a\d+\.h\d+", " ".join(Diagram.of(run, "mechanisms", number).circuits[5].circuit.edge_names))
        )
        assert shown == f"{len(heads.intersection(IOI.nodes))} of its {len(heads)}"


def test_a_run_of_one_cluster_has_a_mechanism_and_no_tree(store, capsys):
    run = synthetic_run("one", 60, SMALL, k=1, mechanisms=1)
    print_summary(run)
    assert "No verdict" in capsys.readouterr().out and next(outline(run)).title == "Mechanisms"
    with pytest.raises(UserError, match="one cluster"):
        plots.mechanism_tree(run)
