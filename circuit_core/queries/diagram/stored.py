"""A run's diagrams by their labels, such as "M1" and "C3", with the user's names and arrangements."""

from dataclasses import dataclass
from functools import lru_cache

from circuit_core.queries.diagram.group import GroupDiagram
from circuit_core.queries.diagram.view import DiagramView, view_of
from circuit_core.queries.mechanisms import cluster_order, mechanism_names, mechanism_of, mechanisms_of
from circuit_core.schema.errors import UserError
from circuit_core.schema.mechanisms import MECHANISMS
from circuit_core.store.diagrams import Diagram
from circuit_core.store.notes import circuit_ids, cluster_names, read_notes
from circuit_core.store.run import Run


@dataclass(frozen=True)
class StoredDiagram:
    label: str
    name: str
    id: str  # what its notes are filed under
    method: str
    number: int

    @property
    def file_stem(self) -> str:
        """Made of nothing that a user typed, so that it is safe on every file system."""
        return f"{self.method}-{self.number + 1}"


def stored_diagrams(run: Run) -> dict[str, StoredDiagram]:
    """By label: the mechanisms, then the clusters in their mechanisms' order, or the datasets. It may be empty."""
    found = [
        StoredDiagram(mechanism.label, name, mechanism.id, MECHANISMS, number)
        for number, (mechanism, name) in enumerate(zip(mechanisms_of(run), mechanism_names(run), strict=True))
    ]
    if run.main_method in run.results.diagrams:
        labels, names, ids = run.methods[run.main_method].circuits, cluster_names(run), circuit_ids(run)
        for number in cluster_order(run):
            found.append(StoredDiagram(labels[number], names[number], ids[number], run.main_method, number))
    return {one.label: one for one in found}


def mechanism_above(run: Run, stored: StoredDiagram) -> int | None:
    """The number of the mechanism that it is, or is a cluster of."""
    return stored.number if stored.method == MECHANISMS else mechanism_of(run, stored.number)


@lru_cache(maxsize=32)
def group_diagram(run: Run, method: str, number: int) -> GroupDiagram:
    return GroupDiagram(Diagram.of(run, method, number), run.examples)


def stored_view(run: Run, label: str | None = None, at: int | None = None, row: int | None = None) -> DiagramView:
    """By default the first diagram, as it opens."""
    found = stored_diagrams(run)
    if not found:
        raise UserError(
            f"The run {run.name!r} has no diagrams. DCD and cross-dataset studies make them; run an older one again."
        )
    if label is not None and label not in found:
        raise UserError(f"The run {run.name!r} has no diagram {label!r}. It has {', '.join(found)}.")
    one = found[label or next(iter(found))]
    arrangement = read_notes(run).diagrams.get(one.id)
    return view_of(group_diagram(run, one.method, one.number), one.name, at, row, arrangement)
