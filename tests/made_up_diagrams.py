"""Diagrams whose wiring and attention are given, so that what their pictures must say is known."""

import numpy as np
import pandas as pd

from benchmarks.synthetic_run import synthetic_run
from circuit_core.graph.graph import Graph
from circuit_core.graph.placed import ROLES, PlacedCircuit, role_positions
from circuit_core.queries.diagram.group import GroupDiagram
from circuit_core.schema.diagrams import DiagramResult, DiagramSize
from circuit_core.schema.mechanisms import MECHANISMS
from circuit_core.schema.pair import Pair
from circuit_core.store.diagrams import Diagram, HeadRecords
from circuit_core.store.library import save_run

GPT2, DEEP = Graph(12, 12, 768), Graph(30, 9, 576)
NAMES = [("Mary", "John"), ("Ann", "Bob"), ("Eve", "Tom"), ("Kim", "Sam")]
IO, S1, S2, END = 2, 4, 10, 14
# Edges by role, with their effects; and by head and role, the token that it attends to and its direct effect.
WIRING = {
    "changed": {
        "input->m0": 0.9, "input->a0.h1<q>": 0.2, "input->a3.h0<q>": 0.05, "m0->m1": 0.1, "m0->a3.h0<q>": 0.2,
        "a0.h1->m1": 0.2, "m1->a5.h5<q>": 0.3, "a3.h0->a5.h5<q>": 0.2, "m0->a6.h9<q>": 0.1,
        "a5.h5->a8.h6<v>": 0.4, "a5.h5->a7.h9<v>": 0.2, "a6.h9->a8.h6<v>": 0.1, "a3.h0->a7.h9<k>": 0.05,
    },
    "last": {
        "a7.h9->a9.h9<q>": 0.25, "a8.h6->a9.h9<q>": 0.3, "a8.h6->a9.h6<q>": 0.2, "a9.h9->a10.h7<q>": -0.3,
        "a9.h9->logits": 0.8, "a9.h6->logits": 0.4, "a10.h7->logits": -0.3,
    },
}  # fmt: skip
HABITS = {
    ("a0.h1", "changed"): (S1, 0), ("a3.h0", "changed"): (S1, 0), ("a5.h5", "changed"): (S1 + 1, 0),
    ("a6.h9", "changed"): (S1 + 1, 0), ("a7.h9", "last"): (S2, 0), ("a8.h6", "last"): (S2, 0),
    ("a9.h9", "last"): (IO, 3), ("a9.h6", "last"): (IO, 1.5), ("a10.h7", "last"): (IO, -2),
}  # fmt: skip


def made_up_examples(filler=0, named=True, names=NAMES):
    """IOI with the repeated name changed, and `filler` more tokens after it. The model is wrong on the last."""
    vocabulary, rows = {}, []
    for receiver, giver in names:
        clean = ["<|bos|>", "When", f" {receiver}", " and", f" {giver}", " went", " to", " the", " store", ","]
        clean += [f" {giver}", " gave", *(f" word{n}" for n in range(filler)), " a", " drink", " to"]
        corrupted = [*clean[:S2], f" {receiver}", *clean[S2 + 1 :]]
        roles = dict({IO: "IO", S1: "S1", S2: "S2"} if named else {})
        ids = {"clean": clean, "corrupted": corrupted, "answer": [f" {receiver}"], "wrong": [f" {giver}"]}
        rows.append(
            {f"{k}_ids": np.array([vocabulary.setdefault(t, len(vocabulary)) for t in v]) for k, v in ids.items()}
            | {"clean": "".join(clean[1:]), "clean_tokens": clean, "corrupted_tokens": corrupted}
            | {"roles": [roles.get(at, "before" if at < S2 else "after") for at in range(len(clean))]}
            | {"answers": [f" {receiver}"], "m_clean": 3.0, "m_corrupted": -3.0}
        )
    right = np.arange(len(rows)) < len(rows) - 1
    return pd.DataFrame(rows).assign(correct=right, top1=right)


def _group(examples, circuits, effects, habit, recorded=None, **size):
    """`habit(head, role, row)` gives the token that a head attends to, how much, and its direct effect."""
    graph, rows = circuits[0].graph, np.arange(len(examples))
    ends = {
        (node, role) for one in circuits for node, role in zip(graph.edge_source[one.edges], one.roles, strict=True)
    }
    heads = np.array(sorted(end for end in ends if "." in graph.node_names[end[0]]), dtype=int).reshape(-1, 2)
    watched = rows[:recorded]
    attention = np.zeros((len(watched), len(heads), len(examples["clean_ids"][0])), dtype=np.uint8)
    direct = np.zeros(attention.shape[:2], dtype=np.float16)
    for row in watched:
        for record, (node, role) in enumerate(heads):
            token, share, direct[row, record] = habit(graph.node_names[node], ROLES[role], row)
            attention[row, record, 0] = round(255 * (1 - share))
            attention[row, record, token] += round(255 * share)
    moved = np.broadcast_to(np.arange(6).reshape(2, 1, 1, 3), (2, *direct.shape, 3))
    words = np.array([" up", "<b>", " high", " down", " low", "\n"])
    measured = {"validation": 0.85, "faithfulness": 0.88, "interval": (0.84, 0.92), "error": 0.27, "kl": 0.2} | size
    sizes = [DiagramSize(edges=len(one.circuit), **measured) for one in circuits]
    result = DiagramResult(sizes=sizes, opening=0, reaches_target=True, target=0.8, examples=len(rows), refined=True)
    records = HeadRecords(watched, heads, attention, direct, *moved, words)
    patched = np.full((len(circuits), len(rows)), 2.3)
    return GroupDiagram(Diagram(result, circuits, effects, rows, rows, patched, records), examples)


def ioi(examples=None, wiring=WIRING, shares=(0.4, 0.8, 0.6, 1.0), **options):
    """Its heads give `shares[row]` of their attention to their tokens, and the rest to the first."""
    edges = [(name, ROLES.index(role), effect) for role, own in wiring.items() for name, effect in own.items()]
    roles, effects = np.array([role for _, role, _ in edges], dtype=int), np.array([effect for *_, effect in edges])
    placed = PlacedCircuit(GPT2, GPT2.edges_named([name for name, *_ in edges]), roles)

    def habit(head, role, row):
        return HABITS[head, role][0], shares[row], HABITS[head, role][1]

    return _group(made_up_examples() if examples is None else examples, [placed], [effects], habit, **options)


def tangled(seed, graph=GPT2, examples=None, sizes=(30, 60, 120), roles=("changed", "after changed", "answer")):
    """Random paths from the input at some of `roles` to the logits, through heads that attend anywhere."""
    rng, examples = np.random.default_rng(seed), made_up_examples() if examples is None else examples
    pool = [name for name in graph.node_names[1:-1] if rng.random() < (0.2 if "." in name else 0.6)]
    edges, circuits = {}, []
    for size in sizes:
        while len(edges) < size - 3:
            path = [pool[at] for at in sorted(rng.choice(len(pool), 3, replace=False))]
            heads, role = [name for name in path if "." in name], rng.choice(roles)
            if not heads or len({head.split(".")[0] for head in heads}) < len(heads):
                continue
            crossing = rng.choice(heads)
            for source, target in zip(["input", *path], [*path, "logits"], strict=True):
                way = f"<{rng.choice(list('kv' if target == crossing else 'qqv'))}>" if "." in target else ""
                edges[f"{source}->{target}{way}", ROLES.index(role)] = None
                role = "last" if target == crossing else role
        names, at = zip(*edges, strict=True)
        circuits.append(PlacedCircuit(graph, graph.edges_named(names), np.array(at)))
    effects = [rng.normal(0.3, 0.6, len(one.edges)) ** 3 / 10 for one in circuits]
    stands_at = role_positions(
        Pair(*(tuple(examples[f"{side}_ids"][0]) for side in ("clean", "corrupted", "answer", "wrong")))
    )
    habits = {}

    def habit(head, role, row):
        earlier = stands_at[(stands_at >= 0) & (stands_at <= stands_at[ROLES.index(role)])]
        return habits.setdefault((head, role), (rng.choice([0, *earlier]), rng.random(), rng.normal()))

    return _group(examples, circuits, effects, habit)


def made_up_run(name, *groups):
    """A stored run whose mechanisms have these diagrams. The first one's examples take its first rows."""
    run = synthetic_run(name, 100, groups[0].diagram.circuits[0].graph, k=2, mechanisms=len(groups))
    own, rows = groups[0].examples.to_dict("records"), run.examples.to_dict("records")
    rows[: len(own)] = [row | changes for row, changes in zip(rows, own, strict=False)]
    arrays = {array: run.array(array) for array in run.array_names}
    for number, group in enumerate(groups):
        arrays |= group.diagram.arrays(MECHANISMS, number)
    diagrams = run.results.diagrams | {MECHANISMS: [group.diagram.result for group in groups]}
    results = run.results.model_copy(update={"diagrams": diagrams})
    return save_run(run.manifest, results, pd.DataFrame(rows), arrays, replace=True)
