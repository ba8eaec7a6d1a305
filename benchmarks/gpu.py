"""The engine on a CUDA GPU, with random weights: agreement with the CPU, speed, and Llama-3.1-8B within 40 GB.

Usage: python benchmarks/gpu.py     (it writes 16 GB of weights to a temporary folder)
"""

import gc
import tempfile
import time
from collections.abc import Callable

import numpy as np
import torch
import transformers

import circuit_core as cc
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.models.model import Model
from circuit_core.engine.refinement import refine
from circuit_core.schema.config import SIZES
from circuit_core.schema.pair import Pair

CARD_BYTES = 40e9
LLAMA_8B = transformers.LlamaConfig(
    vocab_size=128256, hidden_size=4096, intermediate_size=14336, num_attention_heads=32, num_key_value_heads=8
)


def random_pairs(count: int, length: int, live: int) -> list[Pair]:
    ids = np.random.default_rng(0).integers(1000, 30000, (count, length + 3)).tolist()
    prefix = length - live
    return [Pair(tuple(x[3:]), (*x[3 : 3 + prefix], x[0], *x[4 + prefix :]), (x[1],), (x[2],)) for x in ids]


def timed(what: str, count: int, work: Callable[[], object], ballast: float) -> None:
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    work()
    seconds, peak = time.perf_counter() - start, torch.cuda.max_memory_allocated() - ballast
    print(f"  {what:58} {1000 * seconds / count:9.2f} ms each, peak {peak / 1e9:.1f} GB", flush=True)


def measure(model: Model, count: int, ballast: float = 0) -> None:
    short, long = random_pairs(count, 24, 14), random_pairs(count // 16, 200, 200)
    scores = attribute_pairs(model, short[:8], "eap-ig").scores.mean(axis=0)
    circuits = [cc.top_edges(model.graph, scores, size) for size in SIZES]
    budget = model.graph.edges_at(0.01)
    for what, each, work in [
        ("EAP-IG, 24 tokens of which 14 live", count, lambda: attribute_pairs(model, short, "eap-ig")),
        ("EAP-IG, 200 tokens, all live", len(long), lambda: attribute_pairs(model, long, "eap-ig")),
        (
            "a circuit on an example, over the ten sizes",
            10 * count,
            lambda: evaluate_pairs(model, short, circuits, True),
        ),
        (
            "a refinement step at 1%",
            20,
            lambda: refine(model, short, abs(scores), [(budget, 20)], seed=0),
        ),
    ]:
        timed(what, each, work, ballast)


def disagreement(a: Model, b: Model) -> str:
    ours, theirs = (attribute_pairs(model, random_pairs(8, 24, 14), "eap-ig").scores for model in (a, b))
    return f"{(np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)).max():.1e}"


def gpt2_shaped() -> None:
    small = transformers.GPT2LMHeadModel(transformers.GPT2Config())
    on_cpu, on_gpu = cc.load_model(small, device="cpu"), cc.load_model(small)
    print(f"GPT-2's shape. EAP-IG scores, worst relative L2 error against the CPU: {disagreement(on_gpu, on_cpu)}")
    print(f"  in bfloat16: {disagreement(cc.load_model(small, dtype='bfloat16'), on_cpu)}")
    measure(on_gpu, 1024)
    timed("exact, all edges, 6 live tokens", 1, lambda: attribute_pairs(on_gpu, random_pairs(1, 16, 6), "exact"), 0)


def llama_shaped() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with torch.device("cuda"):
            transformers.AutoModelForCausalLM.from_config(LLAMA_8B, dtype=torch.bfloat16).save_pretrained(folder)
        gc.collect()
        torch.cuda.empty_cache()
        # Whatever a 40 GB card would not have is taken first, less this process's own context.
        ballast = torch.empty(int(max(torch.cuda.mem_get_info()[1] - CARD_BYTES, 0)), dtype=torch.uint8, device="cuda")
        print(f"Llama-3.1-8B's shape in bfloat16, with {torch.cuda.mem_get_info()[0] / 1e9:.1f} GB free")
        model = cc.load_model(folder, dtype="bfloat16", tokenizer="none is needed for token ids")
        measure(model, 128, len(ballast))


if __name__ == "__main__":
    torch.manual_seed(0)
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    gpt2_shaped()
    llama_shaped()
