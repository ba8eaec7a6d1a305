"""Measuring and writing SVG text with no font at hand.

Widths are Helvetica's and Arial's, which a saved file asks for. The app's font is a little narrower.
"""

import html
import unicodedata
from functools import lru_cache

SMALL, LARGE = 14, 15  # pixels; nothing is smaller
_HUNDREDTHS = {
    24: "'ijl|",
    29: " !,./:;I[\\]ft",
    34: "()-`r{}“”·",
    39: '"*',
    50: "^Jcksvxyz",
    56: "#$0123456789?L_abdeghnopqu",
    61: "+<=>~FTZ×−",
    67: "&ABEKPSVXY",
    72: "CDHNRUw",
    78: "GOQ",
    84: "Mm",
}
_WIDTHS = {letter: width / 100 for width, letters in _HUNDREDTHS.items() for letter in letters}
_BOLDER = 1.07


def _letter_width(letter: str) -> float:
    plain = unicodedata.normalize("NFD", letter)[0]
    if unicodedata.combining(plain):
        return 0
    narrow = plain.isalpha() and plain.islower()
    return _WIDTHS.get(plain, 0.62 if narrow else 1.0)


@lru_cache(maxsize=4096)
def width_of(text: str, size: int = SMALL, bold: bool = False) -> float:
    return sum(map(_letter_width, text)) * size * (_BOLDER if bold else 1)


def shortened(text: str, width: float, size: int = SMALL, bold: bool = False) -> str:
    if width_of(text, size, bold) <= width:
        return text
    text = text[: int(width)]
    while text and width_of(f"{text}…", size, bold) > width:
        text = text[:-1]
    return f"{text}…"


def wrapped(text: str, width: float, size: int = SMALL, bold: bool = False, most: int = 100) -> list[str]:
    """At most `most` lines, none wider than `width`."""
    lines: list[str] = []
    for word in text.split():
        if lines and (len(lines) == most or width_of(f"{lines[-1]} {word}", size, bold) <= width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [shortened(line, width, size, bold) for line in lines]


def visible(token: str) -> str:
    """A token without its outer spaces, unless it has nothing else."""
    shown = token.replace("\n", "↵").replace("\t", "⇥")
    return shown.strip() or "␣"


def escaped(text: object) -> str:
    """XML cannot hold control characters, even as escapes."""
    text = str(text)
    if not text.isprintable():
        unsafe = ("Cc", "Cs", "Cn")
        text = "".join("�" if c != "\n" and unicodedata.category(c) in unsafe else c for c in text)
    return html.escape(text).replace("\n", "&#10;")


def element(name: str, content: str = "", **attributes: object) -> str:
    """`content` is markup. In an attribute's name `_` stands for `-`, and a last one is dropped."""
    written = ""
    for key, value in attributes.items():
        if value is not None:
            text = f"{round(value, 2):g}" if isinstance(value, int | float) else escaped(value)
            written += f' {key.rstrip("_").replace("_", "-")}="{text}"'
    return f"<{name}{written}>{content}</{name}>"
