"""A run's circuits with their names, colours and measurements, and the pictures that need no more than that."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from circuit_core.figures import style
from circuit_core.figures.circuit_drawing import Look
from circuit_core.figures.circuit_graph import circuit_figure, comparison_figure
from circuit_core.graph.circuit import Circuit, top_edges
from circuit_core.graph.formats import read_circuit, to_eap_json, to_graphml
from circuit_core.queries.quantities import percent, size_label
from circuit_core.queries.run_facts import REFINED, numbered_as_clusters
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import Cluster, CrossDatasetResults, DcdResults
from circuit_core.store.notes import cluster_names, cluster_notes, read_notes
from circuit_core.store.run import Run


@dataclass(frozen=True, eq=False)
class NamedCircuit:
    """A circuit to show. `cluster` is the circuit of the main method that it stands for, if any."""

    name: str
    circuit: Circuit
    scores: np.ndarray
    colour: str = style.ACCENT
    method: str | None = None  # with `number` and `size`, where it is in the run
    number: int = 0
    size: float = 0
    cluster: int | None = None


def circuit_names(run: Run, method: str) -> list[str]:
    """What to call each of a method's circuits, beside those of any other method."""
    found = run.methods[method]
    if method == run.main_method:
        return cluster_names(run)
    if len(found.circuits) == 1 and not numbered_as_clusters(run, method):
        return [found.label]
    names = cluster_names(run) if numbered_as_clusters(run, method) else found.circuits
    return [f"{name} ({'refined' if method == REFINED else found.label})" for name in names]


def default_size(run: Run, method: str) -> float:
    """The headline size or, for a method that lacks it, its middle size."""
    sizes = run.methods[method].sizes
    return run.results.size if run.results.size in sizes else sizes[len(sizes) // 2]


@lru_cache(maxsize=8)
def _circuit(run: Run, number: int, method: str, size: float) -> Circuit:
    return run.circuit(number, method, size)


def stored(run: Run, circuit: int = 0, method: str | None = None, size: float | None = None) -> NamedCircuit:
    """One of the run's circuits; by default the main method's, at the headline size."""
    method = method or run.main_method
    if size is None and method in run.methods:
        size = default_size(run, method)
    scores = run.scores(circuit, method, size)
    assert size is not None
    cluster = circuit if numbered_as_clusters(run, method) else None
    colour = style.ACCENT if cluster is None else style.cluster_colour(cluster)
    name = circuit_names(run, method)[circuit]
    return NamedCircuit(name, _circuit(run, circuit, method, size), scores, colour, method, circuit, size, cluster)


def cluster_of(run: Run, shown: NamedCircuit) -> Cluster | None:
    return None if shown.cluster is None or run.results.kind != "dcd" else run.results.clusters[shown.cluster]


@dataclass(frozen=True)
class Measure:
    """A whole circuit's faithfulness on some examples, and what the model keeps on them without it."""

    examples: str
    faithfulness: float | None
    interval: tuple[float, float] | None = None
    knockout: float | None = None


def measures(run: Run, method: str, number: int, size: float) -> list[Measure]:
    """What the run measured for a circuit on its own held-out examples; nothing at a size that it skipped."""
    results = run.results
    if size not in results.sizes or size not in run.methods[method].sizes:
        return []
    at = results.sizes.index(size)
    if isinstance(results, DcdResults):
        found, route = results.methods[method], f"route/{method}"
        count = np.count_nonzero(run.array(route) == number) if route in run.array_names else len(run.held_out)
        whose = "all" if len(found.own) == 1 else "its"
        knockout = found.knockout[number][at] if found.knockout else None
        return [Measure(f"{whose} {count:,} held-out examples", found.own[number][at], knockout=knockout)]
    if isinstance(results, CrossDatasetResults):
        cross = results.by_size[at]
        if method != run.main_method:
            return [Measure(*pair) for pair in zip(results.datasets, cross.random_edges, strict=True)]
        own = cross.faithfulness[number][number], cross.intervals[number][number]
        return [Measure("its dataset's held-out examples", *own)]
    both = zip(results.datasets, results.faithfulness[number], results.intervals[number], strict=True)
    return [Measure(dataset, values[at], intervals[at]) for dataset, values, intervals in both]


def whole_circuit(run: Run, shown: NamedCircuit) -> str:
    """A sentence on what was measured, which leaves no doubt that it took every edge and not only those drawn."""
    edges = f"With all {len(shown.circuit):,} edges"
    found = measures(run, shown.method, shown.number, shown.size) if shown.method else []
    if not found:
        return f"It has {len(shown.circuit):,} edges, and the run holds no measurement of it."
    values = ", ".join(f"{percent(one.faithfulness, one.interval)} on {one.examples}" for one in found[:3])
    knockout = "" if found[0].knockout is None else f"; knocked out, {percent(found[0].knockout)}"
    size = f"top {size_label(shown.size)}"
    if (
        shown.method and run.methods[shown.method].per_size
    ):  # one control is larger than the size that it is filed under
        size = f"refined to {np.count_nonzero(shown.scores) / run.graph.n_edges:.1%}"
    return f"{edges} ({size}), faithfulness is {values}{knockout}."


def own_rows(run: Run, shown: NamedCircuit) -> np.ndarray:
    """The rows of the held-out examples that a circuit is meant for."""
    if f"route/{shown.method}" in run.array_names:
        return run.held_out[run.array(f"route/{shown.method}") == shown.number]
    if isinstance(run.results, CrossDatasetResults) and shown.cluster is not None:
        return run.held_out[run.examples["dataset"].to_numpy()[run.held_out] == run.results.datasets[shown.cluster]]
    return run.held_out


def picture(
    run: Run,
    shown: NamedCircuit,
    other: NamedCircuit | None = None,
    look: Look | None = None,
    only: Literal[0, 1] | None = None,
) -> go.Figure:
    """One circuit, or two compared, with the user's notes on its nodes."""
    look = replace(look or Look(), notes=read_notes(run).nodes)
    if other is None:
        return circuit_figure(run.graph, shown.scores, shown.circuit, look)
    scores, circuits = (shown.scores, other.scores), (shown.circuit, other.circuit)
    return comparison_figure(run.graph, scores, circuits, (shown.name, other.name), colours(shown, other), look, only)


def colours(shown: NamedCircuit, other: NamedCircuit) -> tuple[str, str]:
    """Two colours that differ, even for two circuits of one cluster or of none."""
    spare = style.cluster_colour(1) if shown.colour == style.ACCENT else style.ACCENT
    return shown.colour, spare if other.colour == shown.colour else other.colour


def circuit_file(run: Run, shown: NamedCircuit, kind: Literal["graphml", "json"]) -> bytes:
    """A whole circuit as GraphML or as the EAP-IG library's JSON, with the user's name and notes."""
    about = {"name": shown.name, "model": run.manifest.model.name, "run": run.name, "method": shown.method or ""}
    about |= {"size": f"{shown.size:g}", "note": "" if shown.cluster is None else cluster_notes(run)[shown.cluster]}
    write = to_graphml if kind == "graphml" else to_eap_json
    return write(shown.circuit, shown.scores, read_notes(run).nodes, **about)


def file_stem(shown: NamedCircuit) -> str:
    """Made of nothing that a user typed, so that it is safe on every file system."""
    return f"{shown.method}-{shown.number + 1}-{100 * shown.size:g}pct" if shown.method else "imported"


def read_for(run: Run, source: str | Path | bytes, name: str = "imported") -> NamedCircuit:
    """A circuit in the EAP-IG library's JSON, to set beside the run's own.

    A file straight from attribution marks no edge, or every one; then its top edges at the headline size are taken.
    """
    circuit, scores = read_circuit(source)
    if circuit.graph != run.graph:
        theirs, ours = (
            f"{graph.n_layers} layers of {graph.n_heads} heads, width {graph.d_model}"
            + ", attention and MLP in parallel" * graph.parallel
            for graph in (circuit.graph, run.graph)
        )
        raise UserError(
            f"The circuit is for a model with {theirs}, and {run.manifest.model.name} has {ours}. "
            "Open a run of the circuit's model first."
        )
    if 0 < len(circuit) < run.graph.n_edges:
        return NamedCircuit(name, Circuit(run.graph, circuit.mask), scores)
    if not scores.any():
        raise UserError("The file marks no circuit with in_graph, and all of its scores are zero.")
    size = run.results.size
    name = f"{name}, top {size_label(size)} by score (the file marks {'every' if len(circuit) else 'no'} edge)"
    return NamedCircuit(
        name, Circuit(run.graph, top_edges(run.graph, scores, size).mask & (scores != 0)), scores, size=size
    )
