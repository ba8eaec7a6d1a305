"""A circuit's faithfulness on a target dataset against that on its source: the transfer ratio, and the drop."""

from collections.abc import Iterable
from itertools import permutations

import numpy as np

from circuit_core.analysis.measures import interval
from circuit_core.schema.results import Reason, Transfer

GOOD, PARTIAL = 0.7, 0.5
WEAKEST_SOURCE = 0.5


def transfer(
    source: float, target: float, source_resamples: np.ndarray, target_resamples: np.ndarray, withheld: Reason = None
) -> Transfer:
    """From the two faithfulness values and their bootstrap resamples. `withheld` says why either is undefined."""
    if withheld or source <= 0:
        reason = withheld or "the circuit's faithfulness on its source is not positive"
        return Transfer(ratio=None, interval=None, difference=None, relative_drop=None, band=None, reason=reason)
    ratio, weak = target / source, source < WEAKEST_SOURCE
    return Transfer(
        ratio=ratio,
        interval=interval(target_resamples / np.where(source_resamples > 0, source_resamples, np.nan)),
        difference=source - target,
        relative_drop=1 - ratio,
        band=None if weak else "good" if ratio >= GOOD else "partial" if ratio >= PARTIAL else "poor",
        reason=f"the circuit's faithfulness on its own source is only {source:.2f}" if weak else "",
    )


def largest_drop(faithfulness: np.ndarray, datasets: Iterable[int]) -> tuple[int, int]:
    """The source and target, among `datasets`, where a circuit loses most against its own dataset.

    `faithfulness` is [source, target]. An undefined drop is taken only where all are.
    """
    drops = np.nan_to_num(faithfulness.diagonal()[:, None] - faithfulness, nan=-np.inf)
    return max(permutations(datasets, 2), key=lambda pair: drops[pair])
