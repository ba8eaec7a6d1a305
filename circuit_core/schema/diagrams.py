"""What was measured of a diagram: a small circuit whose edges are placed on tokens."""

from circuit_core.schema.base import Interval, Reason, Result


class DiagramSize(Result):
    """Exactly the placed edges of one size, run on the group's held-out examples."""

    edges: int  # distinct edges; one may be placed at several token roles
    validation: float | None  # faithfulness on validation examples, which chooses the size to open at
    faithfulness: float | None
    interval: Interval | None
    error: float | None
    kl: float | None
    withheld: Reason = None


class DiagramResult(Result):
    sizes: list[DiagramSize]  # from the smallest
    opening: int  # the smallest that reaches `target` on validation examples, or else the one that comes closest
    reaches_target: bool
    target: float
    examples: int  # held-out ones
    refined: bool  # or else its edges are the top ones by attribution
