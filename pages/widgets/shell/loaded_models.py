"""Models in the server's memory. Each loads on first use, and every tab and run of that model shares it.

Importing this module loads nothing heavy.
"""

import gc
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from circuit_core.engine.models.files import find_model
from circuit_core.schema.config import ModelConfig
from circuit_core.store.run import Run
from pages.widgets.shell import text

if TYPE_CHECKING:
    from circuit_core.engine.models.model import Model
    from circuit_core.studies.live import LiveRun

MOST_MODELS = 2
in_use = threading.RLock()  # held while a model loads or works: a rerun can start before the last one has ended
_models: "dict[tuple[str, str, str], Model]" = {}  # by name, revision and dtype; the oldest first
_runs: "dict[tuple[Path, str], LiveRun]" = {}


def run_key(run: Run) -> tuple[Path, str]:
    """A run that was computed again is another run."""
    return run.folder, f"{run.manifest.fingerprint} {run.manifest.created}"


def short_name(model: str) -> str:
    return Path(model).name


def is_loaded(run: Run) -> bool:
    """Whether `live_run` would answer without loading a model."""
    info = run.manifest.model
    return run_key(run) in _runs or (info.name, info.revision, run.config.model.dtype) in _models


def _settle_memory() -> None:
    """Frees what was let go, and hides the rest from the garbage collector.

    Streamlit collects after every rerun, and walking through torch's and transformers' objects would slow each one.
    """
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def _forget(key: tuple[str, str, str]) -> None:
    model = _models.pop(key)
    for user in [user for user, live in _runs.items() if live.model is model]:
        del _runs[user]
    del model
    _settle_memory()
    from circuit_core.engine.models.devices import release_memory

    release_memory()


def shared_model(settings: ModelConfig) -> "Model":
    with in_use:
        key = settings.name, find_model(settings.name, settings.revision).revision, settings.dtype
        if key not in _models:
            from circuit_core.compute.lazy_model import LazyModel

            if len(_models) == MOST_MODELS:
                _forget(next(iter(_models)))
            _models[key] = LazyModel(settings).model
            _settle_memory()
        return _models[key]


def release_idle_models() -> None:
    """Frees the models that no run uses live, so that a job has their memory."""
    with in_use:
        for key in [key for key in _models if all(live.model is not _models[key] for live in _runs.values())]:
            _forget(key)


def live_run(run: Run) -> "LiveRun":
    """The run with its model, after a visible wait if that has yet to load."""
    if live := _runs.get(run_key(run)):
        return live
    waiting = f"Loading {run.manifest.model.name}. It loads once, after a download if it is new to this machine."
    with st.spinner(text.literal(waiting), show_time=True), in_use:
        from circuit_core.studies.live import LiveRun, model_settings

        if run_key(run) not in _runs:
            _runs[run_key(run)] = LiveRun(run, shared_model(model_settings(run)))
        return _runs[run_key(run)]
