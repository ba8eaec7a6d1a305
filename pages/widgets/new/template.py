"""A sentence template with slots. A field for each word list appears as the sentence names it."""

import re
from typing import Any

import streamlit as st

from pages.widgets.shell import text
from pages.widgets.shell.drafts import kept

_SENTENCE = "When {name1} and {name2} left the {place}, {name2} gave a pen to"
_WORDS = {
    "name": "Mary, John, Anna, Tom, Paul, Laura, Ben, Kate, Sam, Emma, Peter, Alice",
    "place": "park, museum, station, school, office",
    "country": "France/Paris, Italy/Rome, Spain/Madrid, Japan/Tokyo, Germany/Berlin, Russia/Moscow, China/Beijing, "
    "Greece/Athens, Ireland/Dublin, Austria/Vienna, England/London, Egypt/Cairo, Iraq/Baghdad, Iran/Tehran",
}
# By a slot of the sentence: the slot to corrupt, the answer and the wrong answer.
_SUGGESTIONS = {
    "name2": ("name2", "{name1}", "{name2}"),
    "country": ("country", "{country.capital}", "{new.country.capital}"),
}
_ABOUT_SLOTS = (
    "One sentence a line. {name1} and {name2} take different words of the list name. "
    "{country.name} and {country.capital} take words that belong together."
)


def _references(typed: str) -> list[tuple[str, str]]:
    """Each `{slot}` or `{slot.part}`, as a slot and a part."""
    names = (name.strip().removeprefix("new.") for name in re.findall(r"\{\{|\{([^{}]+)\}", typed) if name.strip())
    return [name.partition(".")[::2] for name in names]


def _word_list(name: str, parts: list[str]) -> list[Any] | None:
    label = f"Words for {text.literal(name)}"
    if parts:
        label += f", each as {'/'.join(map(text.literal, parts))}"
    typed = kept(st.text_input, label, f"words-{name}", _WORDS.get(name, ""), placeholder="With commas between")
    words = [word.strip() for word in typed.split(",") if word.strip()]
    if not parts:
        return words
    if odd := [word for word in words if len(word.split("/")) != len(parts)]:
        text.error(f"Write each entry as {'/'.join(parts)}, which {odd[0]!r} is not.")
        return None
    return [dict(zip(parts, map(str.strip, word.split("/")), strict=True)) for word in words]


def template_source() -> dict[str, Any] | None:
    """The source as a study file would hold it, or None while it is incomplete."""
    with st.container(border=True, key="template"):
        typed = kept(st.text_area, "Sentence, with slots in braces", "sentence", _SENTENCE, help=_ABOUT_SLOTS)
        slots = list(dict.fromkeys(slot for slot, _ in _references(typed)))
        if not slots:
            text.error("Put at least one slot in the sentence, as in: The capital of {country.name} is")
            return None
        changes = "It gets another word in the corrupted prompt; if it occurs twice, only the second time."
        cue, right, other = next((each for slot, each in _SUGGESTIONS.items() if slot in slots), (slots[0], "", ""))
        corrupt = kept(st.selectbox, "Slot to corrupt", f"corrupt-{slots}", slots, slots.index(cue), help=changes)
        with st.container(horizontal=True):
            answer = kept(st.text_input, "Answer", "answer", placeholder=right) or right
            new_word = "{new.SLOT} is the word that the corruption put in."
            wrong = kept(st.text_input, "Wrong answer", "wrong", placeholder=other, help=new_word) or other
        exact = "Otherwise an answer is the next word, and gets a space where one would stand."
        literal = kept(st.checkbox, "Answers continue the sentence exactly as typed", "literal", help=exact)
        parts: dict[str, dict[str, None]] = {}
        for slot, part in _references(f"{typed} {answer} {wrong}"):
            parts.setdefault(slot.rstrip("0123456789") or slot, {}).update({part: None} if part else {})
        lists = {name: _word_list(name, list(named)) for name, named in parts.items()}
    if not (all(lists.values()) and answer and wrong):
        return None
    sentences = [line.strip() for line in typed.splitlines() if line.strip()]
    answers = {"answer": answer, "wrong": wrong, "literal": literal}
    return {"template": sentences, "slots": lists, "corrupt": corrupt} | answers
