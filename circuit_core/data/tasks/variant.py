"""What a task variant is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Generic, NamedTuple, TypeVar

from circuit_core.data.vocabulary import Vocabulary
from circuit_core.schema.errors import DataError
from circuit_core.schema.pair import Metric

T = TypeVar("T")


class Inexpressible(DataError):
    """A tokenizer cannot express a task."""


@dataclass(frozen=True)
class Pool(Generic[T]):
    """Words or templates to draw from. No ordinary split ever holds a `reserved` one."""

    ordinary: Sequence[T]
    reserved: Sequence[T]


def word_list(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def word_pool(ordinary: str, reserved: str) -> Pool[str]:
    return Pool(word_list(ordinary), word_list(reserved))


@dataclass(frozen=True)
class Lexicon:
    """What one tokenizer and one side of the pools leave a variant to work with."""

    vocabulary: Vocabulary
    held_out: bool = False

    def side(self, pool: Pool[T]) -> Sequence[T]:
        return pool.reserved if self.held_out else pool.ordinary

    def single_tokens(self, words: Sequence[str], need: int, what: str) -> tuple[str, ...]:
        """The words that are one token after a space. There must be `need` of them."""
        usable = self.vocabulary.single_words(words)
        if len(usable) < need:
            split = next(word for word in words if word not in usable)
            raise Inexpressible(
                f"it needs {need} {what} that are one token each, and finds {len(usable)} ({self.pieces(' ' + split)})"
            )
        return usable

    def pieces(self, text: str) -> str:
        tokens = (repr(self.vocabulary.text(token)) for token in self.vocabulary.continuation(text))
        return f"{text!r} is {' + '.join(tokens)}"


class Draft(NamedTuple):
    """One example before its prompts are written out.

    `words` fill the template's slots. `changes` overrides some of them for the corrupted prompt, and `second_changes`
    for the second corruption. `shown` is recorded in place of a template that is not meant for reading.
    """

    template: str
    words: Mapping[str, str]
    changes: Mapping[str, str]
    answers: tuple[str, ...]
    wrong: tuple[str, ...]
    second_changes: Mapping[str, str] | None = None
    shown: str | None = None
    fault: str | None = None


Draw = Callable[[Random, str], Draft]


@dataclass(frozen=True)
class Variant:
    """One distribution of examples.

    `prepare` filters the word lists for a tokenizer and returns the function that draws an example of a given stratum.
    Each split holds the `strata` equally often; they are recorded in the column `stratified_by`. `roles` names the
    part that each slot's tokens play.
    """

    id: str
    title: str
    corruption: str
    prepare: Callable[[Lexicon], Draw] = field(repr=False)
    roles: Mapping[str, str] = field(repr=False, hash=False)
    strata: tuple[str, ...] = ("none",)
    stratified_by: str = "name_order"
    metric: Metric = "logit-diff"
    literal: bool = False
    check: bool | None = False  # as an example's: the answers of built-in tasks need no confirming

    @property
    def task(self) -> str:
        return self.id.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]


@dataclass(frozen=True)
class Task:
    """A task. `variants`, `default` and the `axes` hold variant ids; `related` names its default transfer targets."""

    name: str
    title: str
    description: str
    variants: tuple[str, ...]
    default: str
    axes: dict[str, tuple[str, ...]] = field(hash=False)
    related: tuple[str, ...]
