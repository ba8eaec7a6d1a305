"""A group's diagram at every size, with what its heads did on the group's examples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from circuit_core.graph.placed import PlacedCircuit
from circuit_core.schema.diagrams import DiagramResult
from circuit_core.store.run import Run


@dataclass(frozen=True, eq=False)
class HeadRecords:
    """The full model's heads on clean prompts, each at the token that `role_positions` gives for its role.

    A head that works at two roles has two records. A record is zero where the prompt has no token of that role.
    """

    rows: np.ndarray  # [example]: its row of the run's examples
    heads: np.ndarray  # [record, 2]: the head's node, and the role
    attention: np.ndarray  # [example, record, key], from 0 to 255
    direct: np.ndarray  # [example, record]: what its output adds to the answers' logit, less the wrong answers'
    raised: np.ndarray  # [example, record, 3]: places in `words` of the tokens that its output raises most
    lowered: np.ndarray
    words: np.ndarray


@dataclass(frozen=True, eq=False)
class Diagram:
    """Lists follow `result.sizes`."""

    result: DiagramResult
    circuits: list[PlacedCircuit]
    effects: list[np.ndarray]  # [placed edge]: what it adds to the metric in that circuit, as a share of the gap
    rows: np.ndarray  # all of the group's examples
    held_out: np.ndarray  # those that it was measured on
    patched: np.ndarray  # [size, held-out example]: the metric under each circuit
    records: HeadRecords

    def arrays(self, method: str, number: int) -> dict[str, np.ndarray]:
        arrays = {
            "sizes": np.repeat(np.arange(len(self.circuits)), [len(each.edges) for each in self.circuits]),
            "edges": np.concatenate([each.edges for each in self.circuits]),
            "roles": np.concatenate([each.roles for each in self.circuits]),
            "effects": np.concatenate(self.effects),
            "rows": self.rows,
            "held_out": self.held_out,
            "patched": self.patched,
        }
        arrays |= {f"records/{name}": values for name, values in vars(self.records).items()}
        return {f"diagrams/{method}/{number}/{name}": values for name, values in arrays.items()}

    @classmethod
    def of(cls, run: Run, method: str, number: int) -> Self:
        """One of `run.results.diagrams`."""
        result, arrays = run.results.diagrams[method][number], run.arrays_under(f"diagrams/{method}/{number}")
        sizes = [arrays["sizes"] == size for size in range(len(result.sizes))]
        return cls(
            result=result,
            circuits=[PlacedCircuit(run.graph, arrays["edges"][own], arrays["roles"][own]) for own in sizes],
            effects=[arrays["effects"][own] for own in sizes],
            rows=arrays["rows"],
            held_out=arrays["held_out"],
            patched=arrays["patched"],
            records=HeadRecords(**run.arrays_under(f"diagrams/{method}/{number}/records")),
        )


def sizes_by_edges(result: DiagramResult) -> dict[int, int]:
    """By count of edges, from the smallest: the place in `result.sizes`. The opening size wins a tie."""
    places = {size.edges: at for at, size in enumerate(result.sizes)}
    return dict(sorted((places | {result.sizes[result.opening].edges: result.opening}).items()))
