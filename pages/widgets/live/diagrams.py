"""A run's diagram over the pair that the Live page works on."""

from typing import TYPE_CHECKING

import numpy as np

from circuit_core.figures.group_colours import group_colour
from circuit_core.queries.diagram.group import GroupDiagram
from circuit_core.queries.diagram.stored import StoredDiagram, stored_diagrams, stored_view
from circuit_core.queries.diagram.unstored import NewPairView, group_of_one
from circuit_core.queries.mechanisms import mechanism_of, mechanisms_of
from circuit_core.store.run import Run
from pages.widgets.diagram.widget import Side
from pages.widgets.live.form import Typed
from pages.widgets.live.work import remembered
from pages.widgets.shell import view

if TYPE_CHECKING:
    from circuit_core.studies.live import LiveRun, Trial


def routed_cluster(run: Run, trial: "Trial") -> int:
    """Where the run has no clusters to route to, the selected circuit of its main method."""
    return int(trial.placement.by_attribution.cluster[0]) if trial.placement else view.cluster(run) or 0


def routed_label(run: Run, trial: "Trial") -> str:
    """Of the pair's mechanism, or else of its cluster."""
    cluster = routed_cluster(run, trial)
    mechanism = mechanism_of(run, cluster)
    return view.label(run, cluster) if mechanism is None else mechanisms_of(run)[mechanism].label


def routing_words(run: Run, trial: "Trial") -> str:
    """Empty where the run routes nothing."""
    if not trial.placement:
        return ""
    if trial.placement.by_attribution.unlike[0]:
        return f"unlike any cluster, and nearest to {routed_label(run, trial)}"
    return f"routed to {routed_label(run, trial)}"


def routed_diagram(run: Run, trial: "Trial") -> StoredDiagram | None:
    return stored_diagrams(run).get(routed_label(run, trial))


def over_the_pair(run: Run, live: "LiveRun", typed: Typed, one: StoredDiagram) -> NewPairView:
    """At the size that it opens with, and as the user has arranged it."""
    from circuit_core.studies.diagrams import watch_drawn_heads

    stored = stored_view(run, one.label)

    def watch() -> GroupDiagram:
        diagram, pair = stored.group.diagram, live.encoded(typed.example())
        return group_of_one(diagram, pair.table, watch_drawn_heads(live.bench, pair, np.arange(1), diagram.circuits))

    alone = remembered(run, "Watching the heads", (typed, one.label), watch)
    return NewPairView(stored.group, stored.name, stored.at, stored.row, stored.arrangement, alone=alone)


def side_of(run: Run, one: StoredDiagram, shown: NewPairView) -> Side:
    return Side(shown, group_colour(run, one.method, one.number))
