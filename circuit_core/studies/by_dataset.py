"""Faithfulness on each dataset of a study on its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from circuit_core.analysis.measures import ratio_of_means, resampled_ratio, why_no_faithfulness
from circuit_core.studies.context import Context
from circuit_core.studies.methods import Measured


@dataclass(frozen=True)
class ByDataset:
    """Values and resamples are NaN wherever `withheld` gives a reason."""

    values: np.ndarray  # [circuit, dataset, size]
    resamples: np.ndarray  # [circuit, dataset, size, resample], independent between datasets
    withheld: np.ndarray  # [circuit, dataset, size]: a reason, or None

    @classmethod
    def of(cls, study: Context, measured: Measured) -> Self:
        clean, corrupted = study.examples.ends(study.held_out)
        masks = [study.examples.column("dataset", study.held_out) == name for name in study.examples.datasets]
        terms = [((measured.patched - corrupted)[:, :, mask], (clean - corrupted)[mask]) for mask in masks]
        values = np.stack([ratio_of_means(*each) for each in terms], axis=1)
        resamples = np.stack([resampled_ratio(*each, seed=seed) for seed, each in enumerate(terms)], axis=1)
        withheld = np.full(values.shape, None)
        for cell in np.ndindex(values.shape):
            circuit, dataset, size = cell
            mask = masks[dataset]
            withheld[cell] = why_no_faithfulness(clean[mask], corrupted[mask], measured.edges[circuit, size])
            if withheld[cell]:
                values[cell] = resamples[cell] = np.nan
        return cls(values, resamples, withheld)
