"""A stored diagram by its label, for notebooks and scripts."""

from dataclasses import replace

from circuit_core.figures.diagram.sheet import DiagramFigure
from circuit_core.queries.diagram.stored import stored_view
from circuit_core.queries.diagram.view import DiagramView
from circuit_core.schema.errors import UserError
from circuit_core.store.diagrams import sizes_by_edges
from circuit_core.store.run import Run


def _within(view: DiagramView, edges: int) -> DiagramView:
    sizes = sizes_by_edges(view.group.diagram.result)
    if not (fitting := [at for count, at in sizes.items() if count <= edges]):
        raise UserError(f"{view.name} was measured with {', '.join(map(str, sizes))} edges, and no fewer.")
    return replace(view, at=fitting[-1])


def diagram(
    run: Run,
    label: str | None = None,
    *,
    versus: str | None = None,
    edges: int | None = None,
    example: int | None = None,
    width: int = DiagramFigure.width,
    dark: bool = False,
) -> DiagramFigure:
    """The diagram of a mechanism ("M1"), a cluster ("C3") or a dataset, by default the first, with your changes to it.

    A notebook shows the result, and `.save("m1.svg")` writes it.

    Args:
        versus: the label of a second diagram to compare it with.
        edges: draws the largest measured size with at most this many edges, in place of the opening one.
        example: the row of `run.examples` to put under it, in place of the clearest.
        width: in pixels. Text never shrinks to fit, so a crowded diagram may come out wider.
    """
    views = [stored_view(run, label, row=example), *([stored_view(run, versus)] if versus else [])]
    if edges is not None:
        views = [_within(view, edges) for view in views]
    return DiagramFigure(tuple(views), width, dark)
