"""Token roles, each edge's effect at them, and what heads do there."""

import numpy as np
import pytest
import torch
from tiny_models import random_pairs, tiny_model

import circuit_core as cc
from circuit_core.engine import placement
from circuit_core.engine.head_records import record_heads
from circuit_core.engine.runtime.batch import Batch
from circuit_core.engine.runtime.patching import run_circuit
from circuit_core.engine.runtime.wiring import wire_placed
from circuit_core.graph.placed import LAST, ROLES, PlacedCircuit, role_positions, token_roles
from circuit_core.schema.pair import Pair


def pair_of(clean, corrupted, answer):
    return Pair(tuple(clean.encode()), tuple(corrupted.encode()), tuple(answer.encode()), (0,))


def test_roles_follow_from_the_pair_alone():
    ioi = pair_of("^M&J..J-.t", "^M&J..P-.t", "M")
    assert [ROLES[role] for role in token_roles(ioi)] == [
        *("first", "answer", "other", "original", "after original", "other"),
        *("changed", "after changed", "other", "last"),
    ]
    places = dict(zip(ROLES, role_positions(pair_of("^abEFabEFabE", "^abXYabXYabX", "F")), strict=True))
    assert (places["changed"], places["answer"], places["last"], places["original"]) == (7, 8, 11, -1)


@pytest.mark.parametrize("family", ["gpt2", "pythia", "qwen2"])
def test_role_effects_are_the_slope_of_the_metric(family, monkeypatch):
    monkeypatch.setattr(placement, "_WEAKENED", 1.0)
    model, pairs = cc.load_model(tiny_model(family), device="cpu"), random_pairs(6, lengths=(6, 12))
    circuit = cc.top_edges(model.graph, np.random.default_rng(0).random(model.graph.n_edges), 0.6)
    effects, placed = placement.role_effects(model, pairs, [circuit]).ravel(), PlacedCircuit.everywhere(circuit)
    batch, direction = Batch(model, pairs), torch.randn(len(effects), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ends = [
            batch.readout(run_circuit(batch, wire_placed(placed, "cpu", 1 + step * direction)))
            for step in (2e-3, -2e-3)
        ]
    assert effects @ direction.numpy() == pytest.approx(float((ends[0] - ends[1]).mean()) / 4e-3, rel=0.03)


def test_an_edge_is_placed_where_its_effect_is_and_only_on_a_path():
    graph = cc.load_model(tiny_model("gpt2"), device="cpu").graph
    circuit = cc.Circuit.from_edges(graph, ["input->m0", "m0->a1.h2<v>", "a1.h2->logits"])
    effects, changed, other = np.zeros((3, len(ROLES))), ROLES.index("changed"), ROLES.index("other")
    effects[0, [changed, other, LAST]] = 1, 0.01, 0.5  # nothing reads m0 at the last token
    effects[1, changed], effects[2, LAST] = -2, 3
    placed, kept = placement.place(circuit, effects)
    assert (placed.roles.tolist(), kept.tolist()) == ([changed, changed, LAST], [1, -2, 3])


def test_head_records_are_the_models_own_attention_and_outputs():
    original = tiny_model("gpt2", _attn_implementation="eager")
    model, pair = cc.load_model(original, device="cpu"), Pair((1, 7, 9, 4, 5, 6), (1, 7, 9, 8, 5, 6), (7,), (9,))
    node = model.graph.node_names.index("a1.h2")
    roles = [ROLES.index(role) for role in ("changed", "last", "original")]
    found, seen = record_heads(model, [pair], np.array([[node, role] for role in roles])), {}
    projection, norm = original.transformer.h[1].attn.c_proj, original.transformer.ln_f
    projection.register_forward_pre_hook(lambda _, inputs: seen.update(z=inputs[0][0]))
    norm.register_forward_pre_hook(lambda _, inputs: seen.update(resid=inputs[0][0, -1]))
    with torch.no_grad():
        pattern = original(torch.tensor([pair.clean]), output_attentions=True).attentions[1][0, 2]
        written = seen["z"][[3, 5], 16:24] @ projection.weight[16:24]
        scaled = (written - written.mean(-1, keepdim=True)) / seen["resid"].std(correction=0) * norm.weight
        logits = original.lm_head(scaled).numpy()
    np.testing.assert_allclose(found["attention"][0, :2] / 255, pattern[[3, 5]], atol=0.021)
    np.testing.assert_allclose(found["direct"][0, :2], logits[:, 7] - logits[:, 9], atol=1e-3)
    assert found["raised"][0, :2, 0].tolist() == logits.argmax(axis=1).tolist()
    assert found["lowered"][0, :2, 0].tolist() == logits.argmin(axis=1).tolist()
    assert not found["attention"][0, 2].any()  # no token has that role
