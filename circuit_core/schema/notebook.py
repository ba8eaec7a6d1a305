"""How a notebook shows our objects."""

from importlib import import_module
from typing import Any


class ShownInNotebook:
    """Gives a class the picture or table that reports/notebook.py draws for it.

    That module is imported by name, because drawing sits above every class that it draws.
    """

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_()["text/html"]

    def _repr_mimebundle_(self, **options: object) -> dict[str, Any]:
        return import_module("circuit_core.reports.notebook").forms_of(self)
