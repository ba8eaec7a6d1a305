"""Boxes, names and sentences, on a diagram whose heads were made to do known jobs."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_diagrams import DEEP, IO, S1, S2, WIRING, ioi, made_up_examples, tangled

from circuit_core.analysis.attention_targets import TARGETS, target_tokens
from circuit_core.graph.placed import ROLES, role_positions
from circuit_core.queries.diagram.view import view_of
from circuit_core.schema.errors import UserError
from circuit_core.schema.pair import Pair
from circuit_core.store.notes import Arrangement


def boxes(view):
    return {box.title: [member.label for member in box.members] for box in view.boxes}


def member(view, label):
    return next(member for box in view.boxes for member in box.members if member.label == label)


def test_heads_are_grouped_and_named_by_what_they_do_and_told_in_order():
    view = view_of(ioi(), "IOI")
    assert boxes(view) == {
        "early MLPs": ["m0", "m1"],
        "find the repeat": ["0.1", "3.0"],
        "see what followed": ["5.5", "6.9"],
        "carry S2": ["7.9", "8.6"],
        "copy the answer": ["9.6", "9.9"],
        "suppress the answer": ["10.7"],
    }
    assert [step.sentence for step in view.steps] == [
        "At S2, MLPs m0 and m1 steer where 3.0, 5.5 and 6.9 look.",
        "Heads 0.1 and 3.0 attend to this token's earlier copy (70%) and feed m1 and 7.9.",
        "Heads 5.5 and 6.9 attend to what followed this token before (70%) and feed 7.9 and 8.6.",
        "At the last token, heads 7.9 and 8.6 attend to S2 (70%) and steer where 9.6 and 9.9 look.",
        "Heads 9.6 and 9.9 attend to IO (70%) and copy it to the logits.",
        "Head 10.7 attends to IO (70%) and pushes its logit down.",
    ]


def test_attention_is_drawn_only_where_no_edge_says_it_and_resting_is_not_reading():
    looking = {"changed:duplicate": S1, "changed:induction": S1 + 1, "last:copy": IO, "last:suppress": IO}
    assert view_of(ioi(), "").gazes == looking
    resting = view_of(ioi(shares=[0.05] * 4), "")
    assert not resting.gazes and not any("attend" in step.sentence for step in resting.steps)
    assert boxes(resting)["carry S2"] == ["7.9", "8.6"] and "copy the answer" not in boxes(resting)


def test_a_head_that_helps_here_but_hurts_in_the_model_is_not_said_to_copy_or_favour():
    wiring = WIRING | {"last": WIRING["last"] | {"a10.h7->logits": 0.3}}
    assert boxes(view_of(ioi(wiring=wiring), ""))["other heads"] == ["10.7"]


def test_a_file_with_no_roles_gets_plain_names():
    view = view_of(ioi(made_up_examples(named=False)), "")
    assert "carry the changed token" in boxes(view)
    assert view.steps[4].sentence.startswith("Heads 9.6 and 9.9 attend to the answer token")


def test_the_clearest_example_is_right_and_the_most_attended():
    assert view_of(ioi(shares=(0.4, 0.8, 0.6, 1.0)), "").row == 1  # the model is wrong on the last
    assert view_of(ioi(shares=(0.4, 0.5, 0.6, 1.0)), "").row == 2
    with pytest.raises(UserError, match="Example 9 is not one of"):
        view_of(ioi(), "IOI", row=9)


def test_an_example_shows_its_own_attention_or_else_the_mean_by_role():
    view = view_of(ioi(recorded=2), "", row=0)
    own, mean = (one.head_on_prompt(member(view, "8.6")) for one in (view, replace(view, row=3)))
    assert (own.recorded, mean.recorded, own.raised[0], mean.raised) == (True, False, " up", [])
    np.testing.assert_allclose([own.attention[[0, S2]], mean.attention[[0, S2]]], [[0.6, 0.4], [0.4, 0.6]], atol=0.01)


def test_a_diagram_of_values_says_that_it_leaves_attention_alone():
    values = {"changed": {"input->m0": 1, "m0->a9.h9<v>": 0.5, "input->a9.h9<v>": 0.1}, "last": {"a9.h9->logits": 0.5}}
    assert "Values take 2 of the 2 edges into heads" in view_of(ioi(wiring=values), "").remarks[0]
    assert not any("Values" in remark for remark in view_of(ioi(), "").remarks)


def test_a_users_groups_and_names_hold_but_no_head_leaves_its_token():
    moves = {"a9.h6@last": "last:own-1", "a10.h7@last": "last:copy", "a5.h5@changed": "last:copy"}
    view = view_of(ioi(), "", arrangement=Arrangement(boxes=moves, names={"last:own-1": "mine"}))
    found = boxes(view)
    assert (found["mine"], found["copy the answer"]) == (["9.6"], ["9.9", "10.7"])
    assert found["see what followed"] == ["5.5", "6.9"]
    assert not any("10.7" in step.sentence and "copy it" in step.sentence for step in view.steps)


@pytest.mark.parametrize("seed", range(4))
def test_every_member_is_in_one_box_and_every_box_in_one_step(seed):
    view = view_of(tangled(seed, DEEP), "", at=2)
    placed, members = view.placed, [(one.index, one.role) for box in view.boxes for one in box.members]
    sources = set(zip(placed.graph.edge_source[placed.edges], placed.roles, strict=True))
    assert sorted(members) == sorted(source for source in sources if source[0])
    assert sorted(box.id for step in view.steps for box in step.boxes + step.minor) == sorted(b.id for b in view.boxes)


def test_relations_between_tokens_match_their_definitions():
    rng = np.random.default_rng(0)
    for _ in range(30):
        clean = (9, *rng.integers(0, 4, 9).tolist())
        pair = Pair(clean, (*clean[:5], 7, *clean[6:]), (0,), (1,))
        for role, own in enumerate(role_positions(pair)):
            found = {
                name: np.flatnonzero(row).tolist() for name, row in zip(TARGETS, target_tokens(pair)[role], strict=True)
            }
            copies = [at for at in range(1, own) if clean[at] == clean[own]]
            assert found["duplicate"] == copies and found["induction"] == [at + 1 for at in copies if at + 1 < own]
            assert sorted(at for name in ("self", *ROLES) for at in found[name]) == list(range(own + 1))
