"""A circuit as small dense matrices over just the nodes that it touches."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from circuit_core.graph.circuit import Circuit
from circuit_core.graph.placed import LAST, ROLES, PlacedCircuit


@dataclass(frozen=True)
class LayerWiring:
    """A run stores the change in each computed source, in order; `earlier` has a column for each so far.

    Where edges are placed on tokens, each tensor of weights has one more axis, last, for the token's role.
    """

    heads: Tensor  # those that are computed
    inputs: Tensor  # their head inputs that have an edge; the others keep their corrupted value
    places: Tensor  # where each of `inputs` stands among the 3 x len(heads)
    has_mlp: bool
    earlier: Tensor  # [reader, earlier source]: `inputs`, the MLP if computed, and in the last layer `logits`
    heads_to_mlp: Tensor | None  # [head]
    to_logits: Tensor  # [head, then the MLP if computed]


@dataclass(frozen=True)
class Wiring:
    layers: list[LayerWiring]
    n_computed: int  # sources, `input` included
    placed: bool


def wire(circuit: Circuit, device: torch.device, weights: Tensor | None = None) -> Wiring:
    """`weights` [edge] or [edge, role], zero outside the circuit, scale what each edge carries."""
    circuit = circuit.connected()
    graph, n_heads = circuit.graph, circuit.graph.n_heads
    if weights is None:
        weights = torch.as_tensor(circuit.mask, device=device).float()
    placed = weights.ndim == 2
    sizes = [stage.n_destinations * stage.n_sources for stage in graph.stages]
    blocks = [
        part.unflatten(0, (-1, stage.n_sources)) for part, stage in zip(weights.split(sizes), graph.stages, strict=True)
    ]
    fed: list = [circuit.mask[stage.edges].reshape(-1, stage.n_sources).any(axis=1) for stage in graph.stages]

    def index(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=device)

    layers, sources, logits = [], np.array([0]), blocks[-1][0]
    for layer in range(graph.n_layers):
        attention, mlp = blocks[2 * layer], blocks[2 * layer + 1][0]
        has_edge, has_mlp = fed[2 * layer].reshape(3, n_heads), bool(fed[2 * layer + 1][0])
        heads, inputs = np.flatnonzero(has_edge.any(axis=0)), index(np.flatnonzero(has_edge))
        head_nodes, earlier = graph.heads(layer).start + heads, index(sources)
        nodes = np.append(head_nodes, graph.mlp(layer)) if has_mlp else head_nodes
        others = [mlp] * has_mlp + [logits] * (layer == graph.n_layers - 1)
        layers.append(
            LayerWiring(
                heads=index(heads),
                inputs=inputs,
                places=index(np.flatnonzero(has_edge[:, heads])),
                has_mlp=has_mlp,
                earlier=torch.cat([attention[inputs][:, earlier], *(row[earlier][None] for row in others)]),
                heads_to_mlp=mlp[index(head_nodes)] if has_mlp and len(heads) and not graph.parallel else None,
                to_logits=logits[index(nodes), LAST] if placed else logits[index(nodes)],
            )
        )
        sources = np.append(sources, nodes)
    return Wiring(layers, len(sources), placed)


def wire_placed(placed: PlacedCircuit, device: torch.device, weights: Tensor | None = None) -> Wiring:
    """`weights` [placed edge] scale what each carries, and may need gradients."""
    weights = torch.ones(len(placed.edges), device=device) if weights is None else weights
    cells = torch.as_tensor(placed.edges, device=device), torch.as_tensor(placed.roles, device=device)
    return wire(placed.circuit, device, weights.new_zeros(placed.graph.n_edges, len(ROLES)).index_put(cells, weights))
