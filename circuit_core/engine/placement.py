"""Finding the tokens at which each edge of a small circuit does its work."""

from collections.abc import Sequence

import numpy as np
import torch

from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import batches
from circuit_core.engine.runtime.metric import to_numpy
from circuit_core.engine.runtime.mode import plain_torch
from circuit_core.engine.runtime.patching import run_circuit
from circuit_core.engine.runtime.wiring import wire_placed
from circuit_core.graph.circuit import Circuit
from circuit_core.graph.placed import ROLES, PlacedCircuit
from circuit_core.schema.pair import Pair

_LEAST_SHARE = 0.15  # of an edge's effect at its best role, for another role to be kept too
_WEAKENED = 0.75  # saturated attention has no gradient, so half of the batches run with weaker edges


@plain_torch()
@torch.no_grad()
def role_effects(model: Model, pairs: Sequence[Pair], circuits: Sequence[Circuit]) -> np.ndarray:
    """[edge of each circuit in turn, role]: the mean gradient of the metric in the edge's weight at that role."""
    placed = [PlacedCircuit.everywhere(circuit) for circuit in circuits]
    totals = [torch.zeros(len(each.edges), device=model.device) for each in placed]
    # A circuit keeps a stream for each head input, which takes the memory of as many steps of EAP-IG.
    for number, (_, batch) in enumerate(batches(model, pairs, on_cpu=96, steps=3 * model.graph.n_heads)):
        _ = batch.corrupted  # outside the gradient's reach
        for each, total in zip(placed, totals, strict=True):
            if not len(total):
                continue
            with torch.enable_grad():
                weights = torch.full_like(total, _WEAKENED if number % 2 else 1.0).requires_grad_()
                metric = batch.readout(run_circuit(batch, wire_placed(each, model.device, weights))).sum()
                total += torch.autograd.grad(metric, weights)[0]
    return to_numpy(torch.cat(totals)).reshape(-1, len(ROLES)) / len(pairs)


def place(circuit: Circuit, effects: np.ndarray) -> tuple[PlacedCircuit, np.ndarray]:
    """Each edge at the roles where its `role_effects` are large, and the effect of each placed edge."""
    strength = np.abs(effects)
    kept = ((strength > 0) & (strength >= _LEAST_SHARE * strength.max(axis=1, keepdims=True))).ravel()
    placed = PlacedCircuit.everywhere(circuit).only(kept)
    working = placed.on_a_path()
    return placed.only(working), effects.ravel()[kept][working]
