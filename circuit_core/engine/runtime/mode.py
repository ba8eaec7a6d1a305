"""Shielding the engine from the modes that a caller has put torch in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def plain_torch() -> Iterator[None]:
    """Leaves inference mode and autocast, and turns gradients on. Every way into the engine passes through it.

    Even a call that needs no gradients does, since a tensor made in inference mode can never take part in one.
    """
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def matmul_precision() -> tuple[str, str]:
    """How far the whole process lets float32 products round, on a GPU and on a processor."""
    return torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision  # type: ignore[attr-defined]
