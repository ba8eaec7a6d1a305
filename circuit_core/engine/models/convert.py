"""From a Hugging Face model to the engine's form. The original is read and never changed."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from circuit_core.engine.families import Family
from circuit_core.engine.models.linear import Linear, tanh_gelu, uses_onednn
from circuit_core.engine.models.model import Block, Mlp, Model, Norm, centre
from circuit_core.graph.graph import Graph
from circuit_core.schema.model import ModelInfo

_MOST_PARAMETERS_TO_PACK = 400e6


@dataclass(frozen=True)
class _Reader:
    family: Family
    config: Any
    device: torch.device
    dtype: torch.dtype
    pack: bool

    def tensor(self, value: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        return value.detach().to(self.device, dtype or self.dtype)

    def parameters(self, module: Any, dtype: torch.dtype | None = None) -> tuple[Tensor, Tensor | None]:
        """A module's weight, as [out, in], and its bias."""
        weight, bias = self.tensor(module.weight, dtype), getattr(module, "bias", None)
        return weight.T if isinstance(module, Conv1D) else weight, None if bias is None else self.tensor(bias, dtype)

    def linear(self, weight: Tensor, bias: Tensor | None) -> Linear:
        weight = self.tensor(weight)
        return Linear(weight, None if bias is None else self.tensor(bias), self.pack and uses_onednn(weight))

    def norm(self, module: Any) -> Norm:
        centres = isinstance(module, torch.nn.LayerNorm)
        eps = module.eps if centres else module.variance_epsilon
        return Norm(*self.parameters(module, torch.float32), eps, centres)

    def qkv(self, block: Any, norm: Norm, n_heads: int) -> Linear:
        parts = [self.parameters(block.get_submodule(path), torch.float32) for path in self.family.qkv]
        weight = torch.cat([weight for weight, _ in parts])
        bias = torch.cat([weight.new_zeros(len(weight)) if bias is None else bias for weight, bias in parts])
        if self.family.qkv_by_head:
            weight, bias = (x.unflatten(0, (n_heads, 3, -1)).transpose(0, 1).flatten(0, 2) for x in (weight, bias))
        return self.linear(weight * norm.weight, bias if norm.bias is None else bias + weight @ norm.bias)

    def out(self, module: Any, centres: bool) -> Linear:
        weight, bias = self.parameters(module, torch.float32)
        by_head = weight.T.contiguous()
        if centres:
            by_head, bias = centre(by_head), None if bias is None else centre(bias)
        return self.linear(by_head.T, bias)

    def unembed(self, module: Any) -> Linear:
        weight, bias = self.parameters(module)
        if self.dtype == torch.bfloat16:
            # No result depends on what all logits share, and rounding a logit near 100 would move it by up to 0.25.
            weight = weight - weight.mean(dim=0)
        return Linear(weight, bias)

    def mlp(self, block: Any) -> Mlp:
        def linear(path: str) -> Linear:
            return self.linear(*self.parameters(block.get_submodule(path)))

        family = self.family
        activation = block.get_submodule(family.activation)
        activated = tanh_gelu if isinstance(activation, NewGELUActivation) else lambda layer, x: activation(layer(x))
        norm, gate = self.norm(block.get_submodule(family.mlp_norm)), linear(family.gate) if family.gate else None
        return Mlp(norm, gate, linear(family.up), activated, linear(family.down))

    def block(self, block: Any) -> Block:
        n_heads = self.config.num_attention_heads
        norm = self.norm(block.get_submodule(self.family.attention_norm))
        attention = block.get_submodule(self.family.attention)
        qkv, out = self.qkv(block, norm, n_heads), self.out(block.get_submodule(self.family.out), norm.centres)
        d_head = out.weight.shape[1] // n_heads
        n_groups = (len(qkv.weight) // d_head - n_heads) // 2
        heads = torch.arange(n_heads, device=self.device)
        keys = n_heads + heads // (n_heads // n_groups)
        return Block(
            eps=norm.eps,
            qkv=qkv,
            slots=torch.cat([heads, keys, keys + n_groups]),
            out=out,
            mlp=self.mlp(block),
            d_head=d_head,
            scale=attention.scaling,
            window=self.family.window(self.config, attention),
            q_norm=self.norm(block.get_submodule(self.family.q_norm)) if self.family.q_norm else None,
            k_norm=self.norm(block.get_submodule(self.family.k_norm)) if self.family.k_norm else None,
        )


def convert(original: Any, family: Family, tokenizer: Any, name: str, revision: str, like: Tensor) -> Model:
    """The engine's form of a model, on the device and in the dtype of `like`, with no memory yet set for batches."""
    config, base = original.config, original.base_model
    read = _Reader(family, config, like.device, like.dtype, original.num_parameters() < _MOST_PARAMETERS_TO_PACK)
    shape = {
        "n_layers": config.num_hidden_layers,
        "n_heads": config.num_attention_heads,
        "d_model": config.hidden_size,
        "parallel": family.parallel(config),
    }
    return Model(
        info=ModelInfo(name=name, revision=revision, family=config.model_type, **shape),
        graph=Graph(**shape),
        tokenizer=tokenizer,
        context=config.max_position_embeddings,
        memory=0,
        token_embedding=read.tensor(base.get_submodule(family.embed).weight),
        position_embedding=read.tensor(base.get_submodule(family.positions).weight) if family.positions else None,
        rotary=base.get_submodule(family.rotary) if family.rotary else None,
        blocks=tuple(read.block(block) for block in base.get_submodule(family.blocks)),
        final_norm=read.norm(base.get_submodule(family.final_norm)),
        unembed=read.unembed(original.get_output_embeddings()),
    )
