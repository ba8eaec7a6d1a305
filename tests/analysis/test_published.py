import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from circuit_core.analysis.published import GREATER_THAN, IOI, agreement, published_for
from circuit_core.graph.graph import Graph
from circuit_core.schema.manifest import ModelInfo

NODES = Graph(12, 12, 768).node_names
HEADS, MLPS = ([node for node in NODES if node.startswith(kind)] for kind in "am")


def test_precision_and_recall_count_only_the_kinds_that_were_published():
    found = agreement(["input", "m0", "a9.h9", "a9.h6", "a8.h6", "a1.h1", "logits"], IOI)
    assert (found.nodes, found.precision, found.recall, len(found.missing)) == (4, 0.75, 3 / 26, 23)
    assert (found.chance_precision, found.chance_recall) == pytest.approx((26 / 144, 4 / 144))
    assert found.p == pytest.approx(hypergeom.sf(2, 144, 26, 4))


def test_holding_every_head_is_no_evidence_and_holding_none_has_no_precision():
    whole, empty = agreement(NODES, IOI), agreement(["input", "logits"], IOI)
    assert (whole.recall, whole.chance_recall, whole.precision, whole.p) == pytest.approx((1, 1, 26 / 144, 1))
    assert (empty.precision, empty.recall, empty.p) == (None, 0, 1)


def test_mlps_are_drawn_apart_from_heads():
    assert agreement(MLPS, GREATER_THAN).p == pytest.approx(1)
    found, rng = agreement([*MLPS[4:11], "a9.h1", *HEADS[:9]], GREATER_THAN), np.random.default_rng(0)
    draws = ({*rng.choice(MLPS, 7, replace=False), *rng.choice(HEADS, 10, replace=False)} for _ in range(4000))
    hits = np.array([len(drawn.intersection(GREATER_THAN.nodes)) for drawn in draws])
    assert len(found.held) == 4
    assert (found.p, found.chance_recall) == pytest.approx((np.mean(hits >= 4), hits.mean() / 11), abs=0.02)


@pytest.mark.parametrize(
    ("name", "task", "published"),
    [("gpt2", "ioi", IOI), ("gpt2", "greater-than", GREATER_THAN), ("gpt2", "sequence", None), ("other", "ioi", None)],
)
def test_a_published_circuit_applies_to_its_own_model_and_task(name, task, published):
    model = ModelInfo(name=name, revision="", family="gpt2", n_layers=12, n_heads=12, d_model=768, parallel=False)
    row = {"task": task, "variant": "", "wrong": ["a"], "clean_tokens": ["a", "b"], "corrupted_tokens": ["a", "c"]}
    assert published_for(model, pd.DataFrame([row])) is published
