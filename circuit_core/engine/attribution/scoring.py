"""Per-example edge scores, a batch at a time, by whichever function is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import Batch, batches
from circuit_core.engine.runtime.metric import to_numpy
from circuit_core.engine.runtime.mode import plain_torch
from circuit_core.schema.pair import Pair


@dataclass(frozen=True)
class BatchScores:
    edges: Tensor  # [example, edge]
    by_token: Tensor | None = None  # [row, source]: the total of a source's outgoing edges at one live token


# From a batch, the number of steps, and the edges that are wanted in their order (None: all).
Scorer = Callable[[Batch, int, np.ndarray | None], BatchScores]


@dataclass(frozen=True)
class Attribution:
    scores: np.ndarray  # [example, edge]
    by_token: np.ndarray  # [live token, source], example after example; zero for a method that has no positions


@plain_torch()
@torch.no_grad()
def score_pairs(
    model: Model, pairs: Sequence[Pair], scorer: Scorer, steps: int, edges: np.ndarray | None = None
) -> Attribution:
    """Scores for `edges`, in the order given, or for all."""
    graph = model.graph
    scores = np.empty((len(pairs), graph.n_edges if edges is None else len(edges)), dtype=np.float32)
    starts = np.cumsum([0, *(pair.live for pair in pairs)])
    by_token = np.zeros((starts[-1], graph.n_sources), dtype=np.float32)
    for examples, batch in batches(model, pairs, on_cpu=256, steps=steps):
        found = scorer(batch, steps, edges)
        scores[examples] = to_numpy(found.edges)
        if found.by_token is not None:
            by_token[np.concatenate([np.arange(starts[i], starts[i + 1]) for i in examples])] = to_numpy(found.by_token)
    return Attribution(scores, by_token)
