"""Scaled parts and their continuations, against TransformerLens hooks that run the whole text at every step."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hook_oracle import Oracle, ungrouped
from tiny_models import GPT2, random_pairs, tiny_model

import circuit_core as cc
from circuit_core.engine.intervention import CLEAN, CORRUPTED, Condition, continuation, outcomes
from circuit_core.graph.placed import LAST, ROLES, PlacedCircuit, token_roles

STEPS = 4
NODES = {"input@changed": 1.5, "a0.h1": 0, "m0@last": -2, "a1.h2@changed": 3, "a1.h2": 0.5, "a2.h0@last": -1, "m2": 2}
EDGES = {"m0->a1.h0<v>@changed": -2, "a1.h3->logits": 3, "m0->m1@last": 0}
EXAMPLE = cc.Example("Ann and Tom met. Tom saw", "Ann and Tom met. Joe saw", "Ann", "Tom")


@pytest.fixture(scope="module", params=["gpt2", "pythia", "mistral"])
def case(request, tmp_path_factory):
    tokenizer, original = transformers.AutoTokenizer.from_pretrained(GPT2), tiny_model(request.param)
    for name, parameter in original.named_parameters():
        if name.endswith("bias"):  # or a random model would say one token for ever, whatever it reads
            parameter.data *= 0.1
    ungrouped(original).save_pretrained(folder := tmp_path_factory.mktemp("oracle"))
    return replace(cc.load_model(original, device="cpu"), tokenizer=tokenizer), Oracle(folder, tokenizer)


@pytest.fixture(scope="module")
def model(tiny_model_folder):
    return cc.load_model(tiny_model_folder, device="cpu")


def circuit_for(graph, kind):
    rng = np.random.default_rng(0)
    circuit = cc.Circuit(graph, rng.random(graph.n_edges) < 0.8)
    placed = PlacedCircuit.everywhere(circuit)
    return {"model": None, "circuit": circuit, "diagram": placed.only(rng.random(len(placed.edges)) < 0.8)}[kind]


def hooked(oracle, graph, pair, condition, generated=()):
    """The metric and the logits, with each edge's share at each position worked out from the names."""
    roles, circuit, shares = np.array([*token_roles(pair), *[LAST] * len(generated)]), condition.circuit, {}
    for index, edge in enumerate(graph.edge_names):
        share = np.ones(len(roles))
        if isinstance(circuit, PlacedCircuit):
            share *= np.isin(roles, circuit.roles[circuit.edges == index])
        elif circuit is not None:
            share *= circuit.mask[index]
        for name, scale in condition.scales.items():
            part, _, role = name.partition("@")
            if part in (edge, edge.split("->")[0]):
                share[roles == ROLES.index(role) if role else slice(None)] *= scale
        if (share != 1).any():
            shares[edge] = torch.tensor(share, dtype=torch.float32)
    corrupted = oracle.run(pair, (*pair.corrupted, *generated))[2]
    return oracle.run(pair, (*pair.clean, *generated), corrupted=corrupted, cut=shares, scales=shares)[:2]


@pytest.mark.parametrize(
    ("within", "scales"),
    [("model", NODES), ("model", NODES | EDGES), ("circuit", {"input": -2, "m0": 3}), ("diagram", NODES | EDGES)],
    ids=["nodes", "edges", "circuit", "diagram"],
)
def test_scales_and_continuations_are_real_interventions(case, within, scales):
    model, oracle = case
    condition, changed = Condition(scales, circuit_for(model.graph, within)), False
    for pair in random_pairs(3, seed=1, lengths=(5, 10)):
        (found,), (metric, logits) = outcomes(model, pair, [condition]), hooked(oracle, model.graph, pair, condition)
        chances, ids = logits.softmax(0).topk(5)
        assert found.metric == pytest.approx(float(metric), abs=1e-3)
        assert [token for token, _ in found.next_tokens] == [model.tokenizer.decode([id]) for id in ids.tolist()]
        assert [chance for _, chance in found.next_tokens] == pytest.approx(chances.tolist(), rel=2e-3)
        expected = [int(ids[0])]
        while len(expected) < STEPS:
            expected.append(int(hooked(oracle, model.graph, pair, condition, expected)[1].argmax()))
        assert continuation(model, pair, condition, STEPS) == expected
        changed |= expected != continuation(model, pair, replace(condition, scales={}), STEPS)
    assert changed


def test_the_two_ends_are_the_plain_runs(case):
    model, oracle = case
    pair = random_pairs(3)[2]
    found = [one.metric for one in outcomes(model, pair, [CLEAN, CORRUPTED])]
    assert found == pytest.approx([float(oracle.run(pair, ids)[0]) for ids in (pair.clean, pair.corrupted)], abs=1e-4)


def test_one_changes_nothing_and_zero_is_leaving_the_part_out(model):
    circuit = circuit_for(model.graph, "circuit")
    for within in (None, circuit):
        same = cc.intervene(model, EXAMPLE, {"a0.h1": 1, "m0->m1@last": 1}, within, generate=2)
        assert same.before == same.after and same.after.continuation.startswith(same.after.next_tokens[0][0])
    off = cc.intervene(model, EXAMPLE, {"a0.h1": 0}, circuit, generate=0)
    measured = cc.evaluate(model, EXAMPLE, [circuit, circuit.without("a0.h1")])
    assert [off.before.metric, off.after.metric] == pytest.approx(measured.patched[:, 0], abs=1e-4)
    assert [off.clean, off.corrupted] == pytest.approx([measured.clean[0], measured.corrupted[0]], abs=1e-4)
    assert abs(off.before.metric - off.after.metric) > 1e-3


def test_a_continuation_stops_at_the_end_of_the_text_or_the_context(case):
    model, pair = case[0], random_pairs(1, lengths=(6, 7))[0]
    whole = continuation(model, pair, CLEAN, 5)
    assert continuation(replace(model, context=8), pair, CLEAN, 5) == whole[:3]
    ending = replace(model, tokenizer=SimpleNamespace(eos_token_id=whole[0]))
    assert continuation(ending, pair, CLEAN, 5) == whole[:1]


def test_the_result_shows_itself_and_names_what_had_no_effect(model):
    circuit = cc.Circuit.from_edges(model.graph, ["input->m0", "m0->logits"])
    placed = PlacedCircuit(model.graph, circuit.edges, np.array([LAST, LAST]))
    example = replace(EXAMPLE, clean=f"<i>{EXAMPLE.clean}", corrupted=f"<i>{EXAMPLE.corrupted}")
    result = cc.intervene(model, example, {"m0@last": 2, "m0@changed": 0, "m1": 0}, placed, generate=2)
    assert result.outside == ["m0@changed", "m1"] and "not in the circuit: m0@changed, m1" in repr(result)
    shown = result._repr_html_()
    assert "m0@last × 2" in shown and f"{result.after.metric:.3g}" in shown and "<i>" not in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((EXAMPLE.clean, {"m0": 0}), "one example"),
        ((EXAMPLE, ["m0"]), "with its scale"),
        ((EXAMPLE, {"a9.h9": 0}), "not a node"),
        ((EXAMPLE, {"logits": 0}), "not a node"),
        ((EXAMPLE, {(0, 1): 0}), "named by text"),
        ((EXAMPLE, {"m1->m0": 0}), "not an edge"),
        ((EXAMPLE, {"m0@end": 0}), "last, answer, changed, after-changed"),
        ((EXAMPLE, {"m0": float("nan")}), "finite number"),
        ((EXAMPLE, {"m0": "2"}), "finite number"),
        ((EXAMPLE, {}, "M1"), "one circuit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, arguments, cause):
    with pytest.raises(cc.UserError, match=cause):
        cc.intervene(model, *arguments)
