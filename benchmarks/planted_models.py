"""Small models whose mechanisms are known, because they were built in.

A copy is a two-layer Llama trained on one skill: repeat the word that follows the marker. A planted model holds
several independently trained copies side by side, each with its own heads, its own part of the residual stream and
its own part of the vocabulary, so that all prompts look alike. Its null is one copy that serves two parts.
"""

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import circuit_core as cc

WORDS = 16  # in one part of the vocabulary; the first is its marker
LENGTH, WIDTH, HEADS = 9, 32, 4
_STEPS, _BATCH = 250, 48


def _llama(parts: int, copies: int) -> transformers.LlamaForCausalLM:
    config = transformers.LlamaConfig(
        vocab_size=parts * WORDS,
        hidden_size=copies * WIDTH,
        intermediate_size=copies * WIDTH,
        num_hidden_layers=2,
        num_attention_heads=copies * HEADS,
        max_position_embeddings=32,
        rms_norm_eps=1e-6 / copies,
        initializer_range=0.1,
    )
    return transformers.LlamaForCausalLM(config)


def _prompts(rng: np.random.Generator, count: int, parts: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Prompts, the same with the marker elsewhere, and the word that follows the marker in each."""
    each = np.arange(count)
    words = 1 + rng.random((count, WORDS - 1)).argsort(axis=1)[:, :LENGTH]
    here = rng.integers(LENGTH - 2, size=count)
    there = (here + rng.integers(2, LENGTH - 3, size=count)) % (LENGTH - 2)
    clean, corrupted = words.copy(), words.copy()
    clean[each, here] = corrupted[each, there] = 0
    offset = WORDS * (each % parts)
    return (
        clean + offset[:, None],
        corrupted + offset[:, None],
        words[each, here + 1] + offset,
        words[each, there + 1] + offset,
    )


def trained_copy(seed: int, parts: int = 1) -> transformers.LlamaForCausalLM:
    torch.manual_seed(seed)
    model, rng = _llama(parts, 1), np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2, fused=True)
    for _ in range(_STEPS * parts):
        prompts, _, answers, _ = map(torch.as_tensor, _prompts(rng, _BATCH, parts))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(prompts, logits_to_keep=1).logits[:, -1], answers).backward()
        optimiser.step()
    return model.eval()


def side_by_side(copies: list[transformers.LlamaForCausalLM]) -> transformers.LlamaForCausalLM:
    """On one copy's words it computes just what that copy does: the other parts of the stream stay zero."""
    model, weights = _llama(len(copies), len(copies)), [copy.state_dict() for copy in copies]
    joined = {}
    for name, first in weights[0].items():
        parts = [each[name] for each in weights]
        # The zeros lower the stream's root mean square, which a norm's weight makes up for.
        joined[name] = torch.cat(parts) / len(copies) ** 0.5 if first.ndim == 1 else torch.block_diag(*parts)
    model.load_state_dict(joined)
    return model.eval()


def loaded(model: transformers.LlamaForCausalLM) -> "cc.Model":
    words = Tokenizer(models.WordLevel({f"▁w{i}": i for i in range(model.config.vocab_size)}, unk_token="▁w0"))
    words.pre_tokenizer, words.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return cc.load_model(model, device="cpu", tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=words))


def examples(seed: int, count: int, parts: int) -> pd.DataFrame:
    """The column `part` is the truth: the part of the vocabulary that a prompt is from."""
    columns = dict(
        zip(
            ("clean", "corrupted", "answer", "wrong"),
            _prompts(np.random.default_rng([seed, 1]), count, parts),
            strict=True,
        )
    )
    table = {name: [" ".join(f"w{i}" for i in np.atleast_1d(row)) for row in rows] for name, rows in columns.items()}
    return pd.DataFrame(table).assign(part=np.arange(count) % parts)
