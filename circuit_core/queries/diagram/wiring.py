"""A placed circuit as a graph of members: each is a node at the tokens of one role."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from circuit_core.graph.placed import PlacedCircuit
from circuit_core.graph.scales import ROLE_KEYS


def role_key(role: int) -> str:
    """A role as it is written in links and notes."""
    return ROLE_KEYS[role]


@dataclass(frozen=True, order=True)
class Member:
    index: int  # among the graph's nodes, which run from the input upward
    role: int
    node: str

    @property
    def key(self) -> str:
        return f"{self.node}@{role_key(self.role)}"

    @property
    def kind(self) -> Literal["input", "head", "mlp", "logits"]:
        if self.node in ("input", "logits"):
            return "input" if self.node == "input" else "logits"
        return "head" if "." in self.node else "mlp"

    @property
    def label(self) -> str:
        """A head as the field writes it: `a9.h6` is 9.6."""
        return self.node[1:].replace("h", "") if self.kind == "head" else self.node


@dataclass(frozen=True)
class Link:
    """A placed edge, and a member that it feeds. An edge into a key or value feeds its head wherever that works."""

    edge: int  # its place in the placed circuit
    name: str
    source: Member
    target: Member
    head_input: str  # "q", "k" or "v"; empty for an MLP and the logits
    effect: float

    @property
    def crosses(self) -> bool:
        return self.head_input in ("k", "v")


def links_of(placed: PlacedCircuit, effects: np.ndarray) -> list[Link]:
    graph, roles = placed.graph, placed.roles.tolist()
    sources, targets = graph.edge_source[placed.edges].tolist(), graph.edge_target[placed.edges].tolist()
    inputs = graph.destination_input[graph.edge_destination[placed.edges]].tolist()
    working, links = sorted(set(zip(sources, roles, strict=True))), []
    for edge, (name, crosses) in enumerate(zip(graph.names_of(placed.edges), placed.crosses, strict=True)):
        source = Member(sources[edge], roles[edge], graph.node_names[sources[edge]])
        readers = [role for node, role in working if crosses and node == targets[edge]]
        for role in readers or [source.role]:
            target = Member(targets[edge], role, graph.node_names[targets[edge]])
            links.append(Link(edge, name, source, target, inputs[edge], float(effects[edge])))
    return links


def outputs_of(links: list[Link], *members: Member) -> list[Link]:
    sources = set(members)
    return [link for link in links if link.source in sources]


def strongest_first(links: list[Link]) -> list[Link]:
    """One for each placed edge."""
    return sorted({link.edge: link for link in links}.values(), key=lambda link: -abs(link.effect))


def strength(links: list[Link]) -> float:
    """The sizes of their edges' effects, summed."""
    return sum({link.edge: abs(link.effect) for link in links}.values())


def net_effect(links: list[Link]) -> float:
    return sum({link.edge: link.effect for link in links}.values())
