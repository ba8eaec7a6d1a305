"""Which model a result belongs to."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Dtype = Literal["float32", "bfloat16"]


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    revision: str  # the hub's commit, or a digest of the weights
    family: str
    n_layers: int
    n_heads: int
    d_model: int
    parallel: bool
