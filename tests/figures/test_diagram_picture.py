"""A diagram's picture holds exactly what was measured, wherever its boxes stand."""

import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import pandas as pd
import pytest
from made_up_diagrams import DEEP, GPT2, WIRING, ioi, made_up_examples, made_up_run, tangled

from circuit_core import plots
from circuit_core.figures.diagram.layout import lay_out
from circuit_core.figures.diagram.sheet import DiagramFigure, side_by_side
from circuit_core.figures.export import export_run
from circuit_core.queries.diagram.view import view_of
from circuit_core.schema.errors import UserError
from circuit_core.store.notes import Arrangement, editing_notes

ROOM = 970, 450  # what a window of 1280 × 720 leaves
TYPED = "</text><b>$x$</b> &amp; \"'\x07"


def parsed(figure):
    return ElementTree.fromstring(figure.svg())


def words(root):
    return " ".join(text.text for text in root.iterfind(".//{*}text"))


def assert_in_order(layout):
    """Boxes stand apart, within the picture and over their tokens, and every token is shown or folded once."""
    assert not any(a.meets(b, 4) for a, b in combinations([layout.logits, *layout.rects.values()], 2))
    assert not any(a.meets(b) for a, b in combinations(layout.lanes.values(), 2))
    for box in layout.view.boxes:
        rect, lane = layout.rects[box.id], layout.lanes[box.role]
        assert -0.1 <= lane.x <= rect.x and rect.right <= lane.right <= layout.width + 0.1
        assert lane.centre[0] == pytest.approx(layout.token_of(box.role).centre[0])
    assert [at for token, _ in layout.tokens for at in token.positions] == list(range(len(layout.view.prompt.tokens)))
    assert not any(a.meets(b) for (_, a), (_, b) in combinations(layout.tokens, 2))


@pytest.mark.parametrize(("seed", "graph", "filler"), [(0, GPT2, 0), (1, DEEP, 185), (2, GPT2, 40)])
def test_every_measured_edge_is_drawn_between_its_own_ends_and_no_other(seed, graph, filler):
    group = tangled(seed, graph, made_up_examples(filler))
    for at in range(3):
        view = view_of(group, "", at)
        names, largest = graph.names_of(view.placed.edges), max(view.boxes, key=lambda box: len(box.members))
        nodes = {box.id: {member.node for member in box.members} for box in view.boxes}
        for opened in ("", largest.id):
            root, drawn = parsed(DiagramFigure((view,), opened=opened)), set()
            for part in root.iterfind(".//*[@data-edges]"):
                edges = set(map(int, part.get("data-edges").split()))
                listed = re.findall(r"(\S+->\S+)  ", part.find("{*}title").text)
                assert sorted(listed) == sorted(names[edge] for edge in edges)
                ends = [part.get(f"data-{end}") or part.get("data-box") for end in ("from", "to")]
                for name in listed:
                    for node, end in zip(name.partition("<")[0].split("->"), ends, strict=True):
                        assert node in nodes.get(end, {end.partition("@")[0]})
                assert not (edges and part.get("data-box") == opened)
                drawn |= edges
            assert drawn == set(range(len(names)))
            assert f"{len(set(names))} edges, as drawn: faithfulness 88%" in words(root)
            assert_in_order(*lay_out([view], *ROOM, opened))


def test_depth_runs_upward_and_a_long_prompt_folds_into_the_window():
    (layout,) = lay_out([view_of(ioi(made_up_examples(185)), "")], *ROOM)
    assert (layout.width, layout.height) == pytest.approx(ROOM)
    assert max(len(token.positions) for token, _ in layout.tokens) > 170
    heights = [layout.rects[box.id].centre[1] for box in layout.view.boxes]
    assert heights == sorted(heights, reverse=True) and heights[0] > heights[-1]


def test_two_diagrams_share_their_places_and_mute_what_both_have():
    fewer = {role: {name: 0.3 for name in own if not re.search(r"a9\.h6|a10", name)} for role, own in WIRING.items()}
    views = view_of(ioi(), "all"), view_of(ioi(wiring=fewer), "fewer", row=2)
    first, second = side_by_side(views, *ROOM)
    assert first.width < ROOM[0] / 2 and set(second.rects) < set(first.rects)
    assert all(rect.centre == pytest.approx(first.rects[key].centre) for key, rect in second.rects.items())
    fills = [
        (chip.get("data-member"), chip.find("{*}rect").get("fill"))
        for chip in parsed(DiagramFigure(views)).iterfind(".//*[@data-member]")
    ]
    muted = dict(fills)["a9.h9@last"]
    assert {member for member, fill in fills if fill != muted} == {"a9.h6@last", "a10.h7@last"}


@pytest.mark.parametrize("offset", [(-30, 8), (0, 70), (5000, -5000), (-400, 0)])
def test_a_dragged_box_stays_over_its_token_and_clear_of_the_others(offset):
    view = view_of(ioi(), "")
    (before,), (after,) = (
        lay_out([one], 1200, 600)
        for one in (view, replace(view, arrangement=Arrangement(offsets={"last:copy": offset})))
    )
    assert_in_order(after)
    assert [key for key in before.rects if before.rects[key] != after.rects[key]] == ["last:copy"]


def test_an_example_that_lacks_a_role_says_so():
    wiring = {"other": {"input->a9.h9<v>": 0.5}, "after original": {"input->m0": 1, "m0->a9.h9<v>": 1}}
    group = ioi(wiring=wiring | {"last": {"a9.h9->logits": 1}})
    group.examples["clean_ids"][0][4] = 99  # the changed token no longer has an earlier copy
    view = view_of(group, "", row=0)
    assert_in_order(*lay_out([view], *ROOM))
    assert "This example has no token for the token after S1" in words(parsed(DiagramFigure((view,))))
    assert view_of(group, "").row != 0


def test_no_number_is_printed_where_none_was_measured():
    withheld = {"faithfulness": None, "interval": None, "error": None, "kl": None, "withheld": "there is no gap"}
    printed = words(parsed(DiagramFigure((view_of(ioi(**withheld), "M1"),))))
    assert "20 edges. There is no faithfulness to report: there is no gap." in printed and "error" not in printed
    assert "It is empty" in words(parsed(DiagramFigure((view_of(ioi(wiring={}, **withheld), "M1"),))))
    group = ioi(faithfulness=0.2)
    poor = replace(group.diagram, result=group.diagram.result.model_copy(update={"reaches_target": False}))
    assert "No readable size keeps 80%" in words(parsed(DiagramFigure((view_of(replace(group, diagram=poor), ""),))))


def test_users_text_stays_text():
    group = ioi(made_up_examples(names=[("<i>&", "]]>")] * 4))
    root = parsed(DiagramFigure((view_of(group, TYPED, arrangement=Arrangement(names={"last:copy": "<u>a"})),)))
    assert all(text in words(root) for text in (TYPED[:-1], "<i>&", "]]>", "<u>a"))
    assert not root.findall(".//{*}b") + root.findall(".//{*}i") + root.findall(".//{*}u")


def test_exports_and_notebooks_show_the_users_arrangement(store, tmp_path):
    run = made_up_run("made-up", ioi(), tangled(0))
    with editing_notes(run) as notes:
        notes.diagrams[run.results.mechanisms[0].id] = Arrangement(names={"last:copy": "=movers"})
    export_run(run, tmp_path / "out", ["html", "diagrams"])
    saved = tmp_path / "out/diagrams/mechanisms-1.svg"
    assert "=movers" in words(ElementTree.parse(saved).getroot())
    assert saved.read_text(encoding="utf-8") == plots.diagram(run)._repr_svg_()
    assert ">=movers<" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    table = pd.read_csv(saved.with_suffix(".csv"))
    assert table.set_index("edge")["effect"].to_dict() == WIRING["changed"] | WIRING["last"]
    assert set(table.query("edge == 'a9.h9->logits'")["source box"]) == {"'=movers"}

    sizes = [size.edges for size in run.results.diagrams["mechanisms"][1].sizes]
    assert plots.diagram(run, "M2", edges=sizes[2] - 1).views[0].measured.edges == sizes[1]
    with pytest.raises(UserError, match="and no fewer"):
        plots.diagram(run, edges=3)
    with pytest.raises(UserError, match="It has M1, M2, C1, C2"):
        plots.diagram(run, "M3")
    with pytest.raises(UserError, match=r"must end in \.svg"):
        plots.diagram(run).save(tmp_path / "m1.png")
