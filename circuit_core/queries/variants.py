"""What to call a run's variants and datasets, and which of them the model mostly gets wrong."""

from functools import lru_cache

import numpy as np

from circuit_core.store.run import Run

LOW_MARK = " ⚠"  # after a variant that the model mostly gets wrong


def variant_name(task: str, variant: str) -> str:
    return " ".join(dict.fromkeys(filter(None, (task, variant)))) or "all examples"


def variant_in(run: Run, task: str, variant: str) -> str:
    """A variant's name, less the task where the run has only one."""
    one_task = len({row.task for row in run.results.accuracy}) == 1
    return variant if variant and one_task else variant_name(task, variant)


@lru_cache(maxsize=4)
def variant_labels(run: Run) -> np.ndarray:
    """[example]: its task and variant, marked where the model's accuracy on that variant is low."""
    low = {(row.task, row.variant) for row in run.results.accuracy if row.low}
    pairs = list(zip(run.examples["task"].tolist(), run.examples["variant"].tolist(), strict=True))
    names = {pair: variant_in(run, *pair) + LOW_MARK * (pair in low) for pair in set(pairs)}
    return np.array([names[pair] for pair in pairs], dtype=object)


def low_datasets(run: Run, datasets: list[str]) -> list[bool]:
    """Whether each holds a variant of low accuracy."""
    low = set(run.examples["dataset"][[name.endswith(LOW_MARK) for name in variant_labels(run)]])
    return [name in low for name in datasets]


def dataset_labels(run: Run, datasets: list[str]) -> list[str]:
    return [name + LOW_MARK * low for name, low in zip(datasets, low_datasets(run, datasets), strict=True)]
