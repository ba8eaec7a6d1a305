"""Boxes: the members at one token that were measured to do the same job, unless the user has regrouped them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from circuit_core.analysis.attention_targets import RELATIONS, TARGETS, plainest_target
from circuit_core.graph.placed import ROLES
from circuit_core.queries.diagram.group import LEAST_ATTENTION, GroupDiagram
from circuit_core.queries.diagram.wiring import Link, Member, net_effect, outputs_of, role_key, strength
from circuit_core.store.notes import Arrangement

MOST_BOXES = 10  # beyond this, the weakest boxes at a token are pooled
_DIRECT_SHARE = 0.4  # of a member's output that must go to the logits, for that to be its job
_TITLES = {
    "copy": "copy the answer",
    "raise": "favour the answer",
    "suppress": "suppress the answer",
    "lower": "oppose the answer",
    "adjust": "adjust the logits",
    "duplicate": "find the repeat",
    "induction": "see what followed",
    "previous": "look one back",
    "self": "reread this token",
    "heads": "other heads",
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
            return "adjust"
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
    """While there are too many boxes, the two weakest of heads at some token become its "other heads"."""
    while len({(member.role, job) for member, job in jobs.items()}) > MOST_BOXES:
        choices = []
        for role in sorted({member.role for member in jobs}):
            boxes = defaultdict(list)
            for member, job in jobs.items():
                if member.role == role and member.kind == "head":
                    boxes[job].append(member)
            weakest = sorted(boxes, key=lambda job: (job != "heads", strength(outputs_of(links, *boxes[job]))))[:2]
            if len(weakest) == 2:
                choices.append([member for job in weakest for member in boxes[job]])
        pooled = min(choices, key=lambda members: strength(outputs_of(links, *members)), default=[])
        # A large part of the circuit must not vanish under that name.
        if not pooled or strength(outputs_of(links, *pooled)) > 0.1 * strength(links):
            return
        jobs.update(dict.fromkeys(pooled, "heads"))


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
        if target is None or (shares[TARGETS.index(target)] < LEAST_ATTENTION and job not in ("copy", "suppress")):
            target = plainest_target(shares, LEAST_ATTENTION)
        share = float(shares[TARGETS.index(target)]) if target else 0.0
    depth = float(np.average([member.index for member in members], weights=weights))
    return Box(box_id, members[0].role, job, name or _title(group, job), members, depth, target, share)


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
