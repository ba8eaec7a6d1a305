"""Times the engine beside auto-circuit and TransformerLens, in one run and on the same examples.

Usage: python benchmarks/peers.py PEER_PYTHON [CASE ...]     (docs/performance.md sets up PEER_PYTHON)
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

import circuit_core as cc
from circuit_core.data.encode import encode
from circuit_core.data.tasks.catalog import generate
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.models.devices import matmul_rate
from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import shape_of
from circuit_core.schema.config import SIZES
from circuit_core.schema.pair import Pair

GPT2, PYTHIA, SMOLLM2 = "openai-community/gpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M-Instruct"
PEER_NAMES = {GPT2: "gpt2", PYTHIA: "pythia-70m"}  # neither peer runs SmolLM2, which has grouped queries
MIXTURE = "ioi/mixed", "ioi/letter", "ioi/3-person", "sequence/2-gram", "sequence/3-gram", "sequence/4-gram"
SEED = 77  # no study uses it
load_model = cache(lambda name: cc.load_model(name, device="cpu"))


def mixture(model: Model, each: int) -> list[Pair]:
    examples = [example for variant in MIXTURE for example in generate(variant, model.tokenizer, each, SEED)]
    return encode(examples, model.tokenizer, context=model.context).pairs


def changed_at_the_start(pair: Pair) -> Pair:
    return replace(pair, corrupted=(pair.clean[0], pair.clean[1] + 1, *pair.corrupted[2:]))


def long_pair(model: Model, changed: int) -> list[Pair]:
    """200 tokens, of which one differs."""
    clean = tuple(token for pair in mixture(model, 3) for token in pair.clean[1:])[:200]
    return [Pair(clean, (*clean[:changed], clean[changed] + 1, *clean[changed + 1 :]), clean[:1], clean[1:2])]


CASES: dict[str, tuple[str, Callable[[Model], list[Pair]]]] = {
    "mixture": (GPT2, lambda model: mixture(model, 4)),
    "first-token": (GPT2, lambda model: [changed_at_the_start(pair) for pair in mixture(model, 2)]),
    "200-tokens": (GPT2, lambda model: long_pair(model, changed=100)),
    "pythia": (PYTHIA, lambda model: mixture(model, 2)),
    "smollm2": (SMOLLM2, lambda model: mixture(model, 2)),
}


class AutoCircuit:
    def __init__(self, python: str) -> None:
        command = [python, str(Path(__file__).with_name("auto_circuit_worker.py"))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def ask(self, model: Model, what: str, pairs: list[Pair], **more: object) -> dict:
        job = {"model": PEER_NAMES[model.info.name], "what": what, "pairs": list(map(asdict, pairs))} | more
        print(json.dumps(job), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def our_seconds(work: Callable[[], object]) -> float:
    """Our runs are short enough for one hiccup to decide the ratio."""
    return median(seconds(work) for _ in range(3))


def transformer_lens_seconds(model: Model, pairs: list[Pair]) -> float:
    import torch
    from transformer_lens.model_bridge import TransformerBridge
    from transformer_lens.tools.analysis.attribution_patching import EdgeAttributionConfig, attribution_patch

    bridge = TransformerBridge.boot_transformers(model.info.name, device="cpu").eval()

    def attribute(pair: Pair) -> None:
        def metric(logits: torch.Tensor) -> torch.Tensor:
            return logits[0, -1, pair.answers[0]] - logits[0, -1, list(pair.wrong)].max()

        prompts = torch.tensor([pair.clean]), torch.tensor([pair.corrupted])
        attribution_patch(bridge, *prompts, metric, EdgeAttributionConfig(granularity="edge"))

    return seconds(lambda: [attribute(pair) for pair in pairs])


def show(what: str, count: int, ours: float, theirs: float | None) -> None:
    versus = "" if theirs is None else f", peer {theirs / count:.3f} s: {theirs / ours:.0f} times"
    print(f"  {what:44} {ours / count:.4f} s{versus}", flush=True)


def compare(case: str, peer: AutoCircuit) -> None:
    model = load_model(CASES[case][0])
    pairs, has_peer = CASES[case][1](model), model.info.name in PEER_NAMES
    print(f"{case}: {len(pairs)} pairs of {np.mean([len(p.clean) for p in pairs]):.0f} tokens on average")
    # Both sides warm up on one short pair.
    short = mixture(model, 1)[:1]
    first = attribute_pairs(model, short, "eap").scores[0]
    if has_peer:
        theirs = np.array(peer.ask(model, "eap", short)["strongest"][0])
        error = np.linalg.norm(np.sort(np.abs(first))[::-1][:100] - theirs) / np.linalg.norm(theirs)
        print(f"  its 100 largest EAP scores on an IOI pair differ from auto-circuit's by {error:.1e}")

    def side_by_side(what: str, count: int, work: Callable[[], object], **more: object) -> tuple[float, float | None]:
        times = our_seconds(work), peer.ask(model, what, pairs, **more)["seconds"] if has_peer else None
        show(what, count, *times)
        return times

    integrated, _ = side_by_side("eap-ig", len(pairs), lambda: attribute_pairs(model, pairs, "eap-ig"))
    scores = attribute_pairs(model, pairs, "eap").scores.mean(axis=0)
    circuits, counts = [cc.top_edges(model.graph, scores, s) for s in SIZES], list(map(model.graph.edges_at, SIZES))
    evaluating, _ = side_by_side(
        "evaluation", 10 * len(pairs), lambda: evaluate_pairs(model, pairs, circuits), edge_counts=counts
    )
    side_by_side("eap", len(pairs), lambda: attribute_pairs(model, pairs, "eap"))
    if case != "mixture":
        return
    few = pairs[:: len(pairs) // 2]
    ours = our_seconds(lambda: attribute_pairs(model, few, "eap"))
    show("eap on two pairs, beside TransformerLens", len(few), ours, transformer_lens_seconds(model, few))
    singly = sum(peer.ask(model, "evaluation", [pair], edge_counts=counts)["seconds"] for pair in pairs)
    show("evaluation, the peer at batch size 1", 10 * len(pairs), evaluating, singly)
    one_edge = peer.ask(model, "evaluation", short, edge_counts=list(range(1, 21)))["seconds"] / 20
    exact = seconds(lambda: attribute_pairs(model, short, "exact"))
    show("exact, all edges (peer: from 20 runs)", 1, exact, one_edge * model.graph.n_edges)
    arithmetic = 2 * shape_of(model).block_parameters * sum(pair.prefix + 11 * pair.live for pair in pairs)
    rate = matmul_rate(model.device, "float32")
    print(f"  eap-ig's weight products run at {arithmetic / integrated / rate:.0%} of {rate / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    auto_circuit = AutoCircuit(sys.argv[1])
    for name in sys.argv[2:] or CASES:
        compare(name, auto_circuit)
