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


def marked(name: str, low: bool) -> str:
    return name + LOW_MARK if low else name


def _low_variants(run: Run) -> set[tuple[str, str]]:
    return {(row.task, row.variant) for row in run.results.accuracy if row.low}


@lru_cache(maxsize=4)
def variant_labels(run: Run) -> np.ndarray:
    """[example]: its task and variant, marked where the model's accuracy on that variant is low."""
    pairs, low = list(zip(run.examples["task"], run.examples["variant"], strict=True)), _low_variants(run)
    names = {pair: marked(variant_in(run, *pair), pair in low) for pair in set(pairs)}
    return np.array([names[pair] for pair in pairs], dtype=object)


def low_datasets(run: Run, datasets: list[str]) -> list[bool]:
    """Whether each holds a variant of low accuracy."""
    is_low = run.examples.set_index(["task", "variant"]).index.isin(_low_variants(run))
    low = set(run.examples["dataset"][is_low])
    return [name in low for name in datasets]


def dataset_labels(run: Run, datasets: list[str]) -> list[str]:
    return list(map(marked, datasets, low_datasets(run, datasets)))
