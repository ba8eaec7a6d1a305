"""A run's finding in plain words, put together from its numbers. The sentences are raw text."""

from circuit_core.queries.cross_dataset import cross_at, largest_drop
from circuit_core.queries.methods import REFINED, headline_sizes
from circuit_core.queries.quantities import decimal, percent, size_label
from circuit_core.queries.variants import LOW_MARK, low_datasets, variant_in
from circuit_core.schema.results import LOW_ACCURACY, CrossDatasetResults, DcdResults, MixtureResults
from circuit_core.store.run import Run


def finding(run: Run) -> list[str]:
    """The main sentence first."""
    results = run.results
    if isinstance(results, DcdResults):
        return _dcd(run, results)
    return _cross_dataset(run, results) if isinstance(results, CrossDatasetResults) else _mixture(results)


def low_accuracy(run: Run) -> str:
    """A warning about the variants that the model mostly gets wrong; empty if there are none."""
    low = [row for row in run.results.accuracy if row.low]
    named = ", ".join(f"{variant_in(run, row.task, row.variant)} ({percent(row.accuracy)})" for row in low)
    return named and (
        f"The model is under {percent(LOW_ACCURACY)} accurate on {named}. A circuit for a behaviour that the model "
        f"lacks means little, so figures mark these with{LOW_MARK}."
    )


def _dcd(run: Run, results: DcdResults) -> list[str]:
    sizes = headline_sizes(run)
    routed = {name: percent(results.methods[name].routed[results.sizes.index(at)]) for name, at in sizes.items()}
    size, single = size_label(results.size), run.config.attribution.method
    if results.k == 1:
        main = f"All examples form one cluster. Its circuit of {size} of the edges keeps {routed[run.main_method]}"
    else:
        main = (
            f"The examples fall into {results.k} clusters. With a circuit of {size} of the edges for each, unseen "
            f"examples keep {routed[run.main_method]}"
        )
    main += " of the model's behaviour"
    main += f", against {routed[single]} with one circuit for all." if single in routed and results.k > 1 else "."
    sentences = [main]
    if REFINED in routed:
        sentences.append(f"Refined circuits keep {routed[REFINED]} with {size_label(sizes[REFINED])}.")
    return sentences + ([results.checks.verdict.summary] if results.checks else [])


def _cross_dataset(run: Run, results: CrossDatasetResults) -> list[str]:
    source, target = largest_drop(run)
    names, values = results.datasets, results.faithfulness
    low = low_datasets(run, names)
    among = " between datasets that the model can do" if any(low) and not (low[source] or low[target]) else ""
    return [
        f"At {size_label(results.size)} of the edges, the circuit found on {names[source]} keeps "
        f"{percent(values[source][source])} of the model's behaviour there, and {percent(values[source][target])} on "
        f"{names[target]}. That is the largest drop{among}.",
        f"The circuit found on {names[target]} itself keeps {percent(values[target][target])}.",
    ]


def _mixture(results: MixtureResults) -> list[str]:
    place, middle = results.sizes.index(results.size), len(results.shares) // 2
    first, second = results.datasets
    pure, mixed, other = ([percent(on[place]) for on in results.faithfulness[mixture]] for mixture in (0, middle, -1))
    return [
        f"At {size_label(results.size)} of the edges, the circuit found on {first} keeps {pure[0]} of the model's "
        f"behaviour there and {pure[1]} on {second}. The one found on {second} keeps {other[1]} there and "
        f"{other[0]} on {first}.",
        f"A circuit for a mix with {percent(results.shares[middle])} of {second} keeps {mixed[0]} on {first} "
        f"and {mixed[1]} on {second}.",
    ]


def yardsticks(run: Run, source: int, target: int, size: float | None = None) -> str:
    """What one cell's figures should be judged against, as raw text."""
    at = cross_at(run, size)
    transfer = at.transfer[source][target]
    words = (
        f"The target's own circuit keeps {percent(at.faithfulness[target][target])} and random edges "
        f"{percent(at.random_edges[target])}; its two halves overlap by "
        f"{decimal(at.split_half_jaccard[target])}."
    )
    if transfer.difference is not None:
        words += f" The drop from the source is {round(100 * transfer.difference)} points"
        words += f", or {percent(transfer.relative_drop)} of its faithfulness there."
    return f"{words} No band is given: {transfer.reason.rstrip('.')}." if transfer.reason else words
