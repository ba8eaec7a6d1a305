"""Per-example edge scores, by any method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from circuit_core.engine.attribution.exact import exact_scores
from circuit_core.engine.attribution.gradients import gradient_scores
from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import batches
from circuit_core.engine.runtime.metric import to_numpy
from circuit_core.schema.config import Method
from circuit_core.schema.errors import UserError
from circuit_core.schema.pair import Pair


@dataclass(frozen=True)
class Attribution:
    scores: np.ndarray  # [example, edge]
    by_token: np.ndarray  # [live token, source], example after example; zero for `exact`, which has no positions


def attribute_pairs(
    model: Model, pairs: Sequence[Pair], method: Method, steps: int = 5, edges: np.ndarray | None = None
) -> Attribution:
    """Scores for `edges`, in the order given, or for all."""
    if method not in get_args(Method):
        raise UserError(f"Unknown attribution method {method!r}; the methods are {', '.join(get_args(Method))}.")
    if steps < 1:
        raise UserError(f"Integrated gradients need at least one step, not {steps}.")
    graph = model.graph
    scores = np.empty((len(pairs), graph.n_edges if edges is None else len(edges)), dtype=np.float32)
    starts = np.cumsum([0, *(pair.live for pair in pairs)])
    by_token = np.zeros((starts[-1], graph.n_sources), dtype=np.float32)
    for examples, batch in batches(model, pairs, on_cpu=256, steps=steps):
        if method == "exact":
            scores[examples] = to_numpy(exact_scores(batch, np.arange(graph.n_edges) if edges is None else edges))
        else:
            found = gradient_scores(batch, steps if method == "eap-ig" else None)
            scores[examples] = to_numpy(found.edges)[:, slice(None) if edges is None else edges]
            by_token[np.concatenate([np.arange(starts[i], starts[i + 1]) for i in examples])] = to_numpy(found.by_token)
    return Attribution(scores, by_token)
