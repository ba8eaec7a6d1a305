"""The work in a study, counted in forward passes of one token. The factors were fitted on GPT-2, on a CPU."""

from collections.abc import Sequence

from circuit_core.graph.graph import Graph
from circuit_core.schema.attribution import METHODS
from circuit_core.schema.config import Method, StudyConfig
from circuit_core.schema.pair import Pair

SECOND_CORRUPTION_EXAMPLES = 300
USUAL_K = 7


def _tokens(pairs: Sequence[Pair]) -> tuple[int, int]:
    return sum(pair.prefix for pair in pairs), sum(pair.live for pair in pairs)


def attribution(graph: Graph, pairs: Sequence[Pair], method: Method, steps: int) -> float:
    prefix, live = _tokens(pairs)
    return prefix + live * METHODS[method].passes(steps, graph.n_edges)


def evaluation(pairs: Sequence[Pair], sizes: Sequence[float]) -> float:
    """Of the clean and corrupted runs, and of one circuit for each of `sizes`."""
    prefix, live = _tokens(pairs)
    circuits = sum(2.2 * size**0.18 for size in sizes if size < 1)
    return prefix + live * (2 + circuits) + len(pairs) * 0.6 * (2 + len(sizes))


def reading(pairs: Sequence[Pair]) -> float:
    return sum(_tokens(pairs))


def refinement(steps: int) -> float:
    return 500 * steps


def plan(
    config: StudyConfig, graph: Graph, pairs: Sequence[Pair], splits: Sequence[str], n_datasets: int, k: int
) -> float:
    """All the work in a study that finds `k` clusters."""
    train, held_out = (
        [p for p, s in zip(pairs, splits, strict=True) if s == name] for name in ("train", config.circuits.split)
    )
    method, steps, sizes = config.attribution.method, config.attribution.steps, config.sizes
    work = evaluation(pairs, [])
    if config.kind != "dcd":
        circuits = n_datasets + 1 if config.kind == "cross-dataset" else config.mixture.steps + 1
        attributed = train if METHODS[method].slow else train + held_out
        return work + attribution(graph, attributed, method, steps) + circuits * evaluation(held_out, sizes)

    baselines, refined = config.baseline_methods, config.refinement.sizes
    circuits = k * len(config.clustering.variants) + sum(k if name.startswith("k-") else 1 for name in baselines)
    work += attribution(graph, pairs, method, steps) + reading(pairs) + evaluation(held_out, sizes * circuits)
    for other in baselines & METHODS.keys():
        if METHODS[other].slow and train:
            work += attribution(graph, train, other, steps) * config.baselines.exact_examples / len(train)
        elif other != method:
            work += attribution(graph, train, other, steps)
    n_refined = len(refined) * k + (2 * len(refined) + k if refined and config.refinement.controls else 0)
    work += n_refined * (refinement(config.refinement.steps) + evaluation(held_out, refined[:1]))
    if config.checks.enabled and train:
        work += attribution(graph, train, method, steps) * min(1, SECOND_CORRUPTION_EXAMPLES / len(train))
        work += evaluation(held_out, [config.circuits.size] * (2 * k + 20))
    return work
