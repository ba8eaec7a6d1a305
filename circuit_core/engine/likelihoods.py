"""How likely the full model finds given tokens."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import batches
from circuit_core.engine.runtime.metric import log_probabilities, to_numpy
from circuit_core.schema.pair import Pair


@torch.no_grad()
def last_token_likelihoods(model: Model, texts: Sequence[tuple[int, ...]]) -> np.ndarray:
    """[text]: the log-probability of its last token after the others. Texts that differ only there share a pass."""
    places: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        places[text[:-1]].append(place)
    pairs = [Pair(prompt, prompt, tuple(texts[place][-1] for place in own), ()) for prompt, own in places.items()]
    found = np.zeros(len(texts), dtype=np.float32)
    for examples, batch in batches(model, pairs, on_cpu=32):
        for example, row in zip(examples, log_probabilities(model, batch.clean_resid), strict=True):
            found[places[pairs[example].clean]] = to_numpy(row[list(pairs[example].answers)])
    return found
