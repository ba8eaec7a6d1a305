"""The package as it is used from a notebook."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import circuit_core as cc
from circuit_core.data.encode import encode
from circuit_core.engine import api, progress_bar
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.graph.graph import Graph

NAMES = ["Ann", "Tom", "Kate", "Paul", "Mary", "John", "Rose", "Bob"]
PROMPTS = [f"{a} and {b} met{' again' * (place % 3)}." for place, (a, b) in enumerate(pairwise(NAMES))]
DATA = cc.Dataset(
    cc.Example(f"{prompt} {b} saw", f"{prompt} Joe saw", a, b)
    for prompt, (a, b) in zip(PROMPTS, pairwise(NAMES), strict=True)
)
GRAPH = Graph(2, 2, 8)
PATH = cc.Circuit.from_edges(GRAPH, ["input->m0", "m0->logits"])
PLOTLY = "application/vnd.plotly.v1+json"


@pytest.fixture(scope="module")
def model(tiny_model_folder):
    return cc.load_model(tiny_model_folder, device="cpu")


def test_every_export_is_typed_and_documented():
    imports = [node for node in ast.walk(ast.parse(Path(cc.__file__).read_text())) if isinstance(node, ast.ImportFrom)]
    typed = {node.names[0].asname: node.module for node in imports if node.names[0].asname}
    assert sorted(typed) == sorted(dir(cc))
    for name, home in typed.items():
        assert inspect.getdoc(getattr(cc, name)) and getattr(getattr(cc, name), "__module__", "circuit_core") == home


def test_work_in_parts_gives_what_one_call_does(model, monkeypatch):
    monkeypatch.setattr(api, "_EXAMPLES_PER_TICK", 2)
    monkeypatch.setattr(api, "_SLOW_SCORES_PER_TICK", 4)
    pairs, edges = encode(DATA, model.tokenizer, context=99).pairs, np.array([90, 3, 50, 7, 109])
    for method in ("eap", "exact"):
        found = cc.attribute(model, DATA, method, edges=model.graph.names_of(edges))
        np.testing.assert_allclose(found, attribute_pairs(model, pairs, method, edges=edges).scores, atol=1e-5)
    circuits = [cc.top_edges(model.graph, cc.attribute(model, DATA).mean(axis=0), size) for size in (0.2, 0.5)]
    result = cc.evaluate(model, DATA, iter(circuits), kl=True)
    for name, expected in vars(evaluate_pairs(model, pairs, circuits, kl=True)).items():
        np.testing.assert_allclose(getattr(result, name), expected, atol=1e-5)


def test_one_thing_is_taken_where_a_list_is(model):
    edge = "a1.h0->logits"
    np.testing.assert_array_equal(cc.attribute(model, DATA[0], edges=edge), cc.attribute(model, DATA[:1], edges=[edge]))
    assert cc.Example("a", "b", "Mary", 7) == cc.Example("a", "b", ["Mary"], (7,))
    assert cc.Example("a", "b", "Mary", 7).answers == ("Mary",)
    circuit = cc.Circuit.from_edges(model.graph, edge).complement()
    np.testing.assert_array_equal(*(cc.evaluate(model, DATA, each).patched for each in (circuit, [circuit])))
    with pytest.raises(cc.UserError, match="takes circuits"):
        cc.evaluate(model, DATA, [edge])


def test_only_a_long_call_shows_a_bar(model, store, capsys, monkeypatch):
    def shown(call):
        call()
        return capsys.readouterr().err

    monkeypatch.setattr(progress_bar, "_SECONDS_BEFORE_SHOWING", 1e9)
    assert "%|" not in shown(lambda: cc.attribute(model, DATA))
    monkeypatch.setattr(progress_bar, "_SECONDS_BEFORE_SHOWING", 0)
    assert "Scoring edges" in shown(lambda: cc.attribute(model, DATA))
    assert "Running the circuits" in shown(lambda: cc.evaluate(model, DATA, []))
    assert "%|" not in shown(lambda: cc.attribute(model, DATA, progress=False))
    study = {"kind": "cross-dataset", "data": {"sources": ["ioi/mixed", "ioi/passive"], "examples": 10}}
    study["refinement"] = {"sizes": []}
    assert "%|" in shown(lambda: cc.run_study(study, name="one", model=model))
    assert "%|" not in shown(lambda: cc.run_study(study, name="two", model=model, report=lambda status: None))


def result_of(clean, shares, circuits, single=False):
    """Each circuit recovers the given share of every example's gap."""
    clean, corrupted = np.array(clean, dtype=float), np.ones(len(clean))
    patched = corrupted + np.outer(shares, clean - corrupted)
    return cc.EvaluationResult(clean, corrupted, patched, circuits=tuple(circuits), single=single)


def test_faithfulness_is_the_share_of_the_gap_that_is_recovered():
    one = result_of([3, 4, 5, 6, 7], [0.75], [PATH], single=True)
    assert isinstance(one.faithfulness, float) and one.faithfulness == pytest.approx(0.75)
    assert one.interval == pytest.approx((0.75, 0.75)) and one.withheld is None
    assert repr(one) == "EvaluationResult(5 examples, faithfulness 0.750)" and "75% (75 to 75)" in one._repr_html_()

    several = result_of([3, 4, 5, 6, 7], [0.5, 0], [PATH, PATH.without("m0")])
    np.testing.assert_allclose(several.faithfulness, [0.5, np.nan])
    assert several.withheld[0] is None and "empty" in several.withheld[1]


@pytest.mark.parametrize(("clean", "reason"), [([3, 4], "too few examples"), ([0, 2, 0, 2, 1.5], "does not change")])
def test_faithfulness_is_withheld_with_the_reason(clean, reason):
    result = result_of(clean, [0.75], [PATH], single=True)
    assert np.isnan(result.faithfulness) and result.interval is None
    assert all(reason in text for text in (result.withheld, repr(result), result._repr_html_()))
    assert "75" not in result._repr_html_()


def test_a_circuits_picture_claims_a_sign_only_from_scores():
    scored = cc.top_edges(GRAPH, -1.0 * PATH.mask, 2 / GRAPH.n_edges)
    assert scored == PATH
    with_scores, without = (json.dumps(circuit._repr_mimebundle_()[PLOTLY]) for circuit in (scored, PATH))
    assert "score -1" in with_scores and "lowers it" in with_scores
    assert "m0->logits" in without and "lowers it" not in without
    assert "All 0 edges" in (PATH - PATH)._repr_html_()


@pytest.mark.parametrize("name", ["demo/all-tasks", "demo/transfer", "demo/mixture"])
def test_a_run_describes_itself_briefly(store, name):
    run = cc.open_run(name)
    assert all(len(text) < 1000 for text in (repr(run), repr(run.results), str(run.results), repr(run.manifest)))
    assert f"kind={run.config.kind!r}" in repr(run.results)
    run.name = "<script>"
    shown = run._repr_html_()
    cell = f"{len(run.results.mechanisms[0].edges)} edges" if run.config.kind == "dcd" else f"{len(run.circuit(0)):,}"
    assert f"<td>{cell}</td>" in shown and "<script>" not in shown
