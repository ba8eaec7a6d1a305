"""Cutting examples into parts that are computed one after another."""

from collections.abc import Sequence

import numpy as np

from circuit_core.schema.pair import Pair


def even_parts(rows: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // most)) if len(rows) else []


def rows_by_length(pairs: Sequence[Pair], most: int) -> list[np.ndarray]:
    """Pairs of like length run fastest together."""
    return even_parts(np.lexsort(([pair.prefix for pair in pairs], [pair.live for pair in pairs])), most)
