"""Data-driven circuit discovery. Each public name loads its module on first use, so importing this is instant."""

import time
from importlib import import_module
from typing import Any

IMPORTED_AT = time.time()  # the cache shares nothing that was computed by a source file edited after this

_HOMES = {
    "Circuit": "graph.circuit",
    "DCD": "analysis.estimator",
    "Dataset": "data.examples",
    "Example": "data.examples",
    "UserError": "schema.errors",
    "attribute": "engine.api",
    "evaluate": "engine.api",
    "load_model": "engine.models.loading",
    "open_run": "store.library",
    "read_dataset": "data.readers",
    "run_study": "studies.running.runner",
    "top_edges": "graph.circuit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
