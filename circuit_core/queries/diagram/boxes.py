"""Boxes: the members at one token that were measured to do the same job, unless the user has regrouped them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from circuit_core.analysis.attention_targets import RELATIONS, TARGETS, plainest_target
from circuit_core.graph.placed import ROLES
from circuit_core.queries.diagram.group import LEAST_ATTENTION, GroupDiagram
from circuit_core.queries.diagram.wiring import Link, Member, net_effect, outputs_of, role_key, strength
from circuit_core.store.notes import Arrangement

MOST_BOXES = 10
_TINY, _SMALL = 0.01, 0.025  # a box's share of all edges' effects
_DIRECT_SHARE = 0.4  # of a member's output that must go to the logits, for that to be its job
_TITLES = {
    "copy": "copy the answer",
    "raise": "favour the answer",
    "suppress": "suppress the answer",
    "lower": "oppose the answer",
    "duplicate": "find the repeat",
    "induction": "see what followed",
    "previous": "look one back",
    "self": "reread this token",
    "heads": "other heads",
    "mlps": "other MLPs",
    "early-mlps": "early MLPs",
    "late-mlps": "late MLPs",
    "raising-mlps": "MLPs favour it",
    "lowering-mlps": "MLPs oppose it",
}
_CARRYING = [f"from-{role_key(role)}" for role in range(len(ROLES))]  # the jobs of heads that read one role
_READS: dict[str, str] = {"copy": "answer", "suppress": "answer"} | dict(zip(_CARRYING, ROLES, strict=True))
RAISING, LOWERING = ("copy", "raise", "raising-mlps"), ("suppress", "lower", "lowering-mlps")


@dataclass(frozen=True)
class Box:
    id: str  # the role and the job, so that it is the same at every size
    role: int
    job: str
    alike: bool  # all of its members were measured to do that job, as they are unless the user has regrouped them
    title: str
    members: tuple[Member, ...]  # from the shallowest
    depth: float  # its members' mean node, weighted by their strength
    target: str | None  # what its heads attend to, among `TARGETS`
    attention: float  # their mean share of attention on it


def _job(group: GroupDiagram, links: list[Link], member: Member) -> str:
    outputs = outputs_of(links, member)
    direct = net_effect([link for link in outputs if link.target.kind == "logits"])
    writes = abs(direct) > _DIRECT_SHARE * strength(outputs)
    if member.kind == "mlp":
        if writes:
            return "raising-mlps" if direct > 0 else "lowering-mlps"
        return "early-mlps" if member.index <= group.diagram.circuits[0].graph.n_sources / 2 else "late-mlps"
    record = group.record_of[member.index, member.role]
    shares = dict(zip(TARGETS, group.mean_attention[record].tolist(), strict=True))
    if writes:
        if direct * group.mean_direct[record] <= 0:  # its effect here has the opposite sign to that in the model
            return "heads"
        if shares["answer"] >= LEAST_ATTENTION:
            return "copy" if direct > 0 else "suppress"
        return "raise" if direct > 0 else "lower"
    target = plainest_target(group.mean_attention[record], LEAST_ATTENTION)
    crossing = [link for link in links if link.target == member and link.source.role != member.role]
    wired = max(crossing, key=lambda link: abs(link.effect)).source.role if crossing else None
    if wired is not None and target != "previous" and (not target or shares[ROLES[wired]] >= LEAST_ATTENTION):
        return _CARRYING[wired]
    if target in RELATIONS:
        return target
    return _CARRYING[ROLES.index(target)] if target else "heads"


def _pool_weakest(jobs: dict[Member, str], links: list[Link]) -> None:
    """A token's tiny boxes become its "other heads" or "other MLPs", and so do small ones if boxes are many."""
    boxes = defaultdict(list)
    for member, job in jobs.items():
        boxes[member.role, member.kind, job].append(member)
    shares = {key: strength(outputs_of(links, *members)) / (strength(links) or 1) for key, members in boxes.items()}
    pools: dict[tuple[int, str], list[Member]] = defaultdict(list)
    for role, kind, job in sorted(shares, key=lambda key: (key[2] != "heads", shares[key])):
        crowded = len({(member.role, own) for member, own in jobs.items()}) > MOST_BOXES
        if job == "heads" or shares[role, kind, job] < (_SMALL if crowded else _TINY):
            if pools[role, kind]:
                jobs.update(dict.fromkeys(pools[role, kind] + boxes[role, kind, job], f"{kind}s"))
            pools[role, kind] += boxes[role, kind, job]


def _title(group: GroupDiagram, job: str) -> str:
    return _TITLES.get(job) or f"carry {group.role_names[ROLES.index(_READS[job])].phrase}"


def _box(group: GroupDiagram, links: list[Link], box_id: str, jobs: dict[Member, str], name: str) -> Box:
    members = tuple(jobs)
    weights = np.array([strength(outputs_of(links, member)) + 1e-9 for member in members])
    job = box_id.partition(":")[2]
    if job not in jobs.values():  # the user's own box
        job = jobs[members[weights.argmax()]]
    target, share = None, 0.0
    if records := [group.record_of[member.index, member.role] for member in members if member.kind == "head"]:
        shares = group.mean_attention[records].mean(axis=0)
        target = _READS.get(job)
        if target is None or shares[TARGETS.index(target)] < LEAST_ATTENTION:
            target = plainest_target(shares, LEAST_ATTENTION)
        share = float(shares[TARGETS.index(target)]) if target else 0.0
    depth = float(np.average([member.index for member in members], weights=weights))
    if job == "early-mlps" and members[0].node == "m0":  # it takes the embedding, so it belongs next to the token
        depth = 0
    alike = set(jobs.values()) == {job}
    return Box(box_id, members[0].role, job, alike, name or _title(group, job), members, depth, target, share)


def boxes_of(group: GroupDiagram, links: list[Link], arrangement: Arrangement) -> list[Box]:
    """From the shallowest."""
    members = sorted({end for link in links for end in (link.source, link.target) if end.kind in ("head", "mlp")})
    jobs = {member: _job(group, links, member) for member in members}
    _pool_weakest(jobs, links)
    grouped: dict[str, dict[Member, str]] = defaultdict(dict)
    for member, job in jobs.items():
        token, chosen = f"{role_key(member.role)}:", arrangement.boxes.get(member.key, "")
        grouped[chosen if chosen.startswith(token) else token + job][member] = job
    boxes = [_box(group, links, key, own, arrangement.names.get(key, "")) for key, own in grouped.items()]
    return sorted(boxes, key=lambda box: box.depth)
