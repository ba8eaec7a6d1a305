"""How studies scale: with synthetic scores at Llama-3.1-8B's shape, and from 1,000 to 10,000 examples.

Usage: python benchmarks/scale.py 8b STORE         (it writes 7 GB under STORE; open the run with DCD_HOME=STORE)
       python benchmarks/scale.py examples N STORE (once for each N, since a process has one peak of memory)
"""

import os
import resource
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import torch
import transformers

import circuit_core as cc
from circuit_core.compute.lazy_model import LazyModel
from circuit_core.compute.scores import Scores
from circuit_core.compute.workbench import Workbench
from circuit_core.engine.evaluation import Evaluation
from circuit_core.engine.models.sizing import Shape
from circuit_core.graph.circuit import Circuit
from circuit_core.graph.graph import Graph
from circuit_core.schema.manifest import ModelInfo
from circuit_core.schema.pair import Pair
from circuit_core.store.cache import Chunk, fill
from circuit_core.studies.examples import Examples
from circuit_core.studies.running.execute import execute, prepare
from circuit_core.studies.running.study_file import load_study

TOKENIZER = "openai-community/gpt2"
SOURCES = ["ioi/mixed", "ioi/letter", "ioi/3-person", "sequence/2-gram", "sequence/3-gram", "sequence/4-gram"]


def peak() -> str:
    return f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


class MadeUpEngine(Workbench):
    """Random numbers in place of whatever needs the weights. The cache and all that follows it are the real ones."""

    def score_chunks(self, pairs: Sequence[Pair], groups: Sequence[np.ndarray], *settings: object) -> Scores:
        def made_up(rows: np.ndarray) -> dict[str, np.ndarray]:
            graph, rng = self.graph, np.random.default_rng(rows[0])
            mechanism = np.random.default_rng(pairs[rows[0]].live).standard_normal(graph.n_edges, dtype=np.float32)
            scores = mechanism**5 * (0.5 + rng.random((len(rows), graph.n_edges), dtype=np.float32))
            return {"scores": scores, "by_token": np.ones((sum(pairs[row].live for row in rows), graph.n_sources), "f")}

        real = super().score_chunks(pairs, groups, *settings)
        parts = [(rows, Chunk(chunk.key, lambda rows=rows: made_up(rows))) for rows, chunk in real.parts]
        return Scores(parts, pairs, real.n_edges)

    def evaluate(self, step: str, pairs: Sequence[Pair], circuits: Sequence[Circuit]) -> Evaluation:
        shares, ones = np.array([len(c) / self.graph.n_edges for c in circuits], "f")[:, None], np.ones(len(pairs), "f")
        return Evaluation(ones, 0 * ones, shares**0.1 * ones, (1 - shares) * ones, ones)

    def activations(self, pairs: Sequence[Pair]) -> np.ndarray:
        return np.random.default_rng(0).random((len(pairs), 32, 32, 132), dtype=np.float32)

    def heads(self, groups: Sequence[Sequence[Pair]]) -> list[list[np.ndarray]]:
        lengths = (len(pairs[0].clean) for pairs in groups)
        return [[np.full((32, 32, n, n), 255 // n, np.uint8), np.zeros((4, 32, 32), "f")] for n in lengths]


def llama_shaped() -> None:
    config = load_study({"name": "synthetic-8b", "data": {"sources": SOURCES}, "refinement": {"sizes": []}})
    graph = Graph(32, 32, 4096)
    lazy_model = SimpleNamespace(
        config=config.model,
        graph=graph,
        shape=Shape(graph, 128, 48, 14336, True, 128256),
        info=ModelInfo(name="synthetic", revision="synthetic", family="llama", **asdict(graph)),
        tokenizer=transformers.AutoTokenizer.from_pretrained(TOKENIZER),
        context=1024,
        device=torch.device("cpu"),
        dtype="float32",
        is_loaded=True,
    )
    bench = MadeUpEngine(lazy_model)
    examples = Examples.load(config.data, lazy_model)
    list(fill([chunk for _, chunk in bench.score_chunks(examples.pairs, examples.groups(), "eap-ig", 5).parts]))
    start = time.perf_counter()
    run = execute(config, bench, "synthetic", replace=True)
    print(f"1,000 x {graph.n_edges:,} scores to a run with K = {run.results.k}: {time.perf_counter() - start:.0f} s")
    print(peak())


def many_examples(count: int) -> None:
    shape = transformers.GPT2Config(n_layer=6, n_head=8, n_embd=64)
    model = cc.load_model(
        transformers.GPT2LMHeadModel(shape), tokenizer=transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    )
    config = load_study({"name": "many", "data": {"sources": SOURCES, "examples": count}})
    study = prepare(config, Workbench(LazyModel(config.model, model)))
    start = time.perf_counter()
    study.scores(study.examples.groups())
    print(f"{count:,} examples: {1000 * (time.perf_counter() - start) / count:.2f} ms each, {peak()}")


if __name__ == "__main__":
    os.environ["DCD_HOME"] = sys.argv[-1]
    llama_shaped() if sys.argv[1] == "8b" else many_examples(int(sys.argv[2]))
