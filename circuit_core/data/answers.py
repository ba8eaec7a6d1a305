"""From an example's answers, as text or ids, to the tokens that the metric reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from circuit_core.data.columns import how_to_ignore
from circuit_core.data.examples import Answers, Example
from circuit_core.data.spacing import Ending, ending_of
from circuit_core.data.vocabulary import Vocabulary
from circuit_core.schema.errors import DataError

_CLASS = re.compile(r"\s*(-?\d+(\.0)?|true|false)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Targets:
    """The ids of the right and wrong answers. `lone_space` is set where a space token must end the prompts."""

    answers: tuple[int, ...] = ()
    wrong: tuple[int, ...] = ()
    lone_space: bool = False
    fault: str | None = None


def means_next_word(example: Example) -> bool:
    """Whether the space between the prompt and its answers is ours to place."""
    return not (example.literal or example.prompt_ids) and all(isinstance(answer, str) for answer in example.answers)


def find_targets(examples: Sequence[Example], vocabulary: Vocabulary) -> list[Targets]:
    """Each example's targets. Token ids of another tokenizer refuse the whole dataset."""
    _check_ids(examples, vocabulary)
    known: dict[tuple[Answers, Answers, bool, Ending], Targets] = {}
    found = []
    for example in examples:
        if example.fault:
            found.append(Targets(fault=example.fault))
            continue
        key = (example.answers, example.wrong, example.literal, ending_of(example.clean))
        found.append(known.get(key) or known.setdefault(key, _targets(vocabulary, *key)))
    return found


def _targets(vocabulary: Vocabulary, answers: Answers, wrong: Answers, literal: bool, ending: Ending) -> Targets:
    if not answers or "" in answers:
        return Targets(fault="the answer is empty")
    if not wrong or "" in wrong:
        return Targets(fault="the wrong answer is empty")
    given: list[str | int] = [*answers, *wrong]
    tokens = [
        vocabulary.continuation(answer if literal else ending.spell(answer)) if isinstance(answer, str) else (answer,)
        for answer in given
    ]
    lone_space = all(len(ids) > 1 and ids[:1] == vocabulary.space for ids in tokens)
    for answer, ids in zip(given, tokens, strict=True):
        own = ids[1:] if lone_space else ids
        if len(own) != 1:
            pieces = " + ".join(repr(vocabulary.text(token)) for token in own[:8])
            return Targets(fault=f"the answer {str(answer)[:60]!r} is {len(own)} tokens ({pieces}); it must be one")
    right_ids = tuple(dict.fromkeys(ids[-1] for ids in tokens[: len(answers)]))
    wrong_ids = tuple(dict.fromkeys(ids[-1] for ids in tokens[len(answers) :]))
    if both := set(right_ids).intersection(wrong_ids):
        return Targets(fault=f"the answer {vocabulary.text(min(both))!r} is also listed as wrong")
    return Targets(right_ids, wrong_ids, lone_space)


def label_confirms(example: Example, vocabulary: Vocabulary) -> bool:
    """Whether the example's label is the text of an answer that it gives as a token id."""
    ids = (token for token in example.answers if not isinstance(token, str) and 0 <= token < vocabulary.size)
    return bool(example.label) and not {text.strip() for text in example.label}.isdisjoint(
        vocabulary.text(token).strip() for token in ids
    )


def _check_ids(examples: Sequence[Example], vocabulary: Vocabulary) -> None:
    # Labels that are all numbers or truth values, and match no id, are classes.
    with_texts = {
        example.origin and example.origin.file
        for example in examples
        if not all(map(_CLASS.fullmatch, example.label)) or label_confirms(example, vocabulary)
    }
    mismatches = [
        f"  {example.origin or f'example {number}'}: {cause}"
        for number, example in enumerate(examples, 1)
        if (cause := _id_mismatch(example, vocabulary, (example.origin and example.origin.file) in with_texts))
    ]
    if mismatches:
        advice = "Use the model that the file was made for, or give the answers as text in `answer` and `wrong`"
        if any(example.label for example in examples):
            advice += f". As for `label`: {how_to_ignore('label')}"
        raise DataError(
            f"The token ids do not belong to this model's tokenizer ({len(mismatches)} of {len(examples)} rows):\n"
            + "\n".join([*mismatches[:5], f"{advice}."])
        )


def _id_mismatch(example: Example, vocabulary: Vocabulary, label_is_text: bool) -> str | None:
    for group in (example.answers, example.wrong):
        if group and not isinstance(group[0], str):
            for token in (int(min(group)), int(max(group))):
                if not 0 <= token < vocabulary.size:
                    return f"id {token} is outside the vocabulary of {vocabulary.size:,} tokens"
    ids = [token for token in example.answers if not isinstance(token, str)]
    if ids and example.label and label_is_text and not label_confirms(example, vocabulary):
        return f"id {ids[0]} decodes to {vocabulary.text(ids[0])!r}, but the label is {example.label[0]!r}"
    return None
