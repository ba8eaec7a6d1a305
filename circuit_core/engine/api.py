"""The engine's public verbs, on examples as text."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from circuit_core.data.answer_check import AnswerCheck
from circuit_core.data.encode import encode
from circuit_core.data.examples import Dataset, Example
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.models.model import Model
from circuit_core.engine.parts import rows_by_length
from circuit_core.engine.progress_bar import progress_bar
from circuit_core.engine.result import EvaluationResult
from circuit_core.engine.runtime.mode import plain_torch
from circuit_core.engine.top_tokens import top_tokens
from circuit_core.graph.circuit import Circuit
from circuit_core.schema.attribution import method_named
from circuit_core.schema.errors import UserError
from circuit_core.schema.pair import Pair

_EXAMPLES_PER_TICK = 64
_SLOW_SCORES_PER_TICK = 2048
_GPU_SPEEDUP = 16


def attribute(
    model: Model,
    data: Dataset | Example,
    method: str = "eap-ig",
    *,
    steps: int = 5,
    edges: str | Iterable[str] | None = None,
    bos: bool = True,
    progress: bool = True,
) -> np.ndarray:
    """Scores every edge on every example: how much the metric falls if that edge alone is corrupted.

    Args:
        model: From `load_model`.
        data: From `read_dataset`, or one `Example`.
        method: "eap-ig" and "eap" estimate all edges at once from gradients. "exact" runs the model for each edge.
        steps: The integration steps of "eap-ig".
        edges: One edge's name or several, such as "a9.h9->logits". By default all.
        bos: Whether prompts start with the beginning-of-text token.
        progress: Whether a call that takes more than two seconds shows a bar.

    Returns:
        A float32 array [example, edge], positive where the edge raises the metric. Its columns are `edges`, or
        `model.graph.edge_names`.

    Raises:
        UserError: If an example cannot be used, or there is no such method or edge.
    """
    chosen, pairs = method_named(method), _pairs(model, data, bos)
    wanted = np.arange(model.graph.n_edges) if edges is None else model.graph.edges_named(edges)
    scores = np.empty((len(pairs), len(wanted)), dtype=np.float32)
    with progress_bar(f"Scoring edges ({method})", scores.size, progress) as bar:
        for rows in _rows_by_length(model, pairs):
            some = [pairs[row] for row in rows]
            at_once = _per_tick(model, _SLOW_SCORES_PER_TICK) // len(rows) if chosen.slow else model.graph.n_edges
            for start in range(0, len(wanted), at_once):
                columns = slice(start, start + at_once)
                scores[rows, columns] = attribute_pairs(model, some, method, steps, wanted[columns]).scores
                bar.update(len(rows) * len(wanted[columns]))
    return scores


def evaluate(
    model: Model,
    data: Dataset | Example,
    circuits: Circuit | Iterable[Circuit],
    *,
    kl: bool = False,
    bos: bool = True,
    progress: bool = True,
) -> EvaluationResult:
    """Runs each circuit on each example: its edges stay clean, and all others carry their corrupted values.

    Args:
        model: From `load_model`.
        data: From `read_dataset`, or one `Example`. For a fair figure, examples that the circuits were not found on.
        circuits: One circuit or several.
        kl: Whether to measure the KL divergence from the full model's next-token distribution too.
        bos: Whether prompts start with the beginning-of-text token.
        progress: Whether a call that takes more than two seconds shows a bar.

    Returns:
        The `faithfulness` of each circuit, and the metric on each example: `clean`, `corrupted` and `patched`.

    Raises:
        UserError: If an example cannot be used, or a circuit belongs to another model.
    """
    listed = (circuits,) if isinstance(circuits, Circuit) else tuple(circuits)
    if not all(isinstance(circuit, Circuit) for circuit in listed):
        raise UserError("evaluate takes circuits. Make one with cc.top_edges or cc.Circuit.from_edges.")
    pairs, parts = _pairs(model, data, bos), []
    groups = _rows_by_length(model, pairs) or [np.arange(0)]
    with progress_bar("Running the circuits", len(pairs), progress) as bar:
        for rows in groups:
            parts.append(vars(evaluate_pairs(model, [pairs[row] for row in rows], listed, kl)))
            bar.update(len(rows))
    order = np.argsort(np.concatenate(groups))
    measured = [name for name, values in parts[0].items() if values is not None]
    arrays = {name: np.concatenate([part[name] for part in parts], axis=-1)[..., order] for name in measured}
    return EvaluationResult(**arrays, circuits=listed, single=isinstance(circuits, Circuit))


def _pairs(model: Model, data: Dataset | Example, bos: bool) -> Sequence[Pair]:
    examples = Dataset([data]) if isinstance(data, Example) else data
    encoded = encode(examples, model.require_tokenizer(), context=model.context, bos=bos)
    with plain_torch():
        AnswerCheck.of(encoded).confirm(
            lambda asked: evaluate_pairs(model, asked, []).clean, partial(top_tokens, model)
        )
    return encoded.pairs


def _per_tick(model: Model, on_cpu: int) -> int:
    """How much work to do between two moves of the bar."""
    return on_cpu if model.device.type == "cpu" else _GPU_SPEEDUP * on_cpu


def _rows_by_length(model: Model, pairs: Sequence[Pair]) -> list[np.ndarray]:
    return rows_by_length(pairs, _per_tick(model, _EXAMPLES_PER_TICK))
