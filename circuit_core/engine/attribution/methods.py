"""Per-example edge scores, by the name of a method in schema/attribution.py."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np

from circuit_core.engine.attribution.scoring import Attribution, Scorer, score_pairs
from circuit_core.engine.models.model import Model
from circuit_core.schema.attribution import method_named
from circuit_core.schema.errors import UserError
from circuit_core.schema.pair import Pair


def scorer_and_steps(name: str, steps: int) -> tuple[Scorer, int]:
    """A method's function, and the steps that it takes: one, if it has no use for more."""
    method = method_named(name)
    if steps < 1:
        raise UserError(f"Integrated gradients need at least one step, not {steps}.")
    return resolve_name(method.function), steps if method.uses_steps else 1


def attribute_pairs(
    model: Model, pairs: Sequence[Pair], method: str, steps: int = 5, edges: np.ndarray | None = None
) -> Attribution:
    """Scores for `edges`, in the order given, or for all."""
    return score_pairs(model, pairs, *scorer_and_steps(method, steps), edges)
