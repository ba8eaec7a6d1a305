"""What a chart says about the example under the pointer."""

from functools import lru_cache

import numpy as np

from circuit_core.figures.style import escape, wrapped
from circuit_core.queries.examples import answer_lines
from circuit_core.queries.variants import variant_labels
from circuit_core.store.run import Run


@lru_cache(maxsize=4)
def hover_texts(run: Run) -> np.ndarray:
    """[example]: its variant, prompt and answer, as a Plotly hover label."""
    parts = zip(variant_labels(run), run.examples["clean"].tolist(), answer_lines(run), strict=True)
    labels = [f"<i>{escape(kind)}</i><br>{wrapped(text)} → <b>{escape(answer)}</b>" for kind, text, answer in parts]
    return np.array(labels, dtype=object)
