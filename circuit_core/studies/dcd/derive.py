"""New studies from a finished run."""

from circuit_core.schema.config import Algorithm, StudyConfig
from circuit_core.store.library import free_name
from circuit_core.store.run import Run
from circuit_core.studies.running.study_file import load_study


def reclustered(run: Run, algorithm: Algorithm, k: int) -> StudyConfig:
    """The run's study with another clustering, less its slow parts: refinement and the costlier baselines."""
    config = run.config
    jaccard_applies = config.clustering.distance != "jaccard" or algorithm == "agglomerative-svd"
    return load_study(
        config,
        name=free_name(f"{run.name.removeprefix('demo/')}-{algorithm}-k{k}"),
        title=f"{config.title or run.name} ({algorithm}, K = {k})",
        clustering={"variants": [algorithm], "k": k} | ({} if jaccard_applies else {"distance": "euclidean"}),
        baselines={"methods": [name for name in config.baselines.methods if name in ("eap-ig", "k-random")]},
        refinement={"sizes": []},
    )
