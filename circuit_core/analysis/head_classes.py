"""Kinds of heads: by what they were measured to do, and by Wang et al.'s (2023) classes for IOI in GPT-2 small."""

from typing import TYPE_CHECKING

import numpy as np

from circuit_core.graph.circuit import Circuit
from circuit_core.schema.manifest import ModelInfo
from circuit_core.schema.results import HeadClassReport

if TYPE_CHECKING:
    import pandas as pd

CITATION = (
    "Wang, Variengien, Conmy, Shlegeris and Steinhardt (2023), Interpretability in the Wild: a Circuit for Indirect "
    "Object Identification in GPT-2 small. ICLR 2023, arXiv:2211.00593."
)
HEAD_CLASSES: dict[str, tuple[str, ...]] = {
    "previous token": ("a2.h2", "a4.h11"),
    "duplicate token": ("a0.h1", "a0.h10", "a3.h0"),
    "induction": ("a5.h5", "a5.h8", "a5.h9", "a6.h9"),
    "S-inhibition": ("a7.h3", "a7.h9", "a8.h6", "a8.h10"),
    "name mover": ("a9.h6", "a9.h9", "a10.h0"),
    "backup name mover": ("a9.h0", "a9.h7", "a10.h1", "a10.h2", "a10.h6", "a10.h10", "a11.h2", "a11.h9"),
    "negative name mover": ("a10.h7", "a11.h10"),
}
GPT2_NAMES = ("gpt2", "gpt2-small", "openai-community/gpt2")
PAPER_IOI_VARIANTS = ("mixed", "letter", "3-person")

ATTENTION_BEHAVIOURS = ("previous token", "duplicate token", "induction")
RAISES, LOWERS = "raises the answer", "lowers the answer"
LEAST_ATTENTION = 0.3  # to count as a behaviour
LEAST_EFFECT = 0.25  # of the largest direct effect of any head


def plainest_behaviours(measured: np.ndarray) -> dict[str, str]:
    """By head: how it attends, or else its effect on the answer, where either is clear. Most heads have neither.

    `measured` is [behaviour, layer, head]: each of `ATTENTION_BEHAVIOURS`, then the direct effect.
    """
    attention, effect = measured[:-1], measured[-1]
    behaviours = {}
    for layer, head in np.argwhere(np.abs(effect) > LEAST_EFFECT * np.abs(effect).max()):
        behaviours[f"a{layer}.h{head}"] = LOWERS if effect[layer, head] < 0 else RAISES
    for layer, head in np.argwhere(attention.max(axis=0) >= LEAST_ATTENTION):
        behaviours[f"a{layer}.h{head}"] = ATTENTION_BEHAVIOURS[attention[:, layer, head].argmax()]
    return behaviours


def applies_to(model: ModelInfo) -> bool:
    """Whether this is GPT-2 small. Its shape is not enough: other weights have other heads."""
    return model.name.casefold() in GPT2_NAMES and (model.n_layers, model.n_heads, model.d_model) == (12, 12, 768)


def _hidden_in_ioi_examples(examples: "pd.DataFrame") -> list[set[str]]:
    hidden = []
    columns = (examples[name].tolist() for name in ("task", "variant", "clean_tokens", "corrupted_tokens", "wrong"))
    for task, variant, clean, corrupted, wrong in zip(*columns, strict=True):
        is_named_ioi = task.casefold() == "ioi"
        if is_named_ioi or variant in PAPER_IOI_VARIANTS:
            subject = _subject_positions(clean, wrong)
            if is_named_ioi or subject:  # a variant's name alone proves little: other tasks have a "mixed" too
                hidden.append(_hidden_classes(clean, corrupted, subject))
    return hidden


def is_mostly_ioi(examples: "pd.DataFrame") -> bool:
    return 2 * len(_hidden_in_ioi_examples(examples)) > len(examples)


def hidden_classes(examples: "pd.DataFrame") -> list[str]:
    """The classes that the corruption cannot reveal on most of the IOI examples."""
    hidden = _hidden_in_ioi_examples(examples)
    return [name for name in HEAD_CLASSES if 2 * sum(name in classes for classes in hidden) > len(hidden)]


def report(circuit: Circuit, examples: "pd.DataFrame") -> list[HeadClassReport]:
    """Which heads of each class a cluster's circuit holds; nothing unless most of its examples are IOI."""
    if not is_mostly_ioi(examples):
        return []
    nodes, hidden = set(circuit.node_names), hidden_classes(examples)
    return [
        HeadClassReport(
            name=name,
            held=[head for head in heads if head in nodes],
            missing=[head for head in heads if head not in nodes],
            hidden=name in hidden,
        )
        for name, heads in HEAD_CLASSES.items()
    ]


def _subject_positions(clean: list[str], wrong: list[str]) -> list[int]:
    """Where the subject is named: it is a wrong answer that the prompt repeats."""
    words = np.array([token.strip() for token in clean])
    mentions = (np.flatnonzero(words == name.strip()) for name in wrong)
    return sorted(position for places in mentions if len(places) > 1 for position in places.tolist())


def _hidden_classes(clean: list[str], corrupted: list[str], subject: list[int]) -> set[str]:
    """The classes that work before the first changed token, where the two runs are equal."""
    if not subject:
        return set()
    changed = np.argmax(np.asarray(clean) != np.asarray(corrupted))
    works_at = {"previous token": subject[0] + 1, "duplicate token": subject[-1], "induction": subject[-1]}
    return {name for name, position in works_at.items() if position < changed}
