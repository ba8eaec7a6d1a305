"""The sizes, in edges, that one descent passes through."""

from collections.abc import Iterable
from math import ceil

from circuit_core.graph.graph import Graph

MOST_READABLE = 120  # more edges cannot be read on a slide
_READABLE = MOST_READABLE, 80, 60, 50, 40, 30
_COMPARED_SHARES = 0.02, 0.01, 0.005  # circuits of 5% hold so much that they work on each other's examples
_FIRST_SHARE = 0.01
_MOST_OF_A_GRAPH = 1 / 3  # in a toy model, a larger circuit is no longer a small one


def diagram_budgets(graph: Graph) -> list[int]:
    """From the smallest."""
    return sorted({min(budget, max(1, int(_MOST_OF_A_GRAPH * graph.n_edges))) for budget in _READABLE})


def verdict_budgets(graph: Graph) -> list[int]:
    """Where clusters' circuits are compared, from the smallest. No setting of a study changes them."""
    return sorted({max(graph.edges_at(share), diagram_budgets(graph)[0]) for share in _COMPARED_SHARES})


def all_budgets(graph: Graph, sizes: Iterable[float]) -> set[int]:
    """Those of the diagrams, of the verdict, and of refined circuits at `sizes`."""
    return {*diagram_budgets(graph), *verdict_budgets(graph), *map(graph.edges_at, sizes)}


def schedule(graph: Graph, wanted: Iterable[int], steps: int) -> list[tuple[int, int]]:
    """Each stage's budget and steps. The first is at 1% and takes `steps`; the rest lead away from it.

    Starting at 2% and coming down leaves the circuit at 1% a sixth more error. Every descent takes the same way as far
    as it goes, so a control gets as many steps as what it is compared with.
    """
    wanted = {budget for budget in wanted if 0 < budget < graph.n_edges}
    first, usual = max(graph.edges_at(_FIRST_SHARE), diagram_budgets(graph)[0]), all_budgets(graph, ())
    budgets: list[int] = []
    for budget in sorted(wanted | usual, reverse=True):
        while budgets and first >= budgets[-1] > 3 * budget:
            budgets.append(budgets[-1] // 2)
        budgets.append(budget)
    budgets.sort(key=lambda budget: max(budget / first, first / budget))
    while budgets and budgets[-1] not in wanted:
        budgets.pop()

    def steps_at(budget: int) -> int:
        if budget == first:
            return steps
        if budget in wanted - usual:
            return ceil(steps / 2)
        return ceil(steps / (4 if budget > MOST_READABLE else 6))

    return [(budget, steps_at(budget)) for budget in budgets]
