"""What several figures need to know about a run's examples and methods. Examples are rows of `Run.examples`."""

from functools import lru_cache
from typing import TypeVar

import numpy as np
import pandas as pd

from circuit_core.analysis.measures import per_example_faithfulness
from circuit_core.queries.quantities import size_label
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import DcdResults, StudyResults
from circuit_core.store.run import Run

Kind = TypeVar("Kind", bound=StudyResults)
REFINED = "dcd-refined"
LOW_MARK = " ⚠"  # after a variant that the model mostly gets wrong


def results_of(run: Run, kind: type[Kind]) -> Kind:
    if not isinstance(run.results, kind):
        raise UserError(f"This figure does not apply to {run.name!r}, which is a {run.config.kind} study.")
    return run.results


def numbered_as_clusters(run: Run, method: str) -> bool:
    return method in (run.main_method, REFINED, "k-representative")


def size_of(run: Run, size: float | None, method: str | None = None) -> float:
    """`size` if the method was measured there; by default the headline size."""
    size, measured = run.results.size if size is None else size, run.methods[method or run.main_method]
    if size not in measured.sizes:
        raise UserError(f"{measured.label} was measured only at {', '.join(map(size_label, measured.sizes))}.")
    return size


def headline_sizes(run: Run, size: float | None = None) -> dict[str, float]:
    """The methods that belong side by side, each with the size to show it at.

    Refined circuits exist at a few small sizes. Where `size` is none of them, they are shown at the one closest to a
    fifth of it, which is the comparison that refinement is for.
    """
    size = size_of(run, size)
    shown = {}
    for method in (REFINED, run.main_method, "k-random", run.config.attribution.method):
        if method in run.methods and method in results_of(run, DcdResults).methods:
            sizes = run.methods[method].sizes
            shown[method] = size if size in sizes else min(sizes, key=lambda other: abs(np.log(5 * other / size)))
    return shown


def variant_name(task: str, variant: str) -> str:
    return " ".join(dict.fromkeys(filter(None, (task, variant)))) or "all examples"


def variant_in(run: Run, task: str, variant: str) -> str:
    """A variant's name, less the task where the run has only one."""
    one_task = len({row.task for row in run.results.accuracy}) == 1
    return variant if variant and one_task else variant_name(task, variant)


@lru_cache(maxsize=4)
def variants(run: Run) -> np.ndarray:
    """[example]: its task and variant, marked where the model's accuracy on that variant is low."""
    low = {(row.task, row.variant) for row in run.results.accuracy if row.low}
    pairs = list(zip(run.examples["task"].tolist(), run.examples["variant"].tolist(), strict=True))
    names = {pair: variant_in(run, *pair) + LOW_MARK * (pair in low) for pair in set(pairs)}
    return np.array([names[pair] for pair in pairs], dtype=object)


def low_datasets(run: Run, datasets: list[str]) -> list[bool]:
    """Whether each holds a variant of low accuracy."""
    low = set(run.examples["dataset"][[name.endswith(LOW_MARK) for name in variants(run)]])
    return [name in low for name in datasets]


def dataset_labels(run: Run, datasets: list[str]) -> list[str]:
    return [name + LOW_MARK * low for name, low in zip(datasets, low_datasets(run, datasets), strict=True)]


def listed(words: np.ndarray, most: int = 3) -> str:
    """Answers on one line."""
    return ", ".join(word.strip() for word in words[:most]) + (f" and {len(words) - most} more" * (len(words) > most))


@lru_cache(maxsize=4)
def answer_lines(run: Run) -> np.ndarray:
    return np.array([listed(answers) for answers in run.examples["answers"]], dtype=object)


def example_faithfulness(run: Run, method: str | None = None, size: float | None = None) -> np.ndarray:
    """[circuit, held-out example]; NaN where the example's own gap is too small to divide by."""
    method = method or run.main_method
    patched = run.patched(method)[:, run.methods[method].sizes.index(size_of(run, size, method))]
    clean, corrupted = (run.examples[column].to_numpy()[run.held_out] for column in ("m_clean", "m_corrupted"))
    return per_example_faithfulness(patched, clean, corrupted)


def routed_faithfulness(run: Run) -> np.ndarray:
    """[example]: under the circuit that it is routed to, at the headline size; NaN unless it is held out."""
    values, route = np.full(len(run.examples), np.nan), run.array(f"route/{run.main_method}")
    values[run.held_out] = example_faithfulness(run)[route, np.arange(len(route))]
    return values


def own_columns(run: Run) -> list[str]:
    """The columns that came with the data, such as "data.template"."""
    return [column for column in run.examples if column.startswith("data.")]


def example_table(run: Run, rows: np.ndarray, groups: np.ndarray | None = None) -> pd.DataFrame:
    """Some examples as people read them, indexed by row. `groups` [example] replaces the run's own clusters."""
    examples = run.examples
    columns = {"Prompt": examples["clean"], "Answer": answer_lines(run), "Variant": variants(run)}
    if isinstance(run.results, DcdResults):
        columns["Cluster"] = [f"C{group + 1}" for group in (examples["cluster"] if groups is None else groups)]
        if groups is None:
            columns["Confidence"] = examples["confidence"]
            columns["Faithfulness"] = routed_faithfulness(run)
            columns["Unlike any"] = examples["unlike"]
    columns |= {"Correct": examples["correct"], "Split": examples["split"]}
    for name in own_columns(run):  # under the user's own heading, unless that is one of ours
        heading = name.removeprefix("data.")
        columns[name if heading in (*columns, "Row") else heading] = examples[name]
    return pd.DataFrame(columns).iloc[rows]


def search(run: Run, text: str) -> np.ndarray:
    """The rows whose prompts, answer or variant hold `text`, in any case."""
    fields = (run.examples["clean"], run.examples["corrupted"], pd.Series(answer_lines(run)), pd.Series(variants(run)))
    return np.flatnonzero(np.any([field.str.contains(text, case=False, regex=False) for field in fields], axis=0))
