"""Which clusters are one mechanism, and how sure that is."""

from typing import Literal

from circuit_core.schema.base import Interval, Result

Conclusion = Literal["distinct", "same", "inconclusive"]
# Methods of a run
REFINED, MECHANISMS, MECHANISMS_REFINED = "dcd-refined", "mechanisms", "mechanisms-refined"


class Split(Result):
    """Two groups of clusters, judged on their pooled held-out examples. Pairs of values are (left, right).

    A side's advantage is how much lower the error on its examples is under its own clusters' circuits than under
    the other side's. The separation is the mean of the two.
    """

    left: list[int]
    right: list[int]
    divides: bool  # the validation examples chose it as a border between mechanisms
    outcome: Conclusion | Literal["corruption"]
    examples: tuple[int, int]
    advantages: tuple[float, float] | None = None
    separation: float | None = None
    interval: Interval | None = None
    by_size: list[float] = []  # the separation at each of `Tree.edges`
    by_prompt: float | None = None  # the separation when the clean prompt alone gives each example its side
    more_examples: int | None = None  # about how many more held-out ones would settle an inconclusive split
    reason: str = ""  # why it is inconclusive


class Tree(Result):
    """How the clusters join, from the most alike upward. The last split is the root."""

    splits: list[Split]
    margin: float  # a separation within this is no difference
    edges: list[int]  # the budgets of the circuits that were compared
    refined: bool  # or else they were the top edges by attribution


class Mechanism(Result):
    """Clusters whose small circuits work on each other's examples."""

    id: str  # a digest of its training examples: names and notes follow it
    label: str  # "M1"
    name: str
    clusters: list[int]
    n_train: int
    n_held_out: int
    composition: dict[str, int]  # training examples per "task/variant"
    edges: list[str]  # of the diagram that it opens with
    faithfulness: float | None  # of exactly that diagram, on the mechanism's held-out examples
