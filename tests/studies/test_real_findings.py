"""What must come out on real GPT-2."""

from collections import Counter
from unittest.mock import patch

import numpy as np

import circuit_core as cc
from circuit_core.analysis.verdict import judge
from circuit_core.data.tasks.catalog import generate


def test_discovery_tells_ioi_from_sequence_completion(gpt2, store):
    study = {
        "name": "real",
        "data": {"sources": ["ioi/mixed", "sequence/2-gram"], "examples": 60},
        "attribution": {"steps": 3},
        "circuits": {"sizes": [0.05]},
        "clustering": {"k": "silhouette", "k_max": 4},
        "baselines": {"methods": []},
        "refinement": {"sizes": []},
        "checks": {"enabled": False},
    }
    with patch("circuit_core.analysis.projection.FEWEST_MAPPED", 10**9):  # UMAP is slow to import
        run = cc.run_study(study, model=gpt2)
    examples, tasks = run.examples, run.examples.groupby("cluster").task.unique()
    assert sorted(map(list, tasks)) == [["ioi"], ["sequence"]]
    assert examples.prompt_cluster.tolist() == examples.cluster.tolist()

    held_out = examples.iloc[run.held_out]
    for own in (0, 1):
        mine = (held_out.cluster == own).to_numpy()
        clean, corrupted = held_out.m_clean[mine].mean(), held_out.m_corrupted[mine].mean()
        kept = (run.patched()[:, 0, mine].mean(axis=1) - corrupted) / (clean - corrupted)
        assert kept[own] > max(0.4, kept[1 - own] + 0.15)

    # Wang et al. (2023): the name mover 9.9 raises the answer, and the negative name mover 10.7 lowers it.
    ioi = examples.cluster[examples.task == "ioi"].iloc[0]
    edges = ["a9.h9->logits", "a10.h7->logits"]
    assert set(edges) <= set(run.circuit(ioi).edge_names)
    assert np.sign(run.scores(ioi)[gpt2.graph.edges_named(edges)]).tolist() == [1, -1]


def test_a_random_split_of_one_ioi_template_is_one_mechanism(gpt2):
    drawn = generate("ioi/abba", gpt2.tokenizer, 1200)
    template = Counter(example.columns["template"] for example in drawn).most_common(1)[0][0]
    data = cc.Dataset(example for example in drawn if example.columns["template"] == template)
    scores, rng = cc.attribute(gpt2, data[:60]), np.random.default_rng(0)
    halves = [half for _ in range(2) for half in np.split(rng.permutation(60), 2)]
    found = cc.evaluate(gpt2, data[60:100], [cc.top_edges(gpt2.graph, scores[half].mean(axis=0)) for half in halves])
    verdict = judge(found.patched[:2], found.patched[2:], found.clean, found.corrupted, np.arange(40) % 2)
    assert verdict.summary.startswith("One mechanism")
