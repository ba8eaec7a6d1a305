"""The sizes, in edges, that one descent passes through."""

from collections.abc import Iterable

from circuit_core.graph.graph import Graph

MOST_READABLE = 120  # more edges cannot be read on a slide
_READABLE = MOST_READABLE, 80, 60, 50, 40, 30
_COMPARED_SHARES = 0.02, 0.01, 0.005  # circuits of 5% hold so much that they work on each other's examples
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
    """Each stage's budget and steps, from the largest budget to the smallest that is wanted.

    Every descent takes the same way down as far as it goes, so a circuit does not depend on which smaller ones are
    wanted, and controls get as many steps as what they are compared with.
    """
    wanted = [budget for budget in wanted if 0 < budget < graph.n_edges]
    budgets: list[int] = []
    for budget in sorted({*wanted, *all_budgets(graph, ())}, reverse=True):
        while budgets and budgets[-1] > 3 * budget:
            budgets.append(budgets[-1] // 2)
        budgets.append(budget)
    longer = {budgets[0], *verdict_budgets(graph)}
    stages = [(budget, steps if budget in longer or budget > MOST_READABLE else -(-steps // 2)) for budget in budgets]
    return [stage for stage in stages if wanted and stage[0] >= min(wanted)]
