"""The engine's public verbs, on examples as text."""

from collections.abc import Iterable, Sequence

import numpy as np

from circuit_core.data.encode import encode
from circuit_core.data.examples import Dataset
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.engine.evaluation import Evaluation, evaluate_pairs
from circuit_core.engine.models.model import Model
from circuit_core.graph.circuit import Circuit
from circuit_core.schema.pair import Pair


def _pairs(model: Model, data: Dataset, bos: bool) -> Sequence[Pair]:
    return encode(data, model.require_tokenizer(), context=model.context, bos=bos).pairs


def attribute(
    model: Model,
    data: Dataset,
    method: str = "eap-ig",
    *,
    steps: int = 5,
    edges: Iterable[str] | None = None,
    bos: bool = True,
) -> np.ndarray:
    """[example, edge]: positive where the edge raises the metric. Columns are `edges`, or `model.graph.edge_names`."""
    columns = None if edges is None else model.graph.edges_named(edges)
    return attribute_pairs(model, _pairs(model, data, bos), method, steps, columns).scores


def evaluate(
    model: Model, data: Dataset, circuits: Sequence[Circuit], *, kl: bool = False, bos: bool = True
) -> Evaluation:
    """Each example's metric on the clean prompt, on the corrupted one, and under each circuit."""
    return evaluate_pairs(model, _pairs(model, data, bos), circuits, kl)
