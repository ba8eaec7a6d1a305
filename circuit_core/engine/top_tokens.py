"""What the full model would say next."""

from collections.abc import Sequence

import numpy as np
import torch

from circuit_core.engine.models.model import Model
from circuit_core.engine.runtime.batch import batches
from circuit_core.engine.runtime.mode import plain_torch
from circuit_core.schema.pair import Pair


@plain_torch()
@torch.no_grad()
def top_tokens(model: Model, pairs: Sequence[Pair]) -> np.ndarray:
    """[example]: the likeliest token after each clean prompt."""
    tokens = np.zeros(len(pairs), dtype=np.int64)
    for examples, batch in batches(model, pairs, on_cpu=384):
        tokens[examples] = model.logits(batch.clean_resid).argmax(dim=-1).cpu().numpy()
    return tokens
