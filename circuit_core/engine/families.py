"""Where each family of Hugging Face models keeps its weights. A new family is one more entry in FAMILIES."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from circuit_core.schema.errors import ModelError


@dataclass(frozen=True)
class Family:
    """Attribute paths: `embed` to `rotary` from the base model, the rest from one block."""

    embed: str
    blocks: str
    final_norm: str
    attention_norm: str
    attention: str
    qkv: tuple[str, ...]  # three projections, or one that holds them all
    out: str
    mlp_norm: str
    up: str
    activation: str
    down: str
    gate: str | None = None
    q_norm: str | None = None
    k_norm: str | None = None
    positions: str | None = None
    rotary: str | None = None
    qkv_by_head: bool = False  # the fused projection runs q, k, v for one head, then for the next
    parallel: Callable[[Any], bool] = lambda config: False
    window: Callable[[Any, Any], int | None] = lambda config, attention: getattr(attention, "sliding_window", None)


LLAMA = Family(
    embed="embed_tokens",
    blocks="layers",
    final_norm="norm",
    rotary="rotary_emb",
    attention_norm="input_layernorm",
    attention="self_attn",
    qkv=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    out="self_attn.o_proj",
    mlp_norm="post_attention_layernorm",
    gate="mlp.gate_proj",
    up="mlp.up_proj",
    activation="mlp.act_fn",
    down="mlp.down_proj",
)

FAMILIES = {
    "gpt2": Family(
        embed="wte",
        positions="wpe",
        blocks="h",
        final_norm="ln_f",
        attention_norm="ln_1",
        attention="attn",
        qkv=("attn.c_attn",),
        out="attn.c_proj",
        mlp_norm="ln_2",
        up="mlp.c_fc",
        activation="mlp.act",
        down="mlp.c_proj",
    ),
    "gpt_neox": Family(
        embed="embed_in",
        blocks="layers",
        final_norm="final_layer_norm",
        rotary="rotary_emb",
        attention_norm="input_layernorm",
        attention="attention",
        qkv=("attention.query_key_value",),
        qkv_by_head=True,
        out="attention.dense",
        mlp_norm="post_attention_layernorm",
        up="mlp.dense_h_to_4h",
        activation="mlp.act",
        down="mlp.dense_4h_to_h",
        parallel=lambda config: config.use_parallel_residual,
    ),
    "llama": LLAMA,
    "mistral": replace(LLAMA, window=lambda config, attention: config.sliding_window),
    "qwen2": LLAMA,
    "qwen3": replace(LLAMA, q_norm="self_attn.q_norm", k_norm="self_attn.k_norm"),
}

_NOT_ADDITIVE = ("gemma2", "gemma3", "olmo2", "olmo3", "granite")


def family_of(name: str, config: dict[str, Any]) -> Family:
    """The family of a model with this config.json, or the reason why the engine refuses it."""
    model_type = str(config.get("model_type"))
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if model_type.startswith(_NOT_ADDITIVE):
        reason = f"{model_type} models normalise or scale a block's output, so their edges do not add up"
    elif model_type not in FAMILIES:
        own_code = " (it ships code of its own, which is never run)" if "auto_map" in config else ""
        reason = f"its architecture is {model_type!r}{own_code}"
    elif config.get("quantization_config"):
        reason = "its weights are quantised, and attribution needs their gradients"
    elif "longrope" in (rope.get("rope_type"), rope.get("type")):
        reason = "its rotary scaling (longrope) changes with the length of a batch"
    else:
        return FAMILIES[model_type]
    raise ModelError(f"{name} is not supported: {reason}. Use an unquantised model of: {', '.join(FAMILIES)}.")
