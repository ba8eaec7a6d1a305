"""Refined circuits, and the controls that show what clustering itself adds to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from circuit_core.graph.circuit import strongest
from circuit_core.studies.context import Context
from circuit_core.studies.dcd.baselines import RoutedCircuits, random_partition, single
from circuit_core.studies.dcd.discovery import Discovery
from circuit_core.studies.methods import CircuitFamily

_K_RANDOM_SIZE = 0.01


def refined_methods(
    study: Context, discovery: Discovery, candidates: Mapping[str, RoutedCircuits]
) -> dict[str, RoutedCircuits]:
    settings, main = study.config.refinement, discovery.main
    if not settings.sizes:
        return {}
    k, val = len(main.members), study.examples.rows("val")
    budgets = {size: study.graph.edges_at(size) for size in settings.sizes}
    own_val = [val[main.labels[val] == label] for label in range(k)]
    clusters = _refine(study, "DCD, refined", main.circuits, main.members, own_val, budgets)
    methods = {"dcd-refined": replace(candidates[f"dcd-{main.algorithm}"], family=clusters)}
    if not settings.controls:
        return methods

    assert isinstance(clusters.scores, Mapping)
    whole = study.circuits_of("", ["All"], [study.train], discovery.scores)
    unions = {size: int(np.count_nonzero(scores.any(axis=0))) for size, scores in clusters.scores.items()}
    for name, label, edges in (
        ("single-refined", "One circuit, refined", budgets),
        ("single-refined-union", "One circuit, refined, as large as the clusters' union", unions),
    ):
        methods[name] = single(study, _refine(study, label, whole, [study.train], [val], edges))

    size = min(budgets, key=lambda size: abs(np.log(size / _K_RANDOM_SIZE)))
    parts = random_partition(study, "train", k), random_partition(study, "val", k)
    random = _refine(study, "K-Random, refined", candidates["k-random"].family, *parts, {size: budgets[size]})
    return methods | {"k-random-refined": replace(candidates["k-random"], family=random)}


def _refine(
    study: Context,
    label: str,
    start: CircuitFamily,
    train: Sequence[np.ndarray],
    val: Sequence[np.ndarray],
    budgets: Mapping[float, int],
) -> CircuitFamily:
    assert isinstance(start.scores, np.ndarray)
    pairs_at, config = study.examples.pairs_at, study.config
    groups, by_size = list(zip(map(pairs_at, train), map(pairs_at, val), np.abs(start.scores), strict=True)), {}
    # An edge that is kept needs a score that is not zero, since zero stands for an edge that is not.
    scores = np.where(start.scores == 0, np.finfo(np.float32).tiny, start.scores)
    for size, budget in budgets.items():
        jobs = [(*group, budget) for group in groups]
        priorities = study.bench.refine(
            f"Refining at {100 * size:g}%: {label}", jobs, config.refinement.steps, config.seed
        )
        by_size[size] = np.where([strongest(each, budget) for each in priorities], scores, 0)
    return CircuitFamily(label, start.names, start.examples, sorted(budgets), by_size)
