"""Whether a space stands between a prompt and its next word, judged by the Unicode classes of the marks there."""

import re
from typing import NamedTuple
from unicodedata import category

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and full-width punctuation put no space between words.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_OPENING, _CLOSING, _DASH, _CONNECTOR, _CURRENCY, _OPERATOR = ("Ps", "Pi"), ("Pe", "Pf"), "Pd", "Pc", "Sc", "Sm"
_STOPS = ".,;:!?…%。、，！？"
_QUOTES = "\"'`"  # the same mark opens and closes
_CONTRACTION = re.compile(r"['’](s|t|d|m|re|ve|ll)")


class Ending(NamedTuple):
    """What a prompt's end means for the word after it. `open_quotes` are the marks that would close a quotation."""

    spaced: bool
    open_quotes: str

    def spell(self, answer: str) -> str:
        """An answer as it stands in the text when it is the next word. A space typed before it is kept."""
        word = answer.strip(" ")
        if not word:
            return answer
        return " " + word if answer[0] == " " or (self.spaced and not self._clings(word)) else word

    def _clings(self, word: str) -> bool:
        closes = all(mark in _STOPS + self.open_quotes or category(mark) in _CLOSING for mark in word)
        return closes or word[0].isspace() or bool(_CONTRACTION.fullmatch(word))


def ending_of(prompt: str) -> Ending:
    text = prompt.rstrip(" ")
    # An apostrophe inside a word is no quotation mark.
    marks = re.sub(r"'(?<=\w')(?=\w)", "", text)
    open_quotes = "".join(quote for quote in _QUOTES if marks.count(quote) % 2)
    return Ending(_takes_space(text, open_quotes), open_quotes)


def _takes_space(text: str, open_quotes: str) -> bool:
    """A space follows a word, a mark that closes, and a sign that stands alone; never a mark that opens or joins."""
    before, last = text[-2:-1] or " ", text[-1:] or " "
    kind = category(last)
    if last.isspace() or _UNSPACED_SCRIPT.match(last):
        return False
    if kind == "Pi":  # German closes a quotation with the mark that English opens one with
        return before.isalnum() or before in ".,!?"
    if kind in _OPENING or last in "¿¡":
        return False
    if last in _QUOTES:
        is_possessive = last == "'" and before.isalnum()
        return is_possessive or not (before.isspace() or last in open_quotes)
    if kind == _CURRENCY:
        return before.isdigit()
    if last in "#@":
        return last == "#" and before.isalnum()
    if kind in (_DASH, _CONNECTOR) or last in "/\\":
        return before.isspace()
    return not (kind == _OPERATOR and before.isalnum())
