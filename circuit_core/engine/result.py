"""What `cc.evaluate` returns: each example's metric, and what those add up to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from circuit_core.analysis import measures
from circuit_core.engine.evaluation import Evaluation
from circuit_core.graph.circuit import Circuit
from circuit_core.schema.notebook import ShownInNotebook
from circuit_core.schema.results import Interval

_VALUES_IN_REPR = 6


@dataclass(frozen=True)
class CircuitSummary:
    edges: int
    faithfulness: float  # NaN where it is withheld
    interval: Interval | None
    withheld: str | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EvaluationResult(Evaluation, ShownInNotebook):
    """How some circuits do on some examples.

    `faithfulness`, `interval` and `withheld` hold one value if one circuit was given, and one for each if a list was.

    Attributes:
        clean: [example]: the full model's metric on the clean prompt.
        corrupted: [example]: the same on the corrupted prompt.
        patched: [circuit, example]: the metric under each circuit.
        kl: [circuit, example]: with `kl=True`, the KL divergence from the full model's next-token distribution.
        kl_corrupted: [example]: the same for the corrupted prompt.
        circuits: The circuits, as a tuple.
    """

    circuits: tuple[Circuit, ...]
    single: bool  # one circuit was given, not a list

    @cached_property
    def summaries(self) -> list[CircuitSummary]:
        """The numbers of each circuit."""
        return [self._summary(circuit, patched) for circuit, patched in zip(self.circuits, self.patched, strict=True)]

    def _summary(self, circuit: Circuit, patched: np.ndarray) -> CircuitSummary:
        if reason := measures.why_no_faithfulness(self.clean, self.corrupted, len(circuit.connected())):
            return CircuitSummary(len(circuit), np.nan, None, reason)
        value = float(measures.faithfulness(patched, self.clean, self.corrupted))
        resamples = measures.resampled_ratio(patched - self.corrupted, self.clean - self.corrupted)
        return CircuitSummary(len(circuit), value, measures.interval(resamples), None)

    @property
    def faithfulness(self) -> Any:
        """The share of the mean gap between the corrupted and the clean metric that a circuit recovers.

        A float, or an array [circuit]. It is NaN where the examples support none, and `withheld` then says why.
        """
        values = [summary.faithfulness for summary in self.summaries]
        return values[0] if self.single else np.array(values)

    @property
    def interval(self) -> Interval | list[Interval | None] | None:
        """The 95% interval of `faithfulness`, by bootstrap over examples."""
        values = [summary.interval for summary in self.summaries]
        return values[0] if self.single else values

    @property
    def withheld(self) -> str | list[str | None] | None:
        """Why there is no faithfulness: too few examples, no clear gap, or an empty circuit. Otherwise None."""
        values = [summary.withheld for summary in self.summaries]
        return values[0] if self.single else values

    def __repr__(self) -> str:
        reasons = {summary.withheld for summary in self.summaries}
        values = [f"{summary.faithfulness:.3f}" for summary in self.summaries]
        if len(values) > _VALUES_IN_REPR:
            values[_VALUES_IN_REPR:] = ["..."]
        if not values:
            found = "no circuits"
        elif len(reasons) == 1 and None not in reasons:
            found = f"no faithfulness: {reasons.pop()}"
        else:
            found = f"faithfulness {', '.join(values)}"
        return f"EvaluationResult({len(self.clean):,} examples, {found})"
