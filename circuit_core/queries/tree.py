"""The splits of a run's tree of mechanisms, and what to call them. All text is raw."""

from circuit_core.analysis.verdict import cluster_labels, verdict_sentences
from circuit_core.queries.mechanisms import cluster_order, mechanism_titles, mechanisms_of
from circuit_core.queries.results import checks_of, results_of
from circuit_core.schema.errors import UserError
from circuit_core.schema.mechanisms import Split, Tree
from circuit_core.schema.results import DcdResults
from circuit_core.store.run import Run


def tree_of(run: Run) -> Tree:
    checks_of(run)
    tree = results_of(run, DcdResults).tree
    if tree is None:
        raise UserError(f"The run {run.name!r} was made before mechanisms were. Run its study again for them.")
    return tree


def verdict_of(run: Run) -> list[str]:
    """The main sentence first. A run of format 1 gives the verdict that it stored, and one without checks none."""
    results = results_of(run, DcdResults)
    if results.tree:
        return verdict_sentences(results.tree.splits, mechanism_titles(run), lambda side: side_name(run, side))
    return [results.checks.verdict.summary] if results.checks else []


def side_name(run: Run, clusters: list[int]) -> str:
    """`M2 + M3` where the clusters are whole mechanisms, or else `C4 + C9`."""
    whole = [one.label for one in mechanisms_of(run) if set(one.clusters) <= set(clusters)]
    return " + ".join(whole) or cluster_labels(clusters)


def outcome_words(split: Split) -> str:
    if split.outcome == "inconclusive" and split.more_examples:
        return f"inconclusive: about {split.more_examples:,} more examples"
    if split.outcome == "distinct" and not split.divides:
        return "distinct, but not on validation examples"
    return "differ only in corruption" if split.outcome == "corruption" else split.outcome


def unconfirmed_from(run: Run, number: int) -> list[str]:
    """The labels of the mechanisms that held-out examples do not confirm this one to be distinct from."""
    mechanisms, alike = mechanisms_of(run), set()
    own = mechanisms[number].clusters[0]
    for split in tree_of(run).splits:
        if split.divides and split.outcome != "distinct" and own in split.left + split.right:
            alike |= set(split.right if own in split.left else split.left)
    return [one.label for one in mechanisms if one.clusters[0] in alike]


def leaf_order(run: Run) -> list[int]:
    """The clusters in an order in which no branches cross, and otherwise as `cluster_order` has them."""
    place = cluster_order(run).index
    leaves = {frozenset([cluster]): [cluster] for cluster in cluster_order(run)}
    for split in tree_of(run).splits:
        first, second = sorted(
            (leaves.pop(frozenset(side)) for side in (split.left, split.right)), key=lambda side: place(side[0])
        )
        leaves[frozenset(first + second)] = first + second
    (order,) = leaves.values()
    return order
