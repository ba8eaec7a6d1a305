"""How much of its change a node or an edge passes on, at every token or at the tokens of one role.

At scale `s` a part sends `corrupted + s * (own - corrupted)`: `own` is what it computes in this run, and `corrupted` is
what it sends on the corrupted prompt. So 1 changes nothing, and 0 switches it off. Scales that overlap multiply.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from circuit_core.graph.circuit import Circuit
from circuit_core.graph.graph import Graph, as_names
from circuit_core.graph.placed import ROLES, PlacedCircuit
from circuit_core.schema.errors import UserError

ROLE_KEYS = tuple(role.replace(" ", "-") for role in ROLES)  # as they are written in names, links and notes


@dataclass(frozen=True)
class Part:
    """A node or an edge, named as `a9.h9` or `m0->a3.h0<k>`. With `@last` after that, only at tokens of that role."""

    index: int  # among the graph's nodes, or its edges
    is_edge: bool
    role: int | None

    @classmethod
    def named(cls, graph: Graph, name: str) -> Self:
        if not isinstance(name, str):
            raise UserError(f"A part is named by text, such as 'a9.h9', not by {name!r}.")
        whole, placed, key = as_names(name)[0].partition("@")
        if placed and key not in ROLE_KEYS:
            raise UserError(f"{name!r} names no token role. After the @ comes one of: {', '.join(ROLE_KEYS)}.")
        role = ROLE_KEYS.index(key) if placed else None
        if "->" in whole:
            return cls(int(graph.edges_named(whole)[0]), True, role)
        if whole not in graph.node_names[:-1]:
            raise UserError(
                f"{name!r} is not a node that sends anything in this model ({graph.n_layers} layers of "
                f"{graph.n_heads} heads). Name one like 'a0.h1', 'm0' or 'input', or an edge like 'm0->logits'."
            )
        return cls(graph.node_names.index(whole), False, role)

    @property
    def roles(self) -> int | slice:
        return slice(None) if self.role is None else self.role

    def is_in(self, circuit: Circuit | PlacedCircuit) -> bool:
        """Whether the circuit has an edge that scaling this part would scale."""
        edges = circuit.edges
        own = (edges if self.is_edge else circuit.graph.edge_source[edges]) == self.index
        if isinstance(circuit, PlacedCircuit) and self.role is not None:
            own &= circuit.roles == self.role
        return bool(own.any())


def scaled_parts(graph: Graph, scales: Mapping[str, float]) -> list[tuple[Part, float]]:
    if not isinstance(scales, Mapping):
        raise UserError("Give each part with its scale, as in {'a9.h9': 0, 'a10.h7': 2}.")
    for name, scale in scales.items():
        if not isinstance(scale, Real) or not math.isfinite(scale):
            raise UserError(f"The scale of {name!r} must be a finite number, not {scale!r}.")
    return [(Part.named(graph, name), float(scale)) for name, scale in scales.items()]


def node_scales(graph: Graph, parts: list[tuple[Part, float]]) -> np.ndarray:
    """[source, role]"""
    scales = np.ones((graph.n_sources, len(ROLES)), dtype=np.float32)
    for part, scale in parts:
        if not part.is_edge:
            scales[part.index, part.roles] *= scale
    return scales


def kept_by_role(circuit: Circuit | PlacedCircuit) -> np.ndarray:
    """[edge, role]: whether the circuit keeps that edge at tokens of that role."""
    if isinstance(circuit, Circuit):
        return np.broadcast_to(circuit.mask[:, None], (circuit.graph.n_edges, len(ROLES)))
    kept = np.zeros((circuit.graph.n_edges, len(ROLES)), dtype=bool)
    kept[circuit.edges, circuit.roles] = True
    return kept


def edge_scales(circuit: Circuit | PlacedCircuit, parts: list[tuple[Part, float]]) -> np.ndarray:
    """[edge, role], zero outside the circuit."""
    scales = node_scales(circuit.graph, parts)[circuit.graph.edge_source] * kept_by_role(circuit)
    for part, scale in parts:
        if part.is_edge:
            scales[part.index, part.roles] *= scale
    return scales


def unplaced(circuit: Circuit | PlacedCircuit) -> Circuit:
    """Its edges, whatever their tokens."""
    return circuit.circuit if isinstance(circuit, PlacedCircuit) else circuit


def outside(circuit: Circuit | PlacedCircuit | None, scales: Mapping[str, float]) -> list[str]:
    """The names that change nothing, since the circuit does not hold them. None is the full model."""
    return [name for name in scales if circuit is not None and not Part.named(circuit.graph, name).is_in(circuit)]
