"""A run's results, or the reason why it has none of the kind asked for."""

from typing import TypeVar

from circuit_core.queries.quantities import points
from circuit_core.schema.errors import UserError
from circuit_core.schema.results import Checks, DcdResults, Separation, StudyResults, Swap
from circuit_core.store.run import Run

Kind = TypeVar("Kind", bound=StudyResults)


def results_of(run: Run, kind: type[Kind]) -> Kind:
    if not isinstance(run.results, kind):
        raise UserError(f"This figure does not apply to {run.name!r}, which is a {run.config.kind} study.")
    return run.results


def checks_of(run: Run) -> Checks:
    checks = results_of(run, DcdResults).checks
    if checks is None:
        raise UserError("This run has no checks. Run its study again with `enabled = true` under [checks].")
    return checks


def swaps_between(run: Run, a: int, b: int) -> list[Swap]:
    """The measured swaps from `a` to `b` and back, as far as the run has them."""
    checks = results_of(run, DcdResults).checks
    by_pair = {(swap.a, swap.b): swap for swap in checks.swaps} if checks else {}
    return [by_pair[pair] for pair in ((a, b), (b, a)) if pair in by_pair]


def lead_words(run: Run, pair: Separation) -> str:
    """A sentence on how one cluster's circuit does against another's on its own examples; empty if unmeasured."""
    if pair.advantage is None:
        return ""
    results = results_of(run, DcdResults)
    own, other = results.clusters[pair.a].label, results.clusters[pair.b].label
    sign, side = (-1, "above") if pair.advantage < 0 else (1, "below")
    ends = sorted(sign * end for end in pair.interval or ())
    lead = points(sign * pair.advantage, (ends[0], ends[1]) if ends else None)
    bar = f"the margin of {points(results.tree.margin)}" if results.tree else "chance"
    verdict = f"a lead beyond {bar}" if pair.holds else f"no clear lead beyond {bar}"
    whose = "small circuits' error" if results.tree else "circuit's error"
    return f"On {own}'s examples, its {whose} is {lead} {side} {other}'s: {verdict}."
