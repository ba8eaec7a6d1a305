"""How a cross-dataset run's circuits fare on each other's datasets."""

import numpy as np

from circuit_core.queries.methods import size_of
from circuit_core.queries.results import results_of
from circuit_core.queries.variants import low_datasets
from circuit_core.schema.results import CrossAtSize, CrossDatasetResults
from circuit_core.store.run import Run


def cross_at(run: Run, size: float | None = None) -> CrossAtSize:
    results = results_of(run, CrossDatasetResults)
    return results.by_size[results.sizes.index(size_of(run, size))]


def largest_drop(run: Run, size: float | None = None) -> tuple[int, int]:
    """The source and target where a circuit loses most against its own dataset.

    Datasets of low accuracy are passed over, unless fewer than two others remain.
    """
    values = np.array(cross_at(run, size).faithfulness, dtype=float)
    drops = np.nan_to_num(values.diagonal()[:, None] - values, nan=-1e9)
    low = np.array(low_datasets(run, results_of(run, CrossDatasetResults).datasets))
    if np.count_nonzero(~low) >= 2:
        drops[low] = drops[:, low] = -np.inf
    np.fill_diagonal(drops, -np.inf)
    return divmod(int(drops.argmax()), len(drops))
