"""The mixture study: one circuit for each blend of two datasets, evaluated on both."""

import numpy as np

from circuit_core.analysis.measures import defined, interval
from circuit_core.schema.results import MixtureResults
from circuit_core.studies.by_dataset import ByDataset
from circuit_core.studies.context import Context, Outcome


def mixture_study(study: Context) -> Outcome:
    names, steps, rng = study.examples.datasets, study.config.mixture.steps, study.rng("mixtures")
    scores = study.discovery_scores()
    first, second = (rng.permutation(study.examples.rows("train", name)) for name in names)
    total, shares = min(len(first), len(second)), [step / steps for step in range(steps + 1)]
    study.examples.require("train", steps, names[len(second) < len(first)])
    blends = [np.append(first[: total - round(share * total)], second[: round(share * total)]) for share in shares]
    labels = [f"{100 * share:.3g}% {names[1]}" for share in shares]
    circuits = study.measure(study.circuits_of("A circuit for each mixture", labels, blends, scores))
    crossed = ByDataset.of(study, circuits)
    results = MixtureResults(
        **study.common_results(),
        datasets=names,
        shares=shares,
        faithfulness=[[[defined(value) for value in curve] for curve in blend] for blend in crossed.values],
        intervals=[[[interval(point) for point in curve] for curve in blend] for blend in crossed.resamples],
        jaccard=[circuits.found.overlaps(study.graph, size) for size in study.config.sizes],
        withheld=crossed.withheld.tolist(),
    )
    return Outcome(results, study.examples.table, {"mixtures": circuits}, scores.top())
