"""Choosing which edges fill a budget, by gradient descent through the circuit's own forward pass.

Each candidate edge has a logit. A sigmoid of it, shifted so that all sum to the budget, scales what the edge carries.
The sigmoid sharpens, and in the last steps the forward pass uses the real circuit, the top edges by logit, while
gradients still follow the sigmoid. The loss is the error plus twice the KL divergence, each relative to the empty
circuit's, plus a pull of faithfulness towards 1.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from circuit_core.data.relabel import variations
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import Batch, fastest_rows, shape_of
from circuit_core.engine.runtime.metric import kl_divergence, to_numpy
from circuit_core.engine.runtime.patching import run_circuit
from circuit_core.engine.runtime.wiring import wire
from circuit_core.graph.circuit import Circuit, ranked
from circuit_core.schema.pair import Pair

_FEWEST_CANDIDATES, _CANDIDATES_PER_EDGE, _FINALISTS_PER_EDGE = 4000, 6, 3
_SPREAD, _RATE = 1.2, 0.25
_KL_WEIGHT, _BIAS_PULL = 2, 4
_TEMPERATURES = 1.0, 0.3
_HARD_SHARE = 0.25  # of the steps
_CHECKPOINTS = 3
_VALIDATION_EXAMPLES = 48


def _next_batch(model: Model, pairs: Iterator[Pair]) -> Batch:
    rows = min(fastest_rows(model, 64), 512, model.memory / shape_of(model).refinement_bytes_per_token)
    chosen = [next(pairs)]
    while sum(pair.live for pair in chosen) + chosen[-1].live / 2 < rows:
        chosen.append(next(pairs))
    return Batch(model, chosen)


def _losses(batch: Batch, resid: Tensor) -> Tensor:
    """[error, KL, signed error], averaged over the batch."""
    miss = batch.readout(resid) - batch.readout(batch.clean_resid)
    return torch.stack([miss.abs(), kl_divergence(batch.model, batch.clean_log_probabilities, resid), miss]).mean(dim=1)


def _fill_budget(logits: Tensor, budget: int) -> Tensor:
    """Sigmoids of `logits` less one shift, chosen so that they sum to `budget`."""
    with torch.no_grad():
        low, high = logits.min() - 20, logits.max() + 20
        for _ in range(24):
            shift = (low + high) / 2
            too_many = torch.sigmoid(logits - shift).sum() > budget
            low, high = torch.where(too_many, shift, low), torch.where(too_many, high, shift)
        slope = torch.sigmoid(logits - shift) * torch.sigmoid(shift - logits)
    # Zero, but with the shift's gradient: what one edge gains, the others must give up.
    crowding = ((logits - logits.detach()) * slope).sum() / slope.sum().clamp(min=1e-12)
    return torch.sigmoid(logits - shift - crowding)


def refine(
    model: Model,
    train: Sequence[Pair],
    validation: Sequence[Pair],
    priorities: np.ndarray,
    budget: int,
    *,
    steps: int,
    seed: int,
) -> np.ndarray:
    """[edge]: new priorities, zero or positive like those given, whose top `budget` edges are the refined circuit.

    It stops at the best of several checkpoints, the start included, on `validation`; or without any, on `train`.
    """
    if not 0 < budget < model.graph.n_edges:
        return priorities
    rng = np.random.default_rng(seed)
    candidates = ranked(priorities, max(_FEWEST_CANDIDATES, _CANDIDATES_PER_EDGE * budget))
    orders = [candidates[order] for order in _descend(model, variations(train, rng), candidates, budget, steps)]

    judges = validation or train
    sample = [judges[i] for i in rng.permutation(len(judges))[:_VALIDATION_EXAMPLES]]
    found = evaluate_pairs(model, sample, [Circuit.from_indices(model.graph, order[:budget]) for order in orders], True)
    assert found.kl is not None and found.kl_corrupted is not None
    error = np.abs(found.patched - found.clean).sum(axis=1) / max(np.abs(found.corrupted - found.clean).sum(), 1e-8)
    best = orders[np.argmin(error + found.kl.sum(axis=1) / max(found.kl_corrupted.sum(), 1e-8))]
    refined = np.zeros_like(priorities)
    refined[best] = 1 / np.arange(1, len(best) + 1)
    return refined


def _descend(
    model: Model, pairs: Iterator[Pair], candidates: np.ndarray, budget: int, steps: int
) -> Iterator[np.ndarray]:
    """The order of `candidates`, best first: as given, and then at each checkpoint."""
    graph, device = model.graph, model.device
    index, places = torch.as_tensor(candidates, device=device), torch.arange(len(candidates), device=device)
    logits = (-_SPREAD * (places + 1).log()).requires_grad_()
    optimiser, empty = torch.optim.Adam([logits], lr=_RATE), torch.full((2,), 1e-8, device=device)
    checkpoints = np.linspace(steps - 1, (1 - _HARD_SHARE / 2) * steps, _CHECKPOINTS).astype(int)
    bias = 0.0
    yield np.arange(len(candidates))
    for step in range(steps):
        batch = _next_batch(model, pairs)
        empty += _losses(batch, batch.corrupted.resid)[:2]
        cooled = min(1, step / ((1 - _HARD_SHARE) * steps))
        temperature = _TEMPERATURES[0] * (_TEMPERATURES[1] / _TEMPERATURES[0]) ** cooled
        # Edges far from the top carry next to nothing once the sigmoid is sharp, and leaving them out saves time.
        in_play = round(len(candidates) * min(1, _FINALISTS_PER_EDGE * budget / len(candidates)) ** cooled)
        leaders = logits.detach().topk(in_play).indices
        support = Circuit.from_indices(graph, candidates[leaders.cpu().numpy()])
        with torch.enable_grad():
            mask = _fill_budget(logits[leaders] / temperature, budget)
            if cooled == 1:
                mask = mask + ((places[:in_play] < budget).float() - mask).detach()
            wiring = wire(support, device, mask.new_zeros(graph.n_edges).index_put((index[leaders],), mask))
            losses = _losses(batch, run_circuit(batch, wiring)) * (step + 1) / empty[[0, 1, 0]]
            optimiser.zero_grad()
            (losses[0] + _KL_WEIGHT * losses[1] + _BIAS_PULL * bias * losses[2]).backward()
        # One batch says little about whether the circuit falls short on average, so that is tracked over many.
        bias = 0.9 * bias + 0.1 * float(losses[2].detach().clamp(-0.5, 0.5))
        del losses  # and with it the activations, before the next step makes its own
        # A falling rate lets the last steps settle on what many batches agree on.
        optimiser.param_groups[0]["lr"] = _RATE * min(1, (steps - step) / (2 * _HARD_SHARE * steps))
        optimiser.step()
        if step in checkpoints:
            yield np.argsort(-to_numpy(logits), kind="stable")
