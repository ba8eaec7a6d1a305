"""One circuit's edges and measurements as tables."""

import numpy as np
import pandas as pd

from circuit_core.graph.circuit import by_strength
from circuit_core.graph.placed import ROLES
from circuit_core.queries.circuits import NamedCircuit, measures
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import strongest_first
from circuit_core.queries.methods import REFINED
from circuit_core.queries.quantities import decimal, percent, size_label
from circuit_core.reports import withheld
from circuit_core.schema.results import Cluster
from circuit_core.store.diagrams import sizes_by_edges
from circuit_core.store.run import Run


def edge_table(shown: NamedCircuit, edges: np.ndarray | None = None) -> pd.DataFrame:
    """Some edges, or all of the circuit's from the strongest."""
    graph = shown.circuit.graph
    edges = by_strength(shown.scores, shown.circuit.edges, len(shown.circuit)) if edges is None else edges
    nodes = np.array(graph.node_names)
    return pd.DataFrame(
        {
            "edge": graph.names_of(edges),
            "source": nodes[graph.edge_source[edges]],
            "target": nodes[graph.edge_target[edges]],
            "input": graph.destination_input[graph.edge_destination[edges]],
            "score": shown.scores[edges].astype(np.float32),
        }
    )


def diagram_edge_table(shown: DiagramView) -> pd.DataFrame:
    """Each placed edge, from the strongest. Its effect is a share of the gap between the clean and corrupted metric."""
    box_of = {member: box.title for box in shown.boxes for member in box.members}
    rows = []
    for link in strongest_first(shown.links):
        source, token = link.source, shown.group.role_names[link.source.role].label
        rows.append((link.name, ROLES[source.role], token, box_of.get(source, source.node), link.effect))
    return pd.DataFrame(rows, columns=["edge", "role", "token", "source box", "effect"])


def diagram_size_table(shown: DiagramView) -> pd.DataFrame:
    """What was measured of a diagram at each size, as text."""
    result = shown.group.diagram.result
    return pd.DataFrame(
        {
            "Edges": f"{edges} (drawn)" if at == shown.at else str(edges),
            "Faithfulness, held out": percent(result.sizes[at].faithfulness, result.sizes[at].interval),
            "Error": decimal(result.sizes[at].error),
            "KL": decimal(result.sizes[at].kl),
            "Faithfulness where the size was chosen": percent(result.sizes[at].validation),
        }
        for edges, at in sizes_by_edges(result).items()
    )


def size_table(run: Run, shown: NamedCircuit) -> pd.DataFrame:
    """A circuit's faithfulness at each size, as text. A cluster's refined circuit stands under the paper's."""
    if shown.method is None:
        return pd.DataFrame()
    paired = [method for method in (run.main_method, REFINED) if method in run.methods]
    rows: dict[str, dict[str, str]] = {}
    for method in paired if shown.method in paired else [shown.method]:
        for size in run.methods[method].sizes:
            for found in measures(run, method, shown.number, size):
                name = f"{run.methods[method].label}, on {found.examples}"
                name = name if run.results.kind == "dcd" else f"On {found.examples}"
                rows.setdefault(name, {})[size_label(size)] = percent(found.faithfulness)
    return pd.DataFrame([{"Share of edges": name} | cells for name, cells in rows.items()]).fillna("")


def smallest_words(cluster: Cluster | None) -> str:
    """A sentence on the cluster's smallest circuit; empty where none was looked for."""
    if cluster is None or (found := cluster.smallest) is None:
        return ""
    kept = "" if found.faithfulness is None else f", and keeps {percent(found.faithfulness)} on held-out ones"
    return (
        f"The smallest circuit that reaches {percent(found.target)} on validation examples has the top "
        f"{found.edges:,} edges ({found.size:.1%}){kept}."
    )


def whole_circuit(run: Run, shown: NamedCircuit) -> str:
    """A sentence on what was measured, which leaves no doubt that it took every edge and not only those drawn."""
    edges = f"With all {len(shown.circuit):,} edges"
    found = measures(run, shown.method, shown.number, shown.size) if shown.method else []
    if not found:
        return f"It has {len(shown.circuit):,} edges, and the run holds no measurement of it."
    size = f"top {size_label(shown.size)}"
    if shown.method and run.methods[shown.method].per_size:
        # One control is larger than the size that it is filed under.
        size = f"refined to {np.count_nonzero(shown.scores) / run.graph.n_edges:.1%}"
    notes = withheld.sentences((f"on {one.examples}", one.withheld) for one in found[:3])
    known = [one for one in found[:3] if one.faithfulness is not None]
    if not known:
        return " ".join([f"It has {len(shown.circuit):,} edges ({size}).", *notes])
    values = ", ".join(f"{percent(one.faithfulness, one.interval)} on {one.examples}" for one in known)
    return " ".join([f"{edges} ({size}), faithfulness is {values}.", *notes])
