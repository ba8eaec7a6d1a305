"""A DCD run of any size and model shape, filled with made-up numbers, for timing and testing the app.

Cluster `c` holds the variant `v{c}`, and its own circuit is the most faithful one on it. The run is written to the
store, so point DCD_HOME at a temporary folder first.
"""

import itertools
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from benchmarks.synthetic_mechanisms import made_up_diagram, made_up_mechanism, made_up_verdict
from circuit_core.graph.circuit import strongest
from circuit_core.graph.graph import Graph
from circuit_core.schema import results as schema
from circuit_core.schema.config import SIZES, StudyConfig
from circuit_core.schema.manifest import CircuitSet, Manifest, ModelInfo
from circuit_core.schema.mechanisms import MECHANISMS, MECHANISMS_REFINED
from circuit_core.store.library import save_run
from circuit_core.store.run import Run, scores_key

GPT2, LLAMA_8B = Graph(12, 12, 768), Graph(32, 32, 4096)
MAIN = "dcd-kmeans-pca"
NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eve", "Finn", "Gus", "Hana", "Ivo", "Jo")
REFINED_SIZES = (0.005, 0.01, 0.02)


def made_up_examples(count: int, k: int, rng: np.random.Generator, word: str = "market") -> pd.DataFrame:
    rows = []
    for row in range(count):
        cluster = row % k
        first, second, third = (f" {name}" for name in rng.choice(NAMES, 3, replace=False))
        start = ["<|endoftext|>", "When", first, " and", second, " left", " the", f" {word}", f" {row}", ","]
        clean, corrupted = ([*start, subject, " gave", " a", " plum", " to"] for subject in (second, third))
        rows.append(
            {
                "clean": "".join(clean[1:]),
                "corrupted": "".join(corrupted[1:]),
                "answers": [first],
                "wrong": [second],
                "clean_tokens": clean,
                "corrupted_tokens": corrupted,
                "roles": ["", "", "IO", "", "S1", *[""] * 5, "S2", "", "", "", "END"],
                "dataset": f"v{cluster}",
                "task": f"task{cluster % 2}",
                "variant": f"v{cluster}",
                "split": ("train", "train", "train", "val", "test")[row // k % 5],
                "metric": "logit-diff",
                "cluster": cluster,
                "data.template": f"t{row % 3}",
            }
        )
    examples, vocabulary = pd.DataFrame(rows), defaultdict(itertools.count().__next__)
    texts = {"clean": "clean_tokens", "corrupted": "corrupted_tokens", "answer": "answers", "wrong": "wrong"}
    for name, column in texts.items():
        examples[f"{name}_ids"] = [np.array([vocabulary[token] for token in tokens]) for tokens in examples[column]]
    m_clean = rng.normal(3, 1.3, count)
    examples = examples.assign(m_clean=m_clean, m_corrupted=rng.normal(-1, 0.7, count), kl_corrupted=2)
    return examples.assign(correct=m_clean > 0, top1=m_clean > 1)


def made_up_scores(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """[edge]: heavy-tailed, and largest between a few important nodes."""
    weight = rng.lognormal(0, 1.3, graph.n_sources + 1)
    weight[[0, -1]] = weight.max()
    scores = 1e-4 * rng.normal(0.5, 1, graph.n_edges) * weight[graph.edge_source] * weight[graph.edge_target]
    return scores.astype(np.float32)


def made_up_top_edges(scores: list[np.ndarray], clusters: np.ndarray) -> dict[str, np.ndarray]:
    top = np.stack([np.argsort(-np.abs(of_one))[:200] for of_one in scores])
    top_scores = np.stack([of_one[edges] for of_one, edges in zip(scores, top, strict=True)])
    return {"top_edges": top[clusters].astype(np.int32), "top_scores": top_scores[clusters]}


def made_up_manifest(name: str, kind: str, graph: Graph, methods: dict[str, CircuitSet]) -> Manifest:
    shape = {"n_layers": graph.n_layers, "n_heads": graph.n_heads, "d_model": graph.d_model, "parallel": False}
    return Manifest(
        config=StudyConfig(kind=kind, name=name, title="Made-up numbers", data={"sources": ["ioi"]}),
        model=ModelInfo(name="synthetic", revision="none", family="gpt2", **shape),
        methods=methods,
        fingerprint=name,
        created=datetime.now(UTC),
        device="cpu",
        versions={},
    )


def made_up_accuracy(examples: pd.DataFrame) -> list[schema.Accuracy]:
    """The last variant is one that the model is poor at."""
    groups = list(examples.groupby(["variant", "task"]))
    shares = [0.95] * (len(groups) - 1) + [0.55]
    return [
        schema.Accuracy(
            task=task,
            variant=variant,
            examples=len(rows),
            accuracy=p,
            interval=(p - 0.04, p + 0.04),
            gap=4,
            low=p < 0.7,
        )
        for ((variant, task), rows), p in zip(groups, shares, strict=True)
    ]


def _per_size(values: np.ndarray) -> schema.PerSize:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _method_result(faithfulness: np.ndarray, route: np.ndarray) -> schema.MethodResult:
    routed = faithfulness[route, :, np.arange(len(route))].mean(0)
    values = {"best_of_k": faithfulness.max(0).mean(1), "routed": routed, "routed_by_prompt": routed - 0.01}
    values |= {"error": np.abs(1 - routed), "kl": (1 - routed) ** 2}
    listed = {name: _per_size(per_size) for name, per_size in values.items()}
    return schema.MethodResult(
        **listed,
        intervals={name: [v and (v - 0.03, v + 0.03) for v in per_size] for name, per_size in listed.items()},
        cpr=0.95,
        cmd=0.05,
        cmd_prime=0.04,
        area_intervals={"cpr": (0.93, 0.97), "cmd": (0.03, 0.07), "cmd_prime": (0.02, 0.06)},
        own=[_per_size(of_one[:, route == circuit].mean(1)) for circuit, of_one in enumerate(faithfulness)],
    )


def _cluster(examples: pd.DataFrame, number: int) -> schema.Cluster:
    members = examples[examples.cluster == number]
    train = members.index[members.split == "train"].tolist()
    return schema.Cluster(
        id=f"digest{number}",
        label=f"C{number + 1}",
        suggested_name=f"task{number % 2} v{number}",
        n_train=len(train),
        n_held_out=int((members.split == "test").sum()),
        composition={f"task{number % 2}/v{number}": len(train)},
        traits=[schema.Trait(kind="variant", name=f"v{number}", inside=1, outside=0)],
        typical=train[:3],
        borderline=train[-3:],
    )


def _diagrams(graph: Graph, examples: pd.DataFrame, arrays: dict[str, np.ndarray], rng: np.random.Generator) -> dict:
    """Adds each cluster's and mechanism's diagram to `arrays`, and gives the results' fields for them."""
    fields: dict = {"diagrams": {MAIN: [], MECHANISMS: []}, "mechanisms": []}
    for method, column in ((MAIN, "cluster"), (MECHANISMS, "mechanism")):
        for number, members in examples.groupby(column):
            diagram = made_up_diagram(graph, arrays[scores_key(method, number)], members, rng)
            arrays |= diagram.arrays(method, number)
            fields["diagrams"][method].append(diagram.result)
            if method == MECHANISMS:
                fields["mechanisms"].append(made_up_mechanism(number, members, diagram))
    return fields


def synthetic_run(
    name: str, count: int = 1000, graph: Graph = GPT2, k: int = 7, word: str = "market", mechanisms: int = 0
) -> Run:
    """Writes a run of `count` examples in `k` clusters. Every prompt holds `word`.

    With `mechanisms` it has checks, and its clusters take turns at that many. That needs 25 examples a cluster.
    """
    rng = np.random.default_rng(0)
    examples = made_up_examples(count, k, rng, word)
    clusters, held_out = examples.cluster.to_numpy(), np.flatnonzero(examples.split == "test")
    features = rng.normal(0, 4, (k, 20))[clusters] + rng.normal(0, 1, (count, 20))
    examples = examples.assign(x=features[:, 0], y=features[:, 1], integration_error=rng.uniform(0, 0.3, count))
    for router in ("", "prompt_"):
        verdicts = {"cluster": clusters, "confidence": rng.uniform(0.5, 1, count), "unlike": rng.random(count) < 0.03}
        examples = examples.assign(**{router + column: values for column, values in verdicts.items()})

    arrays = {"held_out": held_out, "features/pca": features, "features/svd": features, f"labels/{MAIN}": clusters}
    arrays["bits"] = np.zeros((count, -(-graph.n_edges // 8)), np.uint8)
    clean, corrupted = (examples[column].to_numpy()[held_out] for column in ("m_clean", "m_corrupted"))
    grouping = made_up_verdict(graph, examples, np.arange(k) % mechanisms, rng) if mechanisms else {}
    pooled = []
    if grouping:
        groups = grouping["checks"].verdict.mechanisms
        examples["mechanism"] = examples.cluster.map({one: n for n, group in enumerate(groups) for one in group})
        pooled = [
            (MECHANISMS, "A circuit for each mechanism", len(groups), SIZES, 0.014, 0.09),
            (MECHANISMS_REFINED, "Mechanisms, refined", len(groups), REFINED_SIZES, 0.0012, 0.05),
        ]
    methods, measured = {}, {}
    for method, label, circuits, sizes, own, other in (
        (MAIN, "DCD (k-means, PCA)", k, SIZES, 0.012, 0.09),
        ("dcd-refined", "DCD, refined", k, REFINED_SIZES, 0.001, 0.05),
        ("eap-ig", "EAP-IG", 1, SIZES, 0.03, 0.03),
        ("k-random", "K-Random", k, SIZES, 0.03, 0.03),
        *pooled,
    ):
        column = "mechanism" if method in (MECHANISMS, MECHANISMS_REFINED) else "cluster"
        route = examples[column].to_numpy()[held_out] % circuits
        half_way = np.where(route == np.arange(circuits)[:, None], own, other)[:, None]  # the size that gives 50%
        at = np.array(sizes)[:, None]
        faithfulness = at / (at + half_way * (1 - at)) + rng.normal(0, 0.08, (circuits, len(sizes), len(route)))
        arrays[f"patched/{method}"] = corrupted + faithfulness * (clean - corrupted)
        arrays[f"kl/{method}"], arrays[f"route/{method}"] = (1 - faithfulness) ** 2, route
        per_size = sizes == REFINED_SIZES
        for circuit in range(circuits):
            scores = made_up_scores(graph, rng)
            for size in sizes if per_size else [None]:
                kept = strongest(scores, graph.edges_at(size or 1))
                arrays[scores_key(method, circuit, size)] = np.where(kept, scores, 0)
        labels = [f"{column[0].upper()}{number + 1}" for number in range(circuits)]
        found_on = [int(0.6 * count / circuits)] * circuits
        methods[method] = CircuitSet(label=label, circuits=labels, examples=found_on, sizes=sizes, per_size=per_size)
        everywhere = np.full((circuits, len(SIZES), len(route)), np.nan)
        everywhere[:, [SIZES.index(size) for size in sizes]] = faithfulness
        measured[method] = _method_result(everywhere, route)
    arrays |= made_up_top_edges([arrays[scores_key(MAIN, number)] for number in range(k)], clusters)

    if grouping:
        grouping |= _diagrams(graph, examples, arrays, rng)

    ks = np.arange(2, 21)
    curves = schema.KCurves(
        ks=ks.tolist(),
        curves={"gap": np.log(np.minimum(ks, k) + 1).tolist(), "silhouette": (1 / (2 + abs(ks - 3))).tolist()},
        errors={"gap": [0.05] * len(ks)},
        chosen={"gap": k, "silhouette": 3},
    )
    results = schema.DcdResults(
        size=0.05,
        sizes=SIZES,
        accuracy=made_up_accuracy(examples),
        left_out=[f"Row 12 ({word}): the two prompts differ in length."],
        k=k,
        primary=MAIN,
        methods=measured,
        clusterings={MAIN: schema.ClusteringResult(k=k, curves=curves, purity={"task": 1, "variant": 1})},
        clusters=[_cluster(examples, number) for number in range(k)],
        roles=[],
        integration_error=0.15,
        unlike={"attribution": 0.03, "prompt": 0.03},
        **grouping,
    )
    return save_run(made_up_manifest(name, "dcd", graph, methods), results, examples, arrays, replace=True)
