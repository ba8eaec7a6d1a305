"""Sentences that stand in the place of a faithfulness that the examples do not support. They are raw text."""

from collections.abc import Iterable, Mapping, Sequence

from circuit_core.queries.quantities import size_label
from circuit_core.schema.results import CrossDatasetResults, MethodResult, MixtureResults, Reason
from circuit_core.store.run import Run


def sentences(reasons: Iterable[tuple[str, Reason]]) -> list[str]:
    """One for each reason, naming all that it holds for. A subject reads like "for C1" or "on letter"."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, reason in reasons:
        if reason:
            subjects.setdefault(reason, {})[subject] = None
    return [f"There is no faithfulness {', or '.join(named)}: {reason}." for reason, named in subjects.items()]


def of_methods(run: Run, methods: Mapping[str, MethodResult], sizes: Sequence[float], size: float) -> list[str]:
    at, where = sizes.index(size), f"at {size_label(size)} of the edges"
    reasons = {name: result.reason(at) for name, result in methods.items() if size in run.methods[name].sizes}
    if len(set(reasons.values())) == 1:
        return sentences((where, reason) for reason in reasons.values())
    return sentences((f"for {run.methods[name].label} {where}", reason) for name, reason in reasons.items())


def of_circuits(names: Sequence[str], result: MethodResult, at: int) -> list[str]:
    """For each circuit of one method, on the examples routed to it."""
    return sentences((f"for {name}", result.reason(at, number)) for number, name in enumerate(names))


def on_datasets(run: Run, results: CrossDatasetResults | MixtureResults, size: float) -> list[str]:
    circuits, reasons = run.methods[run.main_method].circuits, results.reasons(size)
    found: list[tuple[str, Reason]] = []
    for dataset, column in zip(results.datasets, zip(*reasons, strict=True), strict=True):
        if len(set(column)) == 1:
            found.append((f"on {dataset}", column[0]))
        else:
            found += [(f"for the circuit of {name}", reason) for name, reason in zip(circuits, column, strict=True)]
    return sentences(found)
