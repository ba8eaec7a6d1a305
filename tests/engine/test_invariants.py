"""What must hold on any model, any batch and any device."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import FAMILIES, random_pairs, tiny_model

import circuit_core as cc
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.probes import head_behaviour, prompt_activations
from circuit_core.engine.refinement import refine
from circuit_core.engine.runtime.batch import Batch, batches
from circuit_core.engine.runtime.patching import run_circuit
from circuit_core.engine.runtime.wiring import wire
from circuit_core.schema.errors import ModelError
from circuit_core.schema.pair import Pair

ACCELERATORS = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()


@pytest.fixture(scope="module", params=[(f, d) for f in FAMILIES for d in ["cpu", *ACCELERATORS]], ids="-".join)
def model(request):
    return cc.load_model(tiny_model(request.param[0]), device=request.param[1])


def random_circuit(graph, density, seed=0):
    return cc.Circuit(graph, np.random.default_rng(seed).random(graph.n_edges) < density)


def test_the_full_circuit_is_the_clean_run_and_the_empty_one_the_corrupted(model):
    pairs = random_pairs(8)
    full, empty = random_circuit(model.graph, 1), random_circuit(model.graph, 0)
    found, batch = evaluate_pairs(model, pairs, [full, empty]), Batch(model, pairs)
    np.testing.assert_allclose(found.patched, [found.clean, found.corrupted], atol=1e-5)
    # Evaluation knows that the whole graph is the clean run; here every edge really is patched in.
    patched = batch.readout(run_circuit(batch, wire(full, model.device)))
    np.testing.assert_allclose(patched.detach().cpu(), found.clean, atol=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "pythia", "qwen2"])
def test_the_inputs_edges_sum_to_the_gap_as_steps_grow(family):
    model, pairs = cc.load_model(tiny_model(family)), random_pairs(6)
    found, from_input = evaluate_pairs(model, pairs, []), model.graph.edge_source == 0
    gap = found.clean - found.corrupted
    few, many = (attribute_pairs(model, pairs, "eap-ig", steps).scores[:, from_input].sum(axis=1) for steps in (3, 300))
    assert np.abs(many - gap).sum() < min(0.03 * np.abs(gap).sum(), np.abs(few - gap).sum() / 10)


def test_scores_by_token_sum_to_each_sources_edges(model):
    pairs = random_pairs(6)
    found = attribute_pairs(model, pairs, "eap-ig")
    by_token = np.split(found.by_token, np.cumsum([pair.live for pair in pairs])[:-1])
    for scores, tokens in zip(found.scores, by_token, strict=True):
        np.testing.assert_allclose(tokens.sum(axis=0), np.bincount(model.graph.edge_source, scores), atol=1e-4)


@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_a_result_does_not_depend_on_its_batch(model, seed):
    pairs, alone = random_pairs(5, seed), replace(model, memory=1)
    pairs.append(replace(pairs[3], answers=pairs[3].wrong, wrong=pairs[3].answers))  # a shared prefix
    assert [len(list(batches(each, pairs, 256))) for each in (model, alone)] == [1, 6]
    edges, circuits = np.arange(seed % 40, model.graph.n_edges, 40), [random_circuit(model.graph, 0.4, seed)]
    for compute in (
        lambda m: attribute_pairs(m, pairs, "eap-ig", 2).scores,
        lambda m: attribute_pairs(m, pairs, "exact", edges=edges).scores,
        lambda m: evaluate_pairs(m, pairs, circuits).patched,
        lambda m: prompt_activations(m, pairs),
    ):
        np.testing.assert_allclose(compute(alone), compute(model), atol=1e-4)


def test_gradients_of_edge_weights(model):
    """At the full circuit they are the EAP scores, which come by another route; elsewhere, a finite difference."""
    pairs, graph = random_pairs(4), model.graph
    batch = Batch(model, pairs)

    def total(circuit, weights):
        return batch.readout(run_circuit(batch, wire(circuit, model.device, weights))).sum()

    ones = torch.ones(graph.n_edges, device=model.device, requires_grad=True)
    total(random_circuit(graph, 1), ones).backward()
    np.testing.assert_allclose(ones.grad.cpu(), attribute_pairs(model, pairs, "eap").scores.sum(axis=0), atol=2e-4)

    circuit = random_circuit(graph, 0.5)
    weights = (0.7 * torch.as_tensor(circuit.mask, device=model.device)).requires_grad_()
    total(circuit, weights).backward()
    step = 0.003 * weights.grad / weights.grad.norm()
    with torch.no_grad():
        rise = total(circuit, weights + step) - total(circuit, weights - step)
    assert float(rise) == pytest.approx(float(2 * step @ weights.grad), rel=0.03)


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
@pytest.mark.parametrize("family", FAMILIES)
def test_other_devices_and_bfloat16_agree_with_the_cpu(family, device):
    original, pairs = tiny_model(family), random_pairs(12)

    def results(**where):
        model = cc.load_model(original, **where)
        edges, circuits = np.arange(0, model.graph.n_edges, 7), [random_circuit(model.graph, 0.6)]
        return [
            attribute_pairs(model, pairs, "eap-ig").scores,
            attribute_pairs(model, pairs, "exact", edges=edges).scores,
            evaluate_pairs(model, pairs, circuits).patched,
            head_behaviour(model, pairs),
        ]

    expected = results(device="cpu")
    for dtype, tolerance in [("bfloat16", 0.2)] + [("float32", 1e-4)] * (device != "cpu"):
        for found, right in zip(results(device=device, dtype=dtype), expected, strict=True):
            assert found.dtype == np.float32
            assert np.linalg.norm(found - right) < tolerance * np.linalg.norm(right)


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
def test_refinement_keeps_its_budget_and_beats_its_start(device):
    model, pairs = cc.load_model(tiny_model("qwen2"), device=device), random_pairs(24, seed=1)
    start = np.abs(attribute_pairs(model, pairs, "eap-ig").scores.mean(axis=0))
    budgets = [model.graph.edges_at(size) for size in (0.5, 0.15)]
    stages = [(budget, 20) for budget in budgets]
    refined = refine(model, pairs, start, stages, seed=0)
    assert [len(set(refined[str(budget)])) for budget in budgets] == budgets
    if device == "cpu":  # elsewhere sums have no fixed order
        assert (
            refine(model, pairs, start, stages[:1], seed=0)[str(budgets[0])].tolist()
            == refined[str(budgets[0])].tolist()
        )
    circuits = [cc.top_edges(model.graph, start, 0.15), cc.Circuit.from_indices(model.graph, refined[str(budgets[1])])]
    found = evaluate_pairs(model, pairs, circuits, kl=True)
    before, after = found.kl.mean(axis=1)
    assert after < 0.9 * before


def test_gpt2s_known_heads_show_their_behaviour(gpt2):
    pattern = tuple(np.random.default_rng(0).integers(1000, 9000, 12).tolist())
    prompt = (50256, *pattern, *pattern[:-1])
    previous, duplicate, induction, raising = head_behaviour(gpt2, [Pair(prompt, prompt, pattern[-1:], pattern[:1])])
    assert np.unravel_index(previous.argmax(), previous.shape) == (4, 11)
    assert min(duplicate[3, 0], duplicate[0, 5], induction[5, 5], induction[6, 9]) > 0.4
    assert raising[9, 9] > 0 > raising[10, 7]


def test_a_nan_is_an_error():
    model = cc.load_model(tiny_model("gpt2"), device="cpu")
    model.token_embedding[7] = torch.nan
    with pytest.raises(ModelError, match="NaN"):
        attribute_pairs(model, [Pair((1, 7, 3), (1, 2, 3), (0,), (4,))], "eap")
