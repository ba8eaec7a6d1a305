"""A run's mechanisms and splits as rows of text, which the terminal, the app, the report and notebooks share."""

from circuit_core.analysis.measures import share_within
from circuit_core.analysis.verdict import cluster_labels
from circuit_core.queries.examples import routed_by_example
from circuit_core.queries.mechanisms import mechanism_names, mechanism_rows, mechanisms_of, opening_diagram
from circuit_core.queries.methods import headline_method, headline_sizes
from circuit_core.queries.quantities import WITHIN, counted, in_points, percent, size_label
from circuit_core.queries.results import results_of
from circuit_core.queries.tree import outcome_words, side_name, tree_of
from circuit_core.reports.rows import Row
from circuit_core.schema.mechanisms import MECHANISMS_REFINED
from circuit_core.schema.results import DcdResults
from circuit_core.store.run import Run

SPLIT_KEY = (
    "Separations in points, at each size. By prompt is the separation when the clean prompt alone gives each example "
    "its side: where that loses over half of it, the sides differ only in their corruption."
)


def share_of_examples(run: Run, number: int) -> str:
    return percent(len(mechanism_rows(run, number)) / len(run.examples))


def own_circuit(run: Run, number: int) -> tuple[str, float | None, float | None]:
    """A title for a mechanism's headline circuit, its faithfulness on its own examples, and the share close to 100%."""
    results, method = results_of(run, DcdResults), headline_method(run)
    size = headline_sizes(run)[method]
    title = f"{'Refined' if method == MECHANISMS_REFINED else 'Circuit'} at {size_label(size)}"
    kept = results.methods[method].own[number][results.sizes.index(size)]
    own = routed_by_example(run, method, size)[run.array(f"route/{method}") == number]
    return title, kept, None if kept is None else share_within(own)


def mechanism_table(run: Run) -> list[Row]:
    rows: list[Row] = []
    for number, (name, mechanism) in enumerate(zip(mechanism_names(run), mechanisms_of(run), strict=True)):
        diagram, (title, kept, within) = opening_diagram(run, number), own_circuit(run, number)
        rows.append(
            {
                "Mechanism": name,
                "Clusters": cluster_labels(mechanism.clusters),
                "Share": share_of_examples(run, number),
                "Held out": mechanism.n_held_out,
                title: percent(kept),
                WITHIN: percent(within),
                "Diagram": counted(diagram.edges, "edge"),
                "Its faithfulness": percent(diagram.faithfulness, diagram.interval),
            }
        )
    return rows


def split_table(run: Run) -> list[Row]:
    """From the root down."""
    tree = tree_of(run)
    return [
        {
            "Split": f"{side_name(run, split.left)} against {side_name(run, split.right)}",
            "Outcome": outcome_words(split),
            "Separation": in_points(split.separation, split.interval),
        }
        | {
            f"{edges:,} edges": in_points(split.by_size[at] if split.by_size else None)
            for at, edges in enumerate(tree.edges)
        }
        | {"By prompt": in_points(split.by_prompt), "Held out": " and ".join(f"{count:,}" for count in split.examples)}
        for split in reversed(tree.splits)
    ]
