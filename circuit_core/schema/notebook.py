"""How a notebook shows our objects."""

from importlib import import_module


class ShownInNotebook:
    """Gives a class the picture or table that reports/notebook.py draws for it."""

    def _repr_html_(self) -> str | None:
        # By name, because drawing sits above every class that it draws. Only a notebook ever makes this call.
        return import_module("circuit_core.reports.notebook").html_of(self)
