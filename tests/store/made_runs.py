"""Runs that take no time to make: the run of format 1, saved again in today's format."""

import uuid
from pathlib import Path

from circuit_core.store.library import save_run
from circuit_core.store.run import Run

FORMAT_1_RUN = Path(__file__).parents[1] / "studies" / "format-1"
_SOURCE = Run(FORMAT_1_RUN, "source")


def made_run(name, model=_SOURCE.manifest.model.revision, retrained=False, renumbered=False, **saving):
    """Each has settings of its own, as far as the store can tell, and the same clusters."""
    manifest, results = _SOURCE.manifest, _SOURCE.results
    changes = {
        "id": uuid.uuid4().hex,
        "fingerprint": uuid.uuid4().hex,
        "config": manifest.config.model_copy(update={"name": name}),
        "model": manifest.model.model_copy(update={"revision": model}),
    }
    if renumbered:
        results = results.model_copy(update={"clusters": results.clusters[::-1]})
    arrays = {"held_out": _SOURCE.held_out}
    examples = _SOURCE.examples.assign(m_clean=_SOURCE.examples.m_clean + 0.1) if retrained else _SOURCE.examples
    return save_run(manifest.model_copy(update=changes), results, examples, arrays, **saving)
