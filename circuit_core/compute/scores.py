"""Per-example scores, streamed from the cache: memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from circuit_core.graph.circuit import ranked
from circuit_core.schema.pair import Pair
from circuit_core.store.cache import Chunk

TOP_EDGES = 200


@dataclass(frozen=True)
class Scores:
    """`parts` pairs each chunk with the rows of `pairs` that it holds."""

    parts: list[tuple[np.ndarray, Chunk]]
    pairs: Sequence[Pair]
    n_edges: int

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row numbers, and their scores [row, edge]."""
        for rows, chunk in self.parts:
            yield rows, chunk.read("scores")[0]

    def by_token(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each row number, and the total of each source's outgoing edges there, [live token, source]."""
        for rows, chunk in self.parts:
            ends = np.cumsum([self.pairs[row].live for row in rows])
            yield from zip(rows.tolist(), np.split(chunk.read("by_token")[0], ends[:-1]), strict=True)

    def means(self, groups: Sequence[np.ndarray]) -> np.ndarray:
        """[group, edge]: the mean scores of each group of rows, in one pass. A row listed twice counts twice."""
        weights = np.stack([np.bincount(rows, minlength=len(self.pairs)) / len(rows) for rows in groups])
        total = np.zeros((len(groups), self.n_edges))
        # Threads would change the rounding, and with it the cache's key for what is refined from these.
        with threadpool_limits(1):
            for rows, chunk in self.parts:
                share = weights[:, rows]
                wanted, used = np.flatnonzero(share.any(axis=1)), share.any(axis=0)
                if len(wanted):
                    total[wanted] += share[wanted][:, used] @ chunk.read("scores")[0][used].astype(np.float64)
        return total.astype(np.float32)

    def top(self) -> dict[str, np.ndarray]:
        """Each example's strongest edges and their scores, as a run stores them."""
        count = min(TOP_EDGES, self.n_edges)
        edges = np.full((len(self.pairs), count), -1, dtype=np.int32)
        values = np.zeros(edges.shape, dtype=np.float32)
        for rows, block in self.blocks():
            edges[rows] = [ranked(scores, count) for scores in block]
            values[rows] = np.take_along_axis(block, edges[rows], axis=1)
        values.view(np.uint32)[:] &= 0xFFFFFF00  # the last byte is rounding noise, and would not compress
        return {"top_edges": edges, "top_scores": values}
