"""The colours of a diagram, and its smallest shapes. All are written out, so that any program can open the file."""

from dataclasses import dataclass

from circuit_core.figures import style
from circuit_core.figures.diagram.cells import Rect
from circuit_core.figures.diagram.text import SMALL, element, escaped, width_of

FILE_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
READ, QUERY, RAISE, LOWER, SPOT = "#2F80D0", "#E39A1B", "#1A9E77", "#D6553A", "#7C6BEA"
SHARED = 0.36  # how much of its grey an arrow keeps when both diagrams have it


@dataclass(frozen=True)
class Paint:
    dark: bool = False
    for_file: bool = False  # whose reader may lack the font, so each text is held to its measured width

    @property
    def paper(self) -> str:
        return style.PAPER["dark" if self.dark else "light"]

    @property
    def ink(self) -> str:
        return style.INK["dark" if self.dark else "light"]

    @property
    def muted(self) -> str:
        return self.tint(self.ink, 0.66)

    def tint(self, colour: str, share: float) -> str:
        """`share` of a colour, on the paper."""
        parts = zip(bytes.fromhex(colour[1:]), bytes.fromhex(self.paper[1:]), strict=True)
        return "#" + bytes(round(share * one + (1 - share) * other) for one, other in parts).hex()

    def text(
        self, words: str, x: float, middle: float, size: int = SMALL, bold: bool = False, **attributes: object
    ) -> str:
        """Centred on `x`, unless `text_anchor` says otherwise."""
        looks: dict[str, object] = {"fill": self.ink, "text_anchor": "middle", "font_weight": 600 if bold else None}
        if self.for_file:
            looks |= {"textLength": width_of(words, size, bold), "lengthAdjust": "spacingAndGlyphs"}
        return element("text", escaped(words), x=x, y=middle + 0.35 * size, font_size=size, **looks | attributes)

    def badge(self, number: int, x: float, y: float) -> str:
        disc = element("circle", "", cx=x, cy=y, r=9, fill=self.tint(self.ink, 0.8))
        return disc + self.text(str(number), x, y, bold=True, fill=self.paper)


def rounded(rect: Rect, radius: float, **attributes: object) -> str:
    return element("rect", "", x=rect.x, y=rect.y, width=rect.width, height=rect.height, rx=radius, **attributes)


def path(commands: str, *points: complex, **attributes: object) -> str:
    """`commands` has a `{}` for each point."""
    return element("path", "", d=commands.format(*(f"{at.real:.1f} {at.imag:.1f}" for at in points)), **attributes)


def arrow(curve: list[complex], colour: str, width: float, tip: str = "point") -> str:
    """`tip` is a "point", a "bar" for what lowers the metric, or a "ring" on a dotted line."""
    *points, landing = curve
    end, line = points[-1], {"fill": "none", "stroke": colour, "stroke_width": width, "class_": "line"}
    across = 1j * (landing - end) / abs(landing - end) * (2.8 + 0.75 * width)
    if tip == "ring":
        dots = path("M{}C{} {} {}", *points, stroke_dasharray="0.1 5", stroke_linecap="round", **line)
        middle = (end + landing) / 2
        ring = {"fill": "none", "stroke": colour, "stroke_width": 1.5, "class_": "tip"}
        return dots + element("circle", "", cx=middle.real, cy=middle.imag, r=3, **ring)
    if tip == "bar":
        stop = landing + 3 * (end - landing) / abs(end - landing)
        bar = path("M{}L{}M{}L{}", end, stop, stop + 1.2 * across, stop - 1.2 * across, **line | {"class_": "tip"})
        return path("M{}C{} {} {}", *points, **line) + bar
    head = path("M{}L{}L{}Z", landing, end + across, end - across, fill=colour, class_="tip")
    return path("M{}C{} {} {}", *points, **line) + head
