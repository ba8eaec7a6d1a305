"""A run's methods: what their circuits are called, and at which sizes to show them."""

import numpy as np

from circuit_core.queries.mechanisms import mechanism_names
from circuit_core.queries.quantities import size_label
from circuit_core.queries.results import results_of
from circuit_core.schema.errors import UserError
from circuit_core.schema.mechanisms import MECHANISMS, MECHANISMS_REFINED, REFINED
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run


def numbered_as_clusters(run: Run, method: str) -> bool:
    return method in (run.main_method, REFINED, "k-representative")


def numbered_as_mechanisms(method: str) -> bool:
    return method in (MECHANISMS, MECHANISMS_REFINED)


def size_of(run: Run, size: float | None, method: str | None = None) -> float:
    """`size` if the method was measured there; by default the headline size."""
    size, measured = run.results.size if size is None else size, run.methods[method or run.main_method]
    if size not in measured.sizes:
        raise UserError(f"{measured.label} was measured only at {', '.join(map(size_label, measured.sizes))}.")
    return size


def headline_sizes(run: Run, size: float | None = None) -> dict[str, float]:
    """The methods that belong side by side, each with the size to show it at.

    Refined circuits exist at a few small sizes. Where `size` is none of them, they are shown at the one closest to a
    fifth of it, which is the comparison that refinement is for.
    """
    size = size_of(run, size)
    size_by_method = {}
    for method in (MECHANISMS_REFINED, MECHANISMS, REFINED, run.main_method, "k-random", run.config.attribution.method):
        if method in run.methods and method in results_of(run, DcdResults).methods:
            sizes = run.methods[method].sizes
            size_by_method[method] = (
                size if size in sizes else min(sizes, key=lambda other: abs(np.log(5 * other / size)))
            )
    return size_by_method


def leading_method(run: Run) -> str:
    """The method that pages open on: the mechanisms', where the run has them. It has every size."""
    return MECHANISMS if MECHANISMS in run.methods else run.main_method


def refined_of(run: Run, method: str) -> str | None:
    """The method that refines this one's circuits, where the run has it."""
    refined = {MECHANISMS: MECHANISMS_REFINED, run.main_method: REFINED}.get(method)
    return refined if refined in run.methods else None


def headline_method(run: Run) -> str:
    """The leading method, refined if the run has that."""
    return refined_of(run, leading_method(run)) or leading_method(run)


def circuit_names(run: Run, method: str) -> list[str]:
    """What to call each of a method's circuits, beside those of any other method."""
    family = run.methods[method]
    if method == run.main_method:
        return cluster_names(run)
    if numbered_as_mechanisms(method):
        return [name if method == MECHANISMS else f"{name} (refined)" for name in mechanism_names(run)]
    if len(family.circuits) == 1 and not numbered_as_clusters(run, method):
        return [family.label]
    names = cluster_names(run) if numbered_as_clusters(run, method) else family.circuits
    return [f"{name} ({'refined' if method == REFINED else family.label})" for name in names]


def default_size(run: Run, method: str) -> float:
    """The headline size or, for a method that lacks it, its middle size."""
    sizes = run.methods[method].sizes
    return run.results.size if run.results.size in sizes else sizes[len(sizes) // 2]
