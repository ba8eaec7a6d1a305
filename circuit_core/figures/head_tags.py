"""Labels for heads: what they were measured to do, and the classes of Wang et al."""

from circuit_core.analysis.head_classes import HEAD_CLASSES, LOWERS, RAISES, applies_to, plainest_behaviours
from circuit_core.figures import style
from circuit_core.figures.circuit_drawing import Kind
from circuit_core.store.run import Run

_TAGS = {
    tag.name: tag
    for tag in (
        Kind("previous token", "#8A9A2B", "previous"),
        Kind("duplicate token", "#E69F00", "duplicate"),
        Kind("induction", "#009E73", "induction"),
        Kind("S-inhibition", "#B432AA", "S-inhibit"),
        Kind("name mover", style.POSITIVE, "mover"),
        Kind("backup name mover", "#56C9D9", "backup"),
        Kind("negative name mover", style.NEGATIVE, "negative"),
        Kind(RAISES, style.POSITIVE, "raises"),
        Kind(LOWERS, style.NEGATIVE, "lowers"),
    )
}
CLASS_CREDIT = "classes from Wang et al., 2023"


def behaviour_tags(run: Run, cluster: int) -> dict[str, Kind]:
    """By head: its plainest measured behaviour on a cluster's examples. Most heads have none."""
    if "head_behaviour" not in run.array_names:
        return {}
    return {head: _TAGS[name] for head, name in plainest_behaviours(run.array("head_behaviour")[cluster]).items()}


def class_tags(run: Run) -> dict[str, Kind]:
    """By head: its class in Wang et al.'s IOI circuit, if the model is theirs."""
    if not applies_to(run.manifest.model):
        return {}
    return {head: _TAGS[name] for name, heads in HEAD_CLASSES.items() for head in heads}
