"""The cache's key for a call: its function's code, and every byte of its arguments."""

import dataclasses
import hashlib
import json
from types import FunctionType

import numpy as np
from pydantic import BaseModel

from circuit_core.compute.source_code import code_digest


def key_of(*parts: object) -> str:
    """Of plain values, arrays, dataclasses, settings and functions, nested in any way. Anything else is an error."""
    return hashlib.sha256(json.dumps(parts, default=_described, sort_keys=True).encode()).hexdigest()[:32]


def _described(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype != object:
        content = np.packbits(value) if value.dtype == bool else value
        return value.dtype.str, value.shape, hashlib.sha256(content.tobytes()).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return type(value).__name__, value.model_dump()
    if dataclasses.is_dataclass(value):
        return type(value).__name__, [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
    # Only a function at the top of its module: any other may hold values that its code does not show.
    if isinstance(value, FunctionType) and value.__qualname__.isidentifier():
        return value.__module__, value.__qualname__, code_digest(value.__module__)
    raise TypeError(f"A cache key cannot be made from a {type(value).__name__}.")
