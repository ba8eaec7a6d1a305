"""What `cc.intervene` returns."""

from dataclasses import dataclass

from circuit_core.engine.intervention import Outcome
from circuit_core.schema.notebook import ShownInNotebook


@dataclass(frozen=True, repr=False)
class InterventionResult(ShownInNotebook):
    """What the model says with and without an intervention.

    Attributes:
        before: With nothing scaled: the full model, or the circuit. It has `metric`, `next_tokens` and `continuation`.
        after: The same with the parts scaled.
        clean: The full model's metric on the clean prompt.
        corrupted: The same on the corrupted prompt.
        prompt: The clean prompt.
        scales: The scales, by name.
        outside: The names that changed nothing, since the circuit does not hold them.
    """

    before: Outcome
    after: Outcome
    clean: float
    corrupted: float
    prompt: str
    scales: dict[str, float]
    outside: list[str]

    def __repr__(self) -> str:
        before, after = (
            f"{one.metric:.2f} {one.continuation or one.next_tokens[0][0]!r}" for one in (self.before, self.after)
        )
        remark = f"; not in the circuit: {', '.join(self.outside)}" if self.outside else ""
        return f"InterventionResult(before {before}, after {after}{remark})"
