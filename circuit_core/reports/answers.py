"""The tokens that a study scores, decoded, so that a wrong one is seen at a glance."""

from collections.abc import Sequence

import pandas as pd

_EXAMPLES_SHOWN, _TOKENS_SHOWN, _PROMPT_SHOWN = 8, 3, 44


def answer_lines(examples: pd.DataFrame) -> list[str]:
    """A title, then one example of each variant and of each spacing of its answers. Tasks take turns."""
    spaced = examples["answers"].map(lambda tokens: tokens[0].startswith(" "))
    firsts = examples.assign(spaced=spaced).drop_duplicates(["task", "variant", "spaced"])
    turn = firsts.groupby(["task", "spaced"]).cumcount()
    shown = firsts.loc[turn.sort_values(kind="stable").index[:_EXAMPLES_SHOWN]].sort_index()
    lines = [
        f"  {_ending(prompt)} -> {_listed(answers)} against {_listed(wrong)}"
        for prompt, answers, wrong in zip(shown["clean"], shown["answers"], shown["wrong"], strict=True)
    ]
    return ["Tokens that are scored, for example:", *lines]


def _ending(prompt: str) -> str:
    return repr(prompt if len(prompt) <= _PROMPT_SHOWN else f"...{prompt[-_PROMPT_SHOWN:]}")


def _listed(tokens: Sequence[str]) -> str:
    listed = ", ".join(repr(str(token)) for token in tokens[:_TOKENS_SHOWN])
    return listed if len(tokens) <= _TOKENS_SHOWN else f"{listed} and {len(tokens) - _TOKENS_SHOWN:,} more"
