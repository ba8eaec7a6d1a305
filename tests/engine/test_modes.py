"""Results do not depend on the mode that a caller has put torch in."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
import torch
from tiny_models import random_pairs, tiny_model

import circuit_core as cc
from circuit_core.compute.lazy_model import LazyModel
from circuit_core.compute.workbench import Workbench
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.schema.config import ModelConfig
from circuit_core.store.cache import clear_cache

PAIRS = random_pairs(6)


def everything(model):
    clear_cache()
    circuit = cc.Circuit.from_indices(model.graph, np.arange(0, model.graph.n_edges, 2))
    patched = evaluate_pairs(model, PAIRS, [circuit], kl=True).patched
    scores = [attribute_pairs(model, PAIRS[:2], method).scores for method in ("eap-ig", "eap", "exact")]
    job = PAIRS[:4], np.abs(scores[0]).mean(axis=0)
    return patched, *scores, Workbench(LazyModel(ModelConfig(), model)).refine("Refining", [job], [(40, 4)], 0)[0][40]


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad, partial(torch.autocast, "cpu")])
def test_loading_and_computing_inside_a_mode(store, mode):
    expected = everything(cc.load_model(tiny_model("llama3"), device="cpu"))
    with mode():
        model = cc.load_model(tiny_model("llama3"), device="cpu")
    for each in (mode, nullcontext):
        with each():
            found = everything(model)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)
