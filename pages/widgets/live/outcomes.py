"""Cards of what the model says under some conditions. The next tokens come at once, and the continuations after."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from circuit_core.queries.quantities import decimal, percent
from circuit_core.store.run import Run
from pages.widgets.live.changes import in_words
from pages.widgets.live.form import METRICS
from pages.widgets.live.work import remembered
from pages.widgets.shell import text
from pages.widgets.shell.loaded_models import in_use

if TYPE_CHECKING:
    from circuit_core.engine.intervention import Condition
    from circuit_core.studies.live import LiveRun, Prediction, Trial

GENERATED = 8  # tokens


def _visible(token: str) -> str:
    return token.replace("\n", "↵")


@dataclass(frozen=True)
class Card:
    title: str
    style: str
    live: "LiveRun"
    trial: "Trial"
    condition: "Condition"
    prediction: "Prediction"
    generated: list[int]  # shared by every rerun and tab, so that one goes on where another was interrupted
    place: DeltaGenerator

    def draw(self, finished: bool = False) -> None:
        pair, decode, found = self.trial.pair, self.live.model.require_tokenizer().decode, self.prediction
        marks = {decode([id]): mark for mark, ids in (("answer", pair.answers), ("wrong", pair.wrong)) for id in ids}
        rows = "".join(
            f"<li class='{marks.get(token, '')}' style='--share:{chance:.1%}'>"
            f"{text.tag('span', _visible(token))}<span>{chance:.1%}</span></li>"
            for token, chance in found.next_tokens
        )
        about = METRICS[pair.metric].lower()
        if found.faithfulness is not None:
            about += f" · {percent(found.faithfulness)} faithful"
        whole = finished or len(self.generated) == GENERATED
        changed = escape(in_words(self.condition.scales)) if self.style == "after" else ""
        self.place.html(
            f"<section class='outcome {self.style}' title='{changed}'>"
            f"<header>{text.tag('h4', self.title, 'label')}{text.tag('b', decimal(found.metric))}</header>"
            f"{text.tag('small', about, 'muted')}<ol>{rows}</ol>"
            f"{text.tag('p', _visible(decode(self.generated)), '' if whole else 'growing')}</section>"
        )

    def write_on(self) -> None:
        """Token by token, so that the user's next click need not wait for the end."""
        from circuit_core.engine.intervention import token_after

        while True:
            with in_use:
                if len(self.generated) == GENERATED:
                    break
                token = token_after(self.live.model, self.trial.pair, self.condition, self.generated)
                if token is None:
                    break
                self.generated.append(token)
            self.draw()
        self.draw(finished=True)


def show_card(
    run: Run, live: "LiveRun", trial: "Trial", title: str, condition: "Condition", circuit_id: object, style: str = ""
) -> Card:
    """`circuit_id` must tell the condition's circuit from any other by its `repr`."""

    def compute() -> "tuple[Prediction, list[int]]":
        return live.predict(trial.pair, condition, trial.clean, trial.corrupted), []

    inputs = trial.pair, condition.scales, None if condition.circuit is None else circuit_id
    place = st.empty()
    with place:
        prediction, generated = remembered(run, "Running the model", inputs, compute)
    card = Card(title, style, live, trial, condition, prediction, generated, place)
    card.draw()
    return card
