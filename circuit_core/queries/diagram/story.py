"""A few sentences on what happens in a diagram, in order. Each states only what was measured. All text is raw."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from circuit_core.graph.placed import ROLES
from circuit_core.queries.diagram.boxes import LOWERING, RAISING, Box
from circuit_core.queries.diagram.group import GroupDiagram
from circuit_core.queries.diagram.wiring import Link, Member, net_effect, strength
from circuit_core.queries.quantities import percent

_RELATIONS = {
    "duplicate": "its earlier copy",
    "induction": "the token after its earlier copy",
    "previous": "the token before",
    "self": "that token itself",
}
_MOSTLY_VALUES = 0.8


@dataclass(frozen=True)
class Step:
    sentence: str
    boxes: tuple[Box, ...]


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _named(members: Iterable[Member], links: list[Link]) -> str:
    """The strongest few, from the shallowest."""
    ranked = sorted(set(members), key=lambda one: (-strength([link for link in links if link.source == one]), one))
    labels = list(dict.fromkeys(member.label for member in ranked))
    named = labels if len(labels) <= 4 else labels[:3]
    words = list(dict.fromkeys(member.label for member in sorted(ranked) if member.label in named))
    return _joined(words if named == labels else [*words, f"{len(labels) - len(named)} more"])


def target_words(group: GroupDiagram, target: str) -> str:
    return _RELATIONS.get(target) or group.role_names[ROLES.index(target)].phrase


def _verb(words: str, members: Iterable[Member]) -> str:
    """`words` start with a verb in the plural."""
    verb, space, rest = words.partition(" ")
    return words if len({member.node for member in members}) > 1 else f"{verb}s{space}{rest}"


def _writes(members: Sequence[Member], links: list[Link], subject: str) -> str:
    """Where most of their output goes."""
    by_input = defaultdict(list)
    for link in links:
        if link.source in members and link.target not in members:
            by_input["logits" if link.target.kind == "logits" else link.head_input == "q"].append(link)
    main = max(by_input.values(), key=strength)
    if main[0].target.kind == "logits":
        return f"{'raise' if net_effect(main) > 0 else 'lower'} {subject} logit"
    readers = [link.target for link in main]
    if main[0].head_input == "q":
        return f"steer where {_named(readers, links)} {_verb('look', readers)}"
    return f"feed {_named(readers, links)}"


def clause(group: GroupDiagram, box: Box, links: list[Link]) -> str:
    actions = []
    if box.target:
        actions.append(f"attend to {target_words(group, box.target)} ({percent(box.attention)})")
    elif crossing := [link for link in links if link.target in box.members and link.source.role != box.role]:
        actions.append(f"read {group.role_names[max(crossing, key=lambda link: abs(link.effect)).source.role].phrase}")
    actions.append(_writes(box.members, links, "its" if box.target == "answer" else "the answer's"))
    return f"{_named(box.members, links)} {' and '.join(_verb(action, box.members) for action in actions)}"


def _sentence(group: GroupDiagram, phase: str, boxes: list[Box], links: list[Link]) -> str:
    def weight(box: Box) -> float:
        return strength([link for link in links if link.source in box.members])

    if phase == "encode":
        members = [member for box in boxes for member in box.members]
        places = _joined(list(dict.fromkeys(group.role_names[box.role].phrase for box in boxes)))
        mlps = "Early MLPs" if len({member.node for member in members}) > 1 else "An early MLP"
        writes = _verb(_writes(members, links, "the answer's"), members)
        return f"{mlps} ({_named(members, links)}) {_verb('work on', members)} {places}, and {writes}."
    told = sorted(boxes, key=weight)[-2:]
    clauses = "; ".join(clause(group, box, links) for box in boxes if box in told)
    start = {"raise": "Then", "lower": "Against that,"}.get(phase, f"At {group.role_names[boxes[0].role].phrase},")
    return f"{start} {clauses}."


def steps_of(group: GroupDiagram, boxes: list[Box], links: list[Link]) -> list[Step]:
    """Every box is in one step: the early MLPs, the work at each token, then what raises and lowers the answer."""
    phases = defaultdict(list)
    for box in boxes:
        if box.job in RAISING or box.job in LOWERING:
            phases[2, "lower" if box.job in LOWERING else "raise"].append(box)
        elif box.job == "early-mlps":
            phases[0, "encode"].append(box)
        else:
            phases[1, ROLES[box.role]].append(box)
    order = sorted(phases, key=lambda phase: (phase[0], phase[1] in ("last", "lower"), phases[phase][0].depth))
    return [Step(_sentence(group, phase[1], phases[phase], links), tuple(phases[phase])) for phase in order]


def on_values(links: list[Link]) -> str:
    """A remark on a diagram that hardly touches attention; empty for any other."""
    inputs = list({link.name: link.head_input for link in links if link.head_input}.values())
    if not inputs or inputs.count("v") < _MOSTLY_VALUES * len(inputs):
        return ""
    return (
        f"Of the {len(inputs)} edges into heads, {inputs.count('v')} enter values. The heads mostly look where they do "
        "on the corrupted prompt, so this shows what they copy, and not how they find it."
    )
