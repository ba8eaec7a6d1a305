"""Experiments on one circuit: switching its parts off, and checking its edges by exact patching.

The URL has `circuit` (`method:number`, or `own`), `off` (nodes and edges, between commas), `top` and `on`.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

from circuit_core.figures.circuit_drawing import Look
from circuit_core.figures.circuit_source import stored
from circuit_core.figures.live_charts import exact_scatter, switched_off_figure
from circuit_core.graph.circuit import by_strength, ranked
from circuit_core.queries.circuits import NamedCircuit, own_rows
from circuit_core.queries.methods import REFINED, circuit_names, default_size, headline_sizes
from circuit_core.queries.quantities import decimal, percent, size_label
from circuit_core.schema.errors import UserError
from circuit_core.store.run import Run
from pages.widgets.live.form import METRICS, typed_pair
from pages.widgets.live.pair import NO_GAP, shown_size, trial_of
from pages.widgets.live.work import live_or_stop, remembered
from pages.widgets.shell import panels, text, view
from pages.widgets.shell.charts import Point, chart
from pages.widgets.shell.page import controls, presenting
from pages.widgets.shell.window import window_size

if TYPE_CHECKING:
    from circuit_core.studies.live import LiveRun, Prediction, Trial

OWN = "own"
EDGES_OFFERED = 300
EXAMPLES_CHECKED = 8
_BESIDE_OUTCOMES = 0.68  # the share of the page's width that the picture keeps
_CONDITIONS = {"circuit": "Circuit", "switched off": "Switched off", "clean": "Full model", "corrupted": "Corrupted"}


def _start(run: Run, action: str) -> "tuple[LiveRun, Trial]":
    """Shows the pair, and gets the model's first look at it."""
    typed = typed_pair(run)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.plain(f"{typed.clean} → {typed.answer[:40]}", "prompt")
        st.button("Change the pair", icon=":material/edit:", on_click=view.update, kwargs={"section": None})
    live = live_or_stop(run, action)
    return live, trial_of(run, live, typed)


def _pick(run: Run, trial: "Trial") -> NamedCircuit:
    """By default the circuit that the pair is routed to."""
    methods = [method for method in (run.main_method, REFINED) if method in run.methods]
    names = {f"{method}:{n}": name for method in methods for n, name in enumerate(circuit_names(run, method))}
    names[OWN] = "This pair's own circuit"
    routed = trial.placement.by_attribution.cluster[0] if trial.placement else view.cluster(run) or 0
    default = f"{run.main_method}:{routed}"
    chosen = view.control(st.selectbox, "Circuit", "circuit", list(names), default, format_func=names.get, width=290)
    method, _, number = (default if chosen == OWN else chosen).rpartition(":")
    sizes, usual = run.methods[method].sizes, default_size(run, method)
    if method == REFINED:
        usual = headline_sizes(run, shown_size(run))[method]
    size = view.control(st.selectbox, "Size", "size", sizes, usual, format_func=size_label, width=96)
    if chosen == OWN:
        return NamedCircuit(names[OWN], trial.circuit, trial.scores, size=size)
    return stored(run, int(number), method, size)


def _named_off(run: Run) -> list[str]:
    """The nodes and edges in the URL that this model has and that can be switched off."""
    names = []
    for name in dict.fromkeys(view.get("off").split(",")):
        with suppress(UserError):
            names += [name] if name in run.graph.node_names[:-1] else run.graph.names_of(run.graph.edges_named([name]))
    return list(dict.fromkeys(names))


def _off_field(run: Run, shown: NamedCircuit, off: list[str]) -> None:
    graph, edges = run.graph, shown.circuit.edges
    nodes = [graph.node_names[node] for node in np.unique(graph.edge_source[edges])]
    strongest = graph.names_of(by_strength(shown.scores, edges, EDGES_OFFERED))

    def changed() -> None:
        view.update(off=",".join(st.session_state["off"]))

    st.session_state["off"] = off
    options, hint = list(dict.fromkeys([*nodes, *strongest, *off])), "Click the picture, or type: a9.h9"
    st.multiselect("Switched off", options, key="off", on_change=changed, placeholder=hint, select_all=False)


def _card(condition: str, outcome: "Prediction", trial: "Trial", marks: dict[str, str], changed: bool) -> str:
    faithful = outcome.faithfulness is not None
    below = f"{percent(outcome.faithfulness)} faithful" if faithful else METRICS[trial.pair.metric].lower()
    rows = "".join(
        f"<li class='{marks.get(token, '')}' style='--share:{chance:.1%}'>"
        f"{text.tag('span', token.replace(chr(10), '↵'))}<span>{chance:.1%}</span></li>"
        for token, chance in outcome.next_tokens
    )
    top = text.tag("h4", _CONDITIONS[condition], "label") + text.tag("b", decimal(outcome.metric))
    return f"<section class='{'changed' * changed}'>{top}{text.tag('small', below, 'muted')}<ol>{rows}</ol></section>"


def switch_off_section(run: Run) -> None:
    live, trial = _start(run, "switch parts off")
    off = _named_off(run)
    with controls():
        shown = _pick(run, trial)
        _off_field(run, shown, off)

    def toggle(point: Point) -> None:
        view.update(off=",".join(sorted({*off} ^ {point["customdata"][0]} - {"logits"})))

    inputs = trial.pair, shown.method, shown.number, shown.size, off
    outcomes = remembered(run, "Running the model", inputs, lambda: live.switch_off(trial.pair, shown.circuit, off))
    left, right = st.columns([_BESIDE_OUTCOMES, 1 - _BESIDE_OUTCOMES], gap="small")
    with left:
        width, height = window_size()
        look = Look(edges=30, width=width, height=max(400, height - 290), share=_BESIDE_OUTCOMES)
        chart(switched_off_figure(shown, off, look), "switchboard", on_click=toggle, alt=f"Circuit {shown.name}")
    with right, st.container(gap="xsmall"):
        decode, pair = live.bench.lazy_model.tokenizer.decode, trial.pair
        marks = {decode([id]): mark for mark, ids in (("answer", pair.answers), ("wrong", pair.wrong)) for id in ids}
        cards = (_card(c, outcomes[c], trial, marks, bool(off) and c == "switched off") for c in _CONDITIONS)
        st.html(f"<div class='outcomes'>{''.join(cards)}</div>")
        cut = len(shown.circuit) - len(shown.circuit.without(off))
        st.caption(f"The circuit runs with all its {len(shown.circuit):,} edges; {cut:,} are off.")
        if trial.own_faithfulness is None:
            text.plain(NO_GAP, "muted")


def exact_section(run: Run) -> None:
    live, trial = _start(run, "check the edges")
    with controls():
        shown = _pick(run, trial)
        rows = own_rows(run, shown) if shown.method else run.held_out[:0]
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:EXAMPLES_CHECKED])
        places = {"pair": "This pair"} | ({"examples": f"{len(rows)} of its held-out examples"} if len(rows) else {})
        on = view.control(st.selectbox, "Check on", "on", list(places), format_func=places.get, width=240)
        count = view.control(st.selectbox, "Top edges", "top", [10, 20, 50, 100], 20, width=96)
    if not len(shown.circuit):
        text.warning("This circuit is empty at this size, so it has no edge to check.")
        return
    pairs = [trial.pair] if on == "pair" else live.examples.pairs_at(rows)
    edges, estimates, exact = remembered(
        run,
        f"Patching {count} edges one at a time",
        (pairs, shown.method, shown.number, shown.size, count),
        lambda: live.check_edges(pairs, shown.circuit, shown.scores, count),
    )
    names = run.graph.names_of(edges)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        figure = exact_scatter(names, estimates, exact, run.config.attribution.method)
        chart(figure, "exact", on_click=lambda point: view.update(section="off", off=point["customdata"]), fill=True)
    with right:
        varies = np.ptp(estimates) > 0 and np.ptp(exact) > 0
        panels.stats(
            ("Correlation", decimal(np.corrcoef(estimates, exact)[0, 1] if varies else None), "Pearson"),
            ("Same sign", f"{np.count_nonzero(np.sign(estimates) == np.sign(exact))} of {len(edges)}", "edges"),
        )
        worst = ranked(estimates - exact, 6 if window_size()[1] < 900 or presenting() else 12)
        panels.heading("Furthest from the line", "Click a point to switch its edge off.")
        table = {"Edge": np.array(names), "Estimate": estimates, "Exact": exact}
        panels.table(pd.DataFrame(table).iloc[worst].map(lambda x: x if isinstance(x, str) else f"{x:+.3f}"))
