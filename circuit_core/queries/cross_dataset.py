"""How a cross-dataset run's circuits fare on each other's datasets."""

import numpy as np

from circuit_core.analysis import transfer
from circuit_core.queries.methods import size_of
from circuit_core.queries.results import results_of
from circuit_core.queries.variants import low_datasets
from circuit_core.schema.results import CrossAtSize, CrossDatasetResults
from circuit_core.store.run import Run


def cross_at(run: Run, size: float | None = None) -> CrossAtSize:
    results = results_of(run, CrossDatasetResults)
    return results.by_size[results.sizes.index(size_of(run, size))]


def largest_drop(run: Run, size: float | None = None) -> tuple[int, int]:
    """Its source and target, among the datasets that the model can do; or among all, if it can do fewer than two."""
    low = low_datasets(run, results_of(run, CrossDatasetResults).datasets)
    faithfulness = np.array(cross_at(run, size).faithfulness, dtype=float)
    able = [number for number, is_low in enumerate(low) if not is_low and np.isfinite(faithfulness[number, number])]
    return transfer.largest_drop(faithfulness, able if len(able) >= 2 else range(len(low)))
