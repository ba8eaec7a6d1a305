"""Finished runs of the tiny model, for tests of what is done with a run."""

from dataclasses import replace
from unittest.mock import patch

import pandas as pd
from small_studies import small_study

import circuit_core as cc
from circuit_core.data.tasks.catalog import generate
from circuit_core.studies.running.runner import run_study


def tiny_run(folder, name, **tables):
    """Its map is its first two features, since UMAP takes longer to import than the study takes to run."""
    circuits, refinement = {"size": 0.5, "sizes": [0.2, 0.5, 1]}, {"sizes": [0.2], "steps": 2, "controls": False}
    study = small_study(folder, name=name, circuits=circuits, refinement=refinement, **tables)
    with patch("circuit_core.analysis.projection.FEWEST_MAPPED", 10**9):
        return run_study(study)


def with_positive_gaps(model, folder, variants, count=60):
    """Files of generated pairs, with answers exchanged wherever the random model would have a negative gap."""
    paths = []
    for variant in variants:
        data = cc.Dataset(replace(e, wrong=e.wrong[:1]) for e in generate(variant, model.tokenizer, count))
        found = cc.evaluate(model, data, [])
        rows = [
            (e.clean, e.corrupted, *(e.answers + e.wrong)[:: 1 if gap > 0 else -1], e.split)
            for e, gap in zip(data, found.clean - found.corrupted, strict=True)
        ]
        paths.append(str(folder / f"{variant.split('/')[1]}.csv"))
        pd.DataFrame(rows, columns=["clean", "corrupted", "answer", "wrong", "split"]).to_csv(paths[-1], index=False)
    return {"sources": paths}


def clearest_row(run):
    """The held-out example with the widest gap. A random model has none on about half of them."""
    gaps = (run.examples.m_clean - run.examples.m_corrupted).to_numpy()
    return int(run.held_out[gaps[run.held_out].argmax()])


def stored_faithfulness(run, row, method=None, size=0.5):
    """[circuit]: on one held-out example, from the metrics that the run stored."""
    example, at = run.examples.iloc[row], run.methods[method or run.main_method].sizes.index(size)
    patched = run.patched(method)[:, at, run.held_out.tolist().index(row)]
    return (patched - example.m_corrupted) / (example.m_clean - example.m_corrupted)
