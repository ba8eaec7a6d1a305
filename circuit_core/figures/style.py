"""The look that all figures share.

A figure is the same in light and dark: it leaves text and paper colours to `themed`, and draws with the
mid-tones and translucent greys below, which read on both. Start every figure with `new_figure`, and pass any text
that a user wrote (prompts, names, notes, column values) through `escape` or `wrapped`.
"""

import colorsys
import html
import textwrap
from typing import Any

import plotly.graph_objects as go

# Six of Okabe and Ito's colours, then mid-tones that each lie furthest from those before under simulated protanopia,
# deuteranopia and tritanopia.
CLUSTER_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#9678FA", "#BEBE6E", "#D2003C", "#96C8AA"),
    *("#506E3C", "#B43282", "#BE963C", "#FA6E82", "#DCB4DC", "#FA6EDC", "#BE645A", "#BE3214", "#B432AA", "#965A6E"),
)
# Paul Tol's colours, for tasks, variants and the like, which must not be taken for clusters.
CATEGORY_COLOURS = (
    *("#44AA99", "#AA4499", "#DDCC77", "#4477AA", "#EE6677", "#88CCEE", "#999933", "#BBBBBB", "#117733", "#EE8866"),
)
ACCENT = "#6C5CE7"  # what is selected
POSITIVE, NEGATIVE = "#2F80D0", "#E0612B"  # an edge that raises the metric, and one that lowers it
NEUTRAL = "#868E9C"
FAINT = "rgba(134,142,156,0.2)"
CLEAR = "rgba(0,0,0,0)"
PAPER = {"light": "#FFFFFF", "dark": "#12151C"}  # as in the app's themes
INK = {"light": "#1C2230", "dark": "#E8EAF0"}
FONT = '"Source Sans", "Source Sans 3", "Source Sans Pro", "Helvetica Neue", Arial, sans-serif'
FONT_SIZE = 15

# Faithfulness has one fixed scale everywhere; values beyond it take the end colours.
FAITHFULNESS_RANGE = (0.0, 1.0)
FAITHFULNESS_SCALE = "Viridis"

_AXIS = {"gridcolor": FAINT, "ticks": "", "ticklabelstandoff": 4, "zeroline": False, "automargin": True}
_AXIS["title"] = {"standoff": 10}
TEMPLATE = go.layout.Template(
    layout={
        "colorway": CLUSTER_COLOURS,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "hovermode": "closest",
        "hoverlabel": {
            "align": "left",
            "bgcolor": INK["light"],
            "bordercolor": NEUTRAL,
            "font": {"color": INK["dark"], "size": 14},
        },
        "legend": {"bgcolor": CLEAR, "itemsizing": "constant"},
        "modebar": {"bgcolor": CLEAR, "color": NEUTRAL, "activecolor": ACCENT},
        "margin": {"l": 10, "r": 10, "t": 36, "b": 10},
    }
)


def new_figure(traces: Any = None, **layout: Any) -> go.Figure:
    """A figure in the house style. Text without a size of its own grows in a presentation."""
    base = {"template": TEMPLATE, "plot_bgcolor": CLEAR, "font": {"family": FONT, "size": FONT_SIZE}}
    return go.Figure(traces, base | layout)


def themed(figure: go.Figure, dark: bool = False) -> go.Figure:
    """Sets the paper and text colours, in place."""
    theme = "dark" if dark else "light"
    figure.layout.paper_bgcolor, figure.layout.font.color = PAPER[theme], INK[theme]
    return figure


def cluster_colour(cluster: int) -> str:
    """The colour of the cluster, or any other circuit, with this number (from 0)."""
    return CLUSTER_COLOURS[cluster % len(CLUSTER_COLOURS)]


def category_colour(category: int) -> str:
    return CATEGORY_COLOURS[category % len(CATEGORY_COLOURS)]


def differ_in_hue(one: str, other: str) -> bool:
    """False for two shades of one `#RRGGBB`."""
    hues = [colorsys.rgb_to_hsv(*bytes.fromhex(colour[1:]))[0] for colour in (one, other)]
    return 0.02 < abs(hues[0] - hues[1]) < 0.98


def ink_on(colour: str) -> str:
    """The text colour that reads best on `#RRGGBB`."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK["light"] if 0.3 * red + 0.59 * green + 0.11 * blue > 125 else PAPER["light"]


def translucent(colour: str, opacity: float) -> str:
    """`#RRGGBB` as an rgba colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


def dot(colour: str) -> str:
    """For a label."""
    return f'<span style="color:{colour}">●</span>'


def escape(text: object) -> str:
    """Text that Plotly shows as typed: never as a tag, as TeX or as a hover template's field."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def wrapped(text: object, width: int = 60, lines: int = 6) -> str:
    """Escaped text on at most `lines` lines, for hover labels and long names."""
    whole = str(text)
    parts = [whole] if len(whole) <= width else textwrap.wrap(whole, width, max_lines=lines, placeholder=" …")
    return "<br>".join(map(escape, parts))
