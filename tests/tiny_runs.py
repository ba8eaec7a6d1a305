"""Finished runs of the tiny model, for tests of what is done with a run."""

from unittest.mock import patch

from small_studies import small_study

from circuit_core.studies.running.runner import run_study


def tiny_run(folder, name, **tables):
    """Its map is its first two features, since UMAP takes longer to import than the study takes to run."""
    circuits, refinement = {"size": 0.5, "sizes": [0.2, 0.5, 1]}, {"sizes": [0.2], "steps": 2, "controls": False}
    study = small_study(folder, name=name, circuits=circuits, refinement=refinement, **tables)
    with patch("circuit_core.analysis.projection.FEWEST_MAPPED", 10**9):
        return run_study(study)


def clearest_row(run):
    """The held-out example with the widest gap. A random model has none on about half of them."""
    gaps = (run.examples.m_clean - run.examples.m_corrupted).to_numpy()
    return int(run.held_out[gaps[run.held_out].argmax()])
