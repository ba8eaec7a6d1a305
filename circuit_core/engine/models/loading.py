"""Loading a model, and refusing one that the engine would compute wrongly."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import torch
import transformers
from safetensors import SafetensorError

from circuit_core.engine.families import family_of
from circuit_core.engine.models.convert import convert
from circuit_core.engine.models.devices import batch_memory, choose_device, free_memory
from circuit_core.engine.models.files import ModelFiles, find_model
from circuit_core.engine.models.model import Model, centre
from circuit_core.engine.models.sizing import Shape
from circuit_core.engine.runtime.tokens import Tokens
from circuit_core.engine.runtime.trace import trace
from circuit_core.schema.config import Dtype
from circuit_core.schema.errors import ModelError

_LOGIT_TOLERANCE = {torch.float32: 0.005, torch.bfloat16: 0.15}  # relative; rounding stays well under these


def load_model(
    source: str | Path | Any,
    *,
    device: str | None = None,
    dtype: Dtype = "float32",
    revision: str | None = None,
    tokenizer: Any = None,
    memory_gb: float | None = None,
) -> Model:
    """Loads a hub name or a folder, or takes a Hugging Face model or `TransformerBridge` that is already loaded.

    `memory_gb` bounds one batch's activations; by default it follows what is free.
    """
    if dtype not in get_args(Dtype):
        raise ModelError(f"Unknown dtype {dtype!r}; choose {' or '.join(get_args(Dtype))}.")
    like = torch.empty(0, device=choose_device(device), dtype=getattr(torch, dtype))
    if isinstance(source, str | Path):
        files = find_model(source, revision)
        name, revision, tokenizer = files.name, files.revision, tokenizer or files.tokenizer()
        original = source = _read_weights(files, like.device, dtype)
    else:
        original = _plain_model(source)
        origin = getattr(source, "original_model", source).name_or_path
        name, revision = origin or type(original).__name__, _weights_digest(original)
        tokenizer = tokenizer or getattr(source, "tokenizer", None)
        if tokenizer is None and origin:
            tokenizer = find_model(origin).tokenizer()
    model = convert(original, family_of(name, original.config.to_dict()), tokenizer, name, revision, like, 0)
    _check_logits(model, source)
    del source, original
    return replace(model, memory=batch_memory(like.device, memory_gb))


def _read_weights(files: ModelFiles, device: torch.device, dtype: Dtype) -> Any:
    needed, free = Shape.from_config(files.config(), files.family).weight_bytes(dtype), free_memory(device)
    if needed > free:
        smaller = 'Set dtype = "bfloat16" to halve that, or use' if dtype == "float32" else "Use"
        raise ModelError(
            f"{files.name} is too large: in {dtype} it needs about {needed / 1e9:.1f} GB, and {device} has "
            f"{free / 1e9:.1f} GB free. {smaller} a smaller model or a larger machine."
        )
    files.fetch_weights()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            files.folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"The weights of {files.name} are damaged or do not fit its config: {error}") from error
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise ModelError(f"The files of {files.name} lack weights, such as {min(report['missing_keys'])}.")
    return model.to(device)


def _plain_model(source: Any) -> Any:
    """The Hugging Face model in `source`. A bridge wraps its modules, so their weights go into a fresh one."""
    wrapped = getattr(source, "original_model", source)
    if not isinstance(wrapped, transformers.PreTrainedModel) or wrapped.get_output_embeddings() is None:
        raise ModelError(
            f"Cannot use a {type(source).__name__}. Give a hub name, a folder, a model from AutoModelForCausalLM, "
            "or a TransformerBridge."
        )
    if wrapped is source:
        return source
    weights = {key.replace("._original_component", ""): value for key, value in wrapped.state_dict().items()}
    return type(wrapped).from_pretrained(None, config=wrapped.config, state_dict=weights, dtype=wrapped.dtype)


def _weights_digest(original: Any) -> str:
    digest = hashlib.sha256(original.config.to_json_string().encode())
    for value in original.state_dict().values():
        digest.update(value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:40]


@torch.no_grad()
def _check_logits(model: Model, source: Any) -> None:
    length = min(12, model.context)
    ids = torch.randint(min(len(model.token_embedding), 2000), (2, length), generator=torch.Generator().manual_seed(0))
    tokens = Tokens(model, [0, 0], [length, length])
    ours = centre(model.logits(trace(model, tokens, tokens.embed(ids.tolist())).resid))

    weight, was_training = next(source.parameters()), source.training
    output = source.eval()(ids.to(weight.device))
    source.train(was_training)
    theirs = centre(getattr(output, "logits", output)[:, -1].to(ours))
    error = float((ours - theirs).norm() / theirs.norm())
    coarsest = model.dtype if weight.dtype == torch.float32 else torch.bfloat16
    if not error <= _LOGIT_TOLERANCE[coarsest]:
        advice = "Load it in float32." if coarsest == torch.bfloat16 else "Remove any hooks, adapters or edits from it."
        raise ModelError(
            f"{model.info.name} is refused: the engine's logits differ from the model's own by {error:.1%}, so its "
            f"scores would be wrong. {advice}"
        )
