"""A run's mechanisms, each known by its number from 0, and how they group its clusters."""

import numpy as np

from circuit_core.schema.diagrams import DiagramSize
from circuit_core.schema.mechanisms import MECHANISMS, Mechanism
from circuit_core.schema.results import DcdResults
from circuit_core.store.notes import read_notes
from circuit_core.store.run import Run


def mechanisms_of(run: Run) -> list[Mechanism]:
    """Empty for a run of format 1, one with its checks off, and every other kind of study."""
    return run.results.mechanisms if isinstance(run.results, DcdResults) else []


def mechanism_titles(run: Run) -> list[str]:
    """The user's name for each, or else the suggested one. They are raw text."""
    given = read_notes(run).names
    return [given.get(mechanism.id) or mechanism.name for mechanism in mechanisms_of(run)]


def mechanism_names(run: Run) -> list[str]:
    """What to call each beside clusters: `M1 · ` and its title."""
    pairs = zip(mechanisms_of(run), mechanism_titles(run), strict=True)
    return [f"{mechanism.label} · {title}" if title else mechanism.label for mechanism, title in pairs]


def mechanism_notes(run: Run) -> list[str]:
    written = read_notes(run).clusters
    return [written.get(mechanism.id, "") for mechanism in mechanisms_of(run)]


def mechanism_of(run: Run, cluster: int) -> int | None:
    """None where the run has no mechanisms."""
    return next((number for number, one in enumerate(mechanisms_of(run)) if cluster in one.clusters), None)


def cluster_order(run: Run) -> list[int]:
    """The circuits of the main method, as lists and axes show them: each mechanism's clusters stand together."""
    grouped = [cluster for mechanism in mechanisms_of(run) for cluster in mechanism.clusters]
    return grouped or list(range(len(run.methods[run.main_method].circuits)))


def mechanism_rows(run: Run, number: int) -> np.ndarray:
    """The rows of its examples, of every split."""
    return np.flatnonzero(run.examples["mechanism"] == number)


def typical_rows(run: Run, number: int) -> list[int]:
    """The most typical example of each of its clusters, from the largest cluster."""
    assert isinstance(run.results, DcdResults)
    clusters = [run.results.clusters[cluster] for cluster in mechanisms_of(run)[number].clusters]
    return [cluster.typical[0] for cluster in sorted(clusters, key=lambda cluster: -cluster.n_train)]


def opening_diagram(run: Run, number: int) -> DiagramSize:
    """What was measured of the diagram that a mechanism opens with."""
    diagram = run.results.diagrams[MECHANISMS][number]
    return diagram.sizes[diagram.opening]
