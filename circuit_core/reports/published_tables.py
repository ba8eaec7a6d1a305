"""A mechanism's or a cluster's small circuit against a published one, with chance and controls beside it."""

from dataclasses import dataclass

import pandas as pd

from circuit_core.analysis.head_classes import hidden_classes
from circuit_core.analysis.published import IOI, Agreement, PublishedCircuit, agreement, published_for
from circuit_core.graph.circuit import Circuit
from circuit_core.queries.mechanisms import mechanism_names
from circuit_core.queries.methods import REFINED, circuit_names
from circuit_core.queries.quantities import percent, size_label
from circuit_core.schema.mechanisms import MECHANISMS
from circuit_core.store.diagrams import Diagram
from circuit_core.store.run import Run


@dataclass(frozen=True)
class Comparison:
    """All text is raw."""

    title: str
    how_to_read: str
    own: Agreement  # of the table's first row
    controls: list[Agreement]
    table: pd.DataFrame


def against_published(run: Run, method: str, number: int, at: int | None = None) -> Comparison | None:
    """For a mechanism (`method` is MECHANISMS) or a cluster (the main method); None where nothing was published.

    Its diagram is compared at the size numbered `at`, by default the one that it opens with. The controls are the
    other mechanisms' diagrams of that size, or the first cluster of another task. Format 1 has whole circuits instead.
    """
    if run.config.kind != "dcd":
        return None
    groups = run.examples["mechanism" if method == MECHANISMS else "cluster"]

    def published_of(group: int) -> PublishedCircuit | None:
        return published_for(run.manifest.model, run.examples[groups == group])

    if not (published := published_of(number)):
        return None
    controls = [other for other in range(len(run.methods[method].circuits)) if other != number]
    if method != MECHANISMS:
        controls = next(([other] for other in controls if published_of(other) != published), [])
    if at is None and method in run.results.diagrams:
        at = run.results.diagrams[method][number].opening
    own = _circuits(run, method, number, at)
    others = [
        (f"Control: {name}", circuit) for group in controls for name, circuit in _circuits(run, method, group, at)
    ]
    found = [agreement(circuit.node_names, published) for _, circuit in own + others]
    words = (
        f"Precision is the share of a circuit's {published.parts} that are among the {len(published.nodes)} published, "
        "and recall the share of those that it has. Chance is for as many drawn at random, and p is how often they do "
        "as well (hypergeometric). A control is a circuit for other examples."
    )
    if published == IOI and (hidden := hidden_classes(run.examples[groups == number])):
        words += (
            f" This corruption cannot reveal {' or '.join(hidden)} heads, which act before the first changed token."
        )
    table = pd.DataFrame([_row(*named, one, published) for named, one in zip(own + others, found, strict=True)])
    return Comparison(f"Against {published.name}", f"{words} {published.citation}", found[0], found[len(own) :], table)


def _circuits(run: Run, method: str, number: int, at: int | None) -> list[tuple[str, Circuit]]:
    name = (mechanism_names(run) if method == MECHANISMS else circuit_names(run, method))[number]
    if at is not None and method in run.results.diagrams:
        return [(name, Diagram.of(run, method, number).circuits[at].circuit)]
    circuits = [(f"{name}, top {size_label(run.results.size)}", run.circuit(number))]
    if REFINED in run.methods:
        size = min(run.methods[REFINED].sizes)
        circuits.insert(0, (f"{name}, refined to {size_label(size)}", run.circuit(number, REFINED, size)))
    return circuits


def p_value(p: float) -> str:
    return f"{p:.2g}" if p >= 0.001 else f"{p:.0e}".replace("e-0", "e-")


def _row(name: str, circuit: Circuit, found: Agreement, published: PublishedCircuit) -> dict[str, str]:
    return {
        "Circuit": name,
        "Edges": f"{len(circuit):,}",
        f"Published {published.parts}": f"{len(found.held)} of its {found.nodes}",
        "Precision": f"{percent(found.precision)} (chance {percent(found.chance_precision)})",
        "Recall": f"{percent(found.recall)} (chance {percent(found.chance_recall)})",
        "p": p_value(found.p),
    }
