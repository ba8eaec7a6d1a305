"""The kinds of study. An entry in `KINDS` is all that the rest of the program knows of one: see docs/extending.md."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from circuit_core.schema.results import CrossDatasetResults, DcdResults, MixtureResults, StudyResults

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from circuit_core.reports.outline import Chapter
    from circuit_core.schema.config import StudyConfig
    from circuit_core.store.run import Run
    from circuit_core.studies.context import Context, Outcome


@dataclass(frozen=True)
class StudyKind:
    label: str  # as in "a cross-dataset study"
    action: str  # its button under New run
    about: str
    results: type[StudyResults]
    study: Callable[["Context"], "Outcome"]
    finding: Callable[["Run"], list[str]]  # sentences, the main one first

    summary: Callable[["Run"], None] | None = None  # prints to the terminal; by default the finding is printed
    picture: Callable[["Run"], "Figure"] | None = None  # beside the finding on the Overview
    chapters: Callable[["Run"], Iterable["Chapter"]] = lambda run: ()  # of the report, before those on each circuit
    tables: Callable[["Run"], Mapping[str, list[dict[str, Any]]]] = lambda run: {}  # rows of CSV files, by file stem
    sources: int | None = None  # how many it takes, where that is fixed
    by_dataset: bool = False  # each dataset is measured on its own, so each needs examples in every split
    diagrams: bool = False  # it draws one for each of its groups, so refinement applies
    circuits: Callable[["StudyConfig", int], int] = lambda config, datasets: 1  # how many, for the estimate of time
    start_seconds: float = 8  # that it takes apart from the model's work


def lazily(name: str) -> Callable[..., Any]:
    """The function `module:name` of this package, imported on first call: reading a config must not load torch."""
    return lambda argument: resolve_name(f"circuit_core.{name}")(argument)


KINDS = {
    "dcd": StudyKind(
        label="DCD",
        action="Find clusters",
        about="DCD: a circuit for each group of examples that work alike.",
        results=DcdResults,
        study=lazily("studies.dcd.study:dcd_study"),
        finding=lazily("reports.findings:dcd_finding"),
        summary=lazily("reports.terminal:print_dcd"),
        picture=lazily("figures.cluster_map:cluster_map"),
        chapters=lazily("reports.outline:dcd_chapters"),
        tables=lazily("reports.csv_tables:dcd_tables"),
        diagrams=True,
        start_seconds=25,  # with the K sweep and the map
    ),
    "cross-dataset": StudyKind(
        label="cross-dataset",
        action="Compare datasets",
        about="A circuit for each dataset, measured on all the others.",
        results=CrossDatasetResults,
        study=lazily("studies.cross_dataset:cross_dataset_study"),
        finding=lazily("reports.findings:cross_dataset_finding"),
        summary=lazily("reports.terminal:print_cross_dataset"),
        picture=lazily("figures.generalization:cross_matrix"),
        chapters=lazily("reports.outline:cross_dataset_chapters"),
        tables=lazily("reports.csv_tables:cross_dataset_tables"),
        diagrams=True,
        by_dataset=True,
        circuits=lambda config, datasets: datasets + 1,
    ),
    "mixture": StudyKind(
        label="mixture",
        action="Mix two datasets",
        about="A circuit for each blend of two datasets, measured on both.",
        results=MixtureResults,
        study=lazily("studies.mixture:mixture_study"),
        finding=lazily("reports.findings:mixture_finding"),
        summary=lazily("reports.terminal:print_mixture"),
        picture=lazily("figures.generalization:mixture_curves"),
        chapters=lazily("reports.outline:mixture_chapters"),
        tables=lazily("reports.csv_tables:mixture_tables"),
        sources=2,
        by_dataset=True,
        circuits=lambda config, datasets: config.mixture.steps + 1,
    ),
}
