"""Refusing a model on which the engine would give wrong numbers, by comparing logits on a few random prompts."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from circuit_core.engine.models.model import Model, centre
from circuit_core.engine.runtime.tokens import Tokens
from circuit_core.engine.runtime.trace import trace
from circuit_core.schema.errors import ModelError

_PROMPTS, _LENGTH = 6, 12
_FLOAT32_TOLERANCE = 0.005
_BFLOAT16_TOLERANCE = 0.1  # GPT-2 is at 0.01 and SmolLM2 at 0.03; Pythia-70m, whose scores are noise, at 0.29
_ROUNDED_SOURCE_TOLERANCE = 0.15


@torch.no_grad()
def check_logits(model: Model, original: Any, source: Any = None) -> None:
    """`original` is our own Hugging Face model, which this uses up; `source` is the user's, if they gave one."""
    shape = _PROMPTS, min(_LENGTH, model.context)
    vocabulary = min(len(model.token_embedding), 2000)
    ids = torch.randint(vocabulary, shape, generator=torch.Generator().manual_seed(0))
    tokens = Tokens(model, [0] * shape[0], [shape[1]] * shape[0])
    ours = model.logits(trace(model, tokens, tokens.embed(ids.tolist())).resid).cpu()
    _compute_in_float32(original)
    exact, name = _last_logits(original, ids), model.info.name

    error = _error(_contrasts(ours), _contrasts(exact))
    if model.dtype == torch.bfloat16 and not error <= _BFLOAT16_TOLERANCE:
        raise ModelError(
            f"{name} is refused in bfloat16: rounding changes what tells one prompt's logits from another's by "
            f"{error:.0%}, so its scores would be noise. Load it in float32."
        )
    if model.dtype == torch.float32 and not error <= _FLOAT32_TOLERANCE:
        raise ModelError(
            f"{name} is refused: the engine's logits differ from the model's own by {error:.1%}, so its scores would "
            "be wrong. Its config asks for something that the engine does not compute, or torch is set to round "
            "float32 products."
        )
    if source is not None:
        _check_source(name, source, ids, exact, rounded=model.dtype != torch.float32)


def _check_source(name: str, source: Any, ids: Tensor, exact: Tensor, rounded: bool) -> None:
    theirs = _last_logits(source, ids)
    if rounded or next(source.parameters()).dtype != torch.float32:
        error, tolerance = _error(centre(theirs), centre(exact)), _ROUNDED_SOURCE_TOLERANCE
    else:
        error, tolerance = _error(_contrasts(theirs), _contrasts(exact)), _FLOAT32_TOLERANCE
    if not error <= tolerance:
        raise ModelError(
            f"{name} is refused: its logits differ by {error:.1%} from those of its weights alone, which are all that "
            "the engine reads. Remove any hooks or adapters from it. For a bridge in compatibility mode, give the "
            "model's name instead."
        )


class _AsFloat32(torch.nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def _compute_in_float32(original: Any) -> None:
    """Each weight is widened only while it is in use, since all of them at once may not fit."""
    for module in list(original.modules()):
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.dtype != torch.float32:
                parametrize.register_parametrization(module, name, _AsFloat32(), unsafe=True)


def _last_logits(model: Any, ids: Tensor) -> Tensor:
    modes = {module: module.training for module in model.modules()}
    try:
        output = model.eval()(ids.to(next(model.parameters()).device))
    finally:
        for module, training in modes.items():
            module.training = training
    return getattr(output, "logits", output)[:, -1].float().cpu()


def _contrasts(logits: Tensor) -> Tensor:
    """What differs from prompt to prompt. Scores are made of it, and in some models it is a thousandth of a logit."""
    return centre(logits - logits.mean(dim=0))


def _error(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm().clamp(min=1e-12))
