"""Results as text for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from circuit_core.queries.quantities import size_label
from circuit_core.schema.results import (
    Applied,
    CrossDatasetResults,
    DcdResults,
    Interval,
    MethodResult,
    MixtureResults,
)
from circuit_core.store.library import Entry
from circuit_core.store.notes import cluster_names
from circuit_core.store.run import Run

_ROWS_LEFT_OUT_SHOWN = 10


def _number(value: float | None, interval: Interval | None = None, digits: int = 2) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" + (f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else "")


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(str, row))
    # Users' text is never markup, and a log has no width to fit.
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(f"\n{title}", style="bold")
    console.print(table)


def print_runs(entries: Sequence[Entry]) -> None:
    rows = [
        (name, run.config.kind, run.manifest.model.name, f"{run.manifest.created:%Y-%m-%d %H:%M}", run.config.title)
        if run
        else (name, "", "", "", problem)
        for name, run, problem in ((entry.name, entry.run, entry.problem) for entry in entries)
    ]
    _table("Runs", ["name", "study", "model", "made (UTC)", ""], rows)


def print_summary(run: Run) -> None:
    results = run.results
    print(f"{run.name}: {run.config.title or run.config.kind}")
    print(f"{run.manifest.model.name}, {run.graph.n_edges:,} edges. Brackets are 95% bootstrap intervals.")
    print(f"Circuits are measured on the {len(run.held_out):,} examples of the {run.config.circuits.split} split.")
    for row in results.left_out[:_ROWS_LEFT_OUT_SHOWN]:
        print(f"Left out: {row}")
    if (more := len(results.left_out) - _ROWS_LEFT_OUT_SHOWN) > 0:
        print(f"... and {more:,} more, which --json lists.")
    warning = "under 70%: a circuit for it means little"
    _table(
        "Accuracy of the full model",
        ["task", "variant", "examples", "accuracy", ""],
        [(a.task, a.variant, a.examples, _number(a.accuracy, a.interval), warning * a.low) for a in results.accuracy],
    )
    if isinstance(results, DcdResults):
        _print_dcd(run, results)
    elif isinstance(results, CrossDatasetResults):
        _print_cross_dataset(results)
    else:
        _print_mixture(results)


def _print_methods(run: Run, methods: Mapping[str, MethodResult], sizes: Sequence[float]) -> None:
    config = run.config
    for size in sorted({config.circuits.size, *config.refinement.sizes}, reverse=True):
        at = sizes.index(size)
        rows = [
            (
                run.methods[name].label,
                _number(method.routed[at], method.intervals["routed"][at]),
                _number(method.routed_by_prompt[at]),
                _number(method.error[at], digits=3),
                _number(method.kl[at], digits=3),
                _number(method.best_of_k[at], method.intervals["best_of_k"][at]),
            )
            for name, method in methods.items()
            if size in run.methods[name].sizes
        ]
        header = ["method", "routed", "by prompt", "error", "KL", "best-of-K (upper bound)"]
        _table(f"Faithfulness at {size_label(size)} of edges", header, rows)


def _print_dcd(run: Run, results: DcdResults) -> None:
    rows = [
        (
            name,
            cluster.n_train,
            ", ".join(f"{variant} {count}" for variant, count in list(cluster.composition.items())[:3]),
            _number(cluster.stability),
            f"{cluster.smallest.edges:,}" if cluster.smallest else "-",
        )
        for name, cluster in zip(cluster_names(run), results.clusters, strict=True)
    ]
    header = ["cluster", "train", "mostly", "stability", f"edges for {run.config.checks.target:.0%}"]
    _table(f"{results.k} clusters", header, rows)
    chosen = results.clusterings[results.primary].curves.chosen
    print("K by each criterion: " + ", ".join(f"{name} {k}" for name, k in chosen.items()))
    if results.checks:
        print(results.checks.verdict.summary)
    _print_methods(run, results.methods, results.sizes)
    areas = [
        (run.methods[name].label, *(_number(getattr(m, a), m.area_intervals.get(a), 3) for a in ("cpr", "cmd_prime")))
        for name, m in results.methods.items()
        if m.cpr is not None
    ]
    if areas:
        _table("Areas over the ten sizes, of best-of-K", ["method", "CPR", "CMD′"], areas)


def _print_cross_dataset(results: CrossDatasetResults) -> None:
    names, at = results.datasets, results.by_size[results.sizes.index(results.size)]
    numbered = [f"{number} {name}" for number, name in enumerate(names, 1)]
    header = ["found on / evaluated on", *(str(number) for number in range(1, len(names) + 1))]

    def rows(labels: Sequence[str], matrix: Iterable[Iterable[float | None]]) -> list[tuple[str, ...]]:
        return [(label, *map(_number, row)) for label, row in zip(labels, matrix, strict=True)]

    title = f"Faithfulness at {size_label(results.size)} of edges"
    _table(title, header, rows([*numbered, "random edges"], [*at.faithfulness, at.random_edges]))
    _table("Jaccard overlap", header, rows([*numbered, "its own two halves"], [*at.jaccard, at.split_half_jaccard]))
    bands = [[f"{_number(cell.ratio)} {cell.band or '*'}" for cell in row] for row in at.transfer]
    _table("Transfer ratio", header, [(name, *row) for name, row in zip(numbered, bands, strict=True)])
    for name, row in zip(names, at.transfer, strict=True):
        for reason in dict.fromkeys(cell.reason for cell in row if cell.reason):
            print(f"* {name}: {reason}")
    axes = [
        (
            f"{axis.task} {axis.axis}",
            _number(axis.largest_drop, axis.drop_interval),
            f"{axis.drop_from} on {axis.drop_to}",
            f"{axis.jaccard_mean:.2f} ({axis.jaccard_min:.2f} to {axis.jaccard_max:.2f})",
        )
        for axis in results.axes
    ]
    if axes:
        _table("By axis", ["axis", "largest drop", "circuit", "Jaccard"], axes)


def _print_mixture(results: MixtureResults) -> None:
    at = results.sizes.index(results.size)
    rows = [
        (
            f"{share:.0%}",
            *(_number(results.faithfulness[i][j][at], results.intervals[i][j][at]) for j in (0, 1)),
            *(_number(results.jaccard[at][i][end]) for end in (0, -1)),
        )
        for i, share in enumerate(results.shares)
    ]
    first, second = results.datasets
    header = [f"share of {second}", f"on {first}", f"on {second}", "Jaccard with 0%", "with 100%"]
    _table(f"Faithfulness at {size_label(results.size)} of edges", header, rows)


def print_applied(run: Run, applied: Applied) -> None:
    names = cluster_names(run)
    rows = [
        (
            group.variant,
            sum(group.clusters),
            f"{group.unlike:.0%}",
            f"{group.prompt_unlike:.0%}",
            ", ".join(f"{names[i]} ({count})" for i, count in enumerate(group.clusters) if count),
        )
        for group in applied.groups
    ]
    _table("Routing", ["variant", "examples", "unlike any cluster", "by prompt", "nearest cluster"], rows)
    _print_methods(run, applied.methods, applied.sizes)
