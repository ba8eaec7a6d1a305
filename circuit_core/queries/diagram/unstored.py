"""Views of what no run stores: a diagram over a new pair, and the diagram of a lasso."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from circuit_core.queries.diagram.group import GroupDiagram
from circuit_core.queries.diagram.view import DiagramView, HeadOnPrompt, Prompt
from circuit_core.queries.diagram.wiring import Member
from circuit_core.queries.quantities import counted
from circuit_core.store.diagrams import Diagram, HeadRecords


def group_of_one(diagram: Diagram, table: pd.DataFrame, records: HeadRecords) -> GroupDiagram:
    """A diagram with only a new pair under it: `table` has that one row, and `records` what the heads did on it."""
    as_stored = table.map(lambda cell: np.array(cell) if isinstance(cell, list) else cell)
    return GroupDiagram(replace(diagram, records=records), as_stored)


@dataclass(frozen=True, kw_only=True)
class NewPairView(DiagramView):
    """Boxes, names and measures are the group's. Tokens and attention are those of the pair in `alone`."""

    alone: GroupDiagram

    @cached_property
    def _over_the_pair(self) -> DiagramView:
        return DiagramView(self.alone, self.name, self.at, 0)

    @cached_property
    def prompt(self) -> Prompt:
        return self._over_the_pair.prompt

    @cached_property
    def _target_tokens(self) -> np.ndarray:
        return self._over_the_pair._target_tokens

    def head_on_prompt(self, head: Member) -> HeadOnPrompt:
        return self._over_the_pair.head_on_prompt(head)


def group_of_lasso(diagram: Diagram, table: pd.DataFrame) -> GroupDiagram:
    """A run of format 1 does not say where the answer is the likeliest token, which only helps to choose an example."""
    return GroupDiagram(diagram, table if "top1" in table else table.assign(top1=table["correct"]))


@dataclass(frozen=True, kw_only=True)
class LassoView(DiagramView):
    """A lasso may hold too few held-out or validation examples, and its words then say what stood in for them."""

    is_held_out: bool
    has_validation: bool

    @property
    def measured_on(self) -> str:
        if self.is_held_out:
            return super().measured_on
        return f"{counted(self.group.diagram.result.examples, 'example')} that it was found on, which flatters it"

    @property
    def size_chosen_on(self) -> str:
        return super().size_chosen_on if self.has_validation else "the examples that it was found on"
