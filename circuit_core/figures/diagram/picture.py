"""A layout as SVG. Each part has a title to show on hover, and the `data-` attributes that the app's script reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from circuit_core.figures import style
from circuit_core.figures.diagram.arrows import Bundle, Gaze, arrows_of, stroke_width
from circuit_core.figures.diagram.cells import BADGE, TITLE_LINE, Cell, Rect
from circuit_core.figures.diagram.corner import INDENT, LINE, Paragraph
from circuit_core.figures.diagram.layout import Layout
from circuit_core.figures.diagram.paint import LOWER, QUERY, RAISE, READ, SHARED, SPOT, Paint, arrow, path, rounded
from circuit_core.figures.diagram.rows import logits_text
from circuit_core.figures.diagram.text import LARGE, element, escaped, visible
from circuit_core.figures.diagram.token_row import Token
from circuit_core.queries.diagram.boxes import LOWERING, RAISING, Box
from circuit_core.queries.diagram.story import target_words
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.queries.diagram.wiring import Link, Member, net_effect, strength, strongest_first
from circuit_core.queries.quantities import counted, percent

EDGE_COLOURS = {"query": QUERY, "key or value": READ, "plain": style.NEUTRAL}


def _colour(box: Box) -> str:
    if box.job in RAISING or box.job in LOWERING:
        return RAISE if box.job in RAISING else LOWER
    return SPOT if box.members[0].kind == "head" and box.job != "heads" else style.NEUTRAL


def _group(name: str, title: str, content: str, **attributes: object) -> str:
    return element("g", element("title", escaped(title)) + content, class_=name, **attributes)


def _listed(links: list[Link]) -> str:
    return "\n".join(f"{link.name}  {link.effect:+.1%}" for link in strongest_first(links))


def _edge_numbers(links: list[Link]) -> str:
    return " ".join(map(str, sorted({link.edge for link in links})))


class _Painter:
    def __init__(self, layout: Layout, paint: Paint, other: DiagramView | None) -> None:
        self.layout, self.view, self.paint, self.other = layout, layout.view, paint, other
        self.arrows = arrows_of(layout, with_story=other is None)
        self.box_of = {member: box for box in self.view.boxes for member in box.members}
        self.step_of = {
            box.id: number for number, step in enumerate(self.view.steps, 1) for box in step.boxes + step.minor
        }
        self.outputs: dict[Member, list[Link]] = defaultdict(list)
        for link in self.view.links:
            self.outputs[link.source].append(link)
        self.strongest = max(map(strength, self.outputs.values()), default=0) or 1
        self.shared_members = {member for box in other.boxes for member in box.members} if other else set()
        self.shared_edges = {(link.name, link.source.role) for link in other.links} if other else set()

    def parts(self) -> Iterator[str]:
        yield from (self._lane(role, rect) for role, rect in self.layout.lanes.items())
        yield from (self._frame(cell) for cell in self.layout.cells.values() if cell.is_open)
        yield from map(self._gaze, self.arrows.gazes)
        yield from map(self._bundle, self.arrows.bundles)
        yield from map(self._box, self.layout.cells.values())
        yield self._logits()
        yield from (self._paragraph(number, one) for number, one in enumerate(self.arrows.story, 1))
        yield from (self._token(token, rect) for token, rect in self.layout.tokens)

    def _lane(self, role: int, lane: Rect) -> str:
        """A band that narrows onto its token."""
        token, radius = self.layout.token_of(role), 12
        left, right, neck = complex(lane.x, lane.y), complex(lane.right, lane.y), (token.y - lane.bottom + 12) * 1j
        low, foot = (lane.height - 12) * 1j, complex(token.x + 3, token.y + 1)
        toe = foot + token.width - 6
        points = [left + radius * 1j, left, left + radius, right - radius, right, right + radius * 1j, right + low]
        points += [right + low + 0.9 * neck, toe - 0.8 * neck, toe, foot, foot - 0.8 * neck, left + low + 0.9 * neck]
        fill = self.paint.tint(style.NEUTRAL, 0.11)
        return path("M{}Q{} {}L{}Q{} {}L{}C{} {} {}L{}C{} {} {}Z", *points, left + low, fill=fill, class_="lane")

    def _name(self, member: Member) -> str:
        box, place = self.box_of.get(member), self.view.group.role_names[member.role].label
        if box is None:
            return "logits" if member.kind == "logits" else f"embedding at {place}"
        return f"{member.label if self.layout.cells[box.id].is_open else box.title} at {place}"

    def _bundle(self, bundle: Bundle) -> str:
        links, effect = bundle.links, net_effect(bundle.links)
        faintest = 0.55 if self.paint.dark else 0.42
        colour, depth = EDGE_COLOURS[bundle.kind], min(1, faintest + bundle.weight**0.7)
        if all((link.name, link.source.role) in self.shared_edges for link in links):
            colour, depth = style.NEUTRAL, SHARED
        ends = links[0].source, links[0].target
        count = counted(len({link.edge for link in links}), "edge")
        title = f"{self._name(ends[0])} → {self._name(ends[1])}\n{count}, adding {effect:+.1%} of the gap\n"
        drawn = arrow(
            bundle.curve, self.paint.tint(colour, depth), stroke_width(bundle.weight), "bar" if effect < 0 else "point"
        )
        boxes = [self.box_of[end].id if end in self.box_of else end.key for end in ends]
        return _group(
            "bundle",
            title + _listed(links),
            path("M{}C{} {} {}", *bundle.curve[:4], fill="none", stroke="none", stroke_width=11, class_="line") + drawn,
            data_from=boxes[0],
            data_to=boxes[1],
            data_members=" ".join(sorted({end.key for link in links for end in (link.source, link.target)})),
            data_edges=_edge_numbers(links),
            data_step=max(self.step_of.get(box, 0) for box in boxes) or len(self.view.steps),
        )

    def _gaze(self, gaze: Gaze) -> str:
        box = self.layout.cells[gaze.box].box
        assert box.target
        title = (
            f"Attention, not an edge\nIn the full model these heads give {percent(box.attention)} of their attention "
            f"to {target_words(self.view.group, box.target)}, on average. No edge of the diagram enters their keys or "
            "values there."
        )
        reach = path("M{}C{} {} {}", *gaze.curve[:4], fill="none", stroke="none", stroke_width=11, class_="line")
        drawn = arrow(gaze.curve, self.paint.muted, 2.2, "ring")
        members = " ".join(member.key for member in box.members)
        return _group(
            "gaze", title, reach + drawn, data_to=box.id, data_members=members, data_step=self.step_of[box.id]
        )

    def _box_colour(self, box: Box) -> tuple[str, float]:
        """And how strongly to show it."""
        return (style.NEUTRAL, 0.45) if self.shared_members.issuperset(box.members) else (_colour(box), 1)

    def _frame(self, cell: Cell) -> str:
        colour, full = self._box_colour(cell.box)
        looks = {"fill": self.paint.tint(colour, 0.07 * full), "stroke": self.paint.tint(colour, 0.85 * full)}
        if cell.is_open:  # it lies under the edges, apart from the rest of its box
            looks |= {"stroke_dasharray": "5 3", "data_box": cell.box.id, "data_step": str(self.step_of[cell.box.id])}
        return rounded(self.layout.rects[cell.box.id], 8, stroke_width=1.4, class_="frame", **looks)

    def _box(self, cell: Cell) -> str:
        box, paint, rect = cell.box, self.paint, self.layout.rects[cell.box.id]
        (colour, full), step = self._box_colour(box), self.step_of[box.id]
        content = "" if cell.is_open else self._frame(cell)
        heading, ink = cell.title_rect.moved(rect.x, rect.y), paint.ink if full == 1 else paint.muted
        centre = heading.centre[0] + (BADGE / 2 if cell.number else 0)
        for number, line in enumerate(cell.title):
            middle = heading.y + TITLE_LINE * (number + 0.5)
            content += paint.text(line, centre, middle, LARGE, bold=True, fill=ink, class_="name")
        if cell.number:
            content += paint.badge(cell.number, heading.x + 8, heading.centre[1])
        for label, member, place in cell.chips:
            place = place.moved(rect.x, rect.y)
            if member is None:
                content += paint.text(label, *place.centre, fill=paint.muted, class_="more")
                continue
            weight = (strength(self.outputs[member]) / self.strongest) ** 0.5
            shared = member in self.shared_members
            fill = paint.tint(style.NEUTRAL, 0.12) if shared else paint.tint(colour, 0.17 + 0.36 * weight)
            words = paint.text(label, *place.centre, fill=paint.muted if shared else paint.ink)
            title = f"{member.node}\nIts edges add {net_effect(self.outputs[member]):+.1%} of the gap"
            content += _group("chip", title, rounded(place, 5, fill=fill) + words, data_member=member.key)
        inside = self.arrows.inside.get(box.id, [])
        title = f"{box.title}\n{', '.join(member.label for member in box.members)}"
        if inside:
            title += f"\n{counted(len({link.edge for link in inside}), 'edge')} inside:\n{_listed(inside)}"
        return _group("box", title, content, data_box=box.id, data_step=step, data_edges=_edge_numbers(inside))

    def _paragraph(self, step: int, paragraph: Paragraph) -> str:
        top = paragraph.rect.y + LINE / 2
        content = rounded(paragraph.rect, 0, fill="none") + self.paint.badge(step, 10, top)
        for number, line in enumerate(paragraph.lines):
            content += self.paint.text(line, INDENT, top + LINE * number, LARGE, text_anchor="start")
        return element("g", content, class_="sentence", data_step=step)

    def _logits(self) -> str:
        rect, paint = self.layout.logits, self.paint
        words = paint.text(logits_text(self.view), *rect.centre, LARGE, bold=True, fill=paint.paper)
        title = "The logits\nThe metric is read here, at the last token."
        return _group("logits", title, rounded(rect, 9, fill=paint.tint(paint.ink, 0.88)) + words)

    def _token(self, token: Token, rect: Rect) -> str:
        paint, prompt, positions = self.paint, self.view.prompt, token.positions
        title = "".join(prompt.tokens[at] for at in positions)
        if token.label:
            fill, stroke = paint.tint(style.NEUTRAL, 0.11), paint.tint(paint.ink, 0.55)
            content = rounded(rect, 6, fill=fill, stroke=stroke, stroke_dasharray=None if positions else "3 3")
            title = self._about_anchor(token)
        else:
            content = rounded(rect, 6, fill="none")
        content += rounded(rect, 6, fill=style.ACCENT, fill_opacity=0, class_="heat")
        ink = paint.ink if token.label and positions else paint.muted
        content += paint.text(token.text, *rect.centre, LARGE, bold=bool(token.label), fill=ink)
        if token.label:
            content += paint.text(token.label, rect.centre[0], rect.bottom + 11, fill=paint.muted, class_="role")
        span = {"data_start": positions.start, "data_stop": positions.stop, "data_centre": rect.centre[0]}
        return _group("token", title, content, **span)

    def _about_anchor(self, token: Token) -> str:
        if not token.positions:
            return "No such token\nThis example has no token of that role."
        prompt, at = self.view.prompt, token.positions.start
        lines = [f"{visible(prompt.tokens[at])}: {self.view.group.role_names[prompt.roles[at]].phrase}"]
        if prompt.tokens[at] != prompt.corrupted[at]:
            lines.append(f"The corrupted prompt has {visible(prompt.corrupted[at])} here.")
        if token.role is not None and (alike := int((prompt.roles == token.role).sum())) > 1:
            lines.append(f"It stands for all {alike} tokens of this role: edges drawn here work at each.")
        return "\n".join(lines)


@dataclass(frozen=True)
class Picture:
    layout: Layout
    markup: str  # for the inside of an `svg` element
    tells_story: bool  # or else it had no room for the sentences


def pictures(layouts: Sequence[Layout], paint: Paint) -> list[Picture]:
    """Of one diagram, or of two in which what both have is muted."""
    others = [layout.view for layout in reversed(layouts)] if len(layouts) > 1 else [None]
    painters = (_Painter(layout, paint, other) for layout, other in zip(layouts, others, strict=True))
    return [Picture(one.layout, "".join(one.parts()), bool(one.arrows.story)) for one in painters]
