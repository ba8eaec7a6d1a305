"""Turn a variant into a seeded stream of distinct examples, each with its split."""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import cycle
from random import Random
from string import Formatter

from circuit_core.data.examples import Example, Span, Split
from circuit_core.data.tasks.variant import Draft, Inexpressible, Lexicon, Variant

# Any first n examples of a stream are as near to 60/20/20 as n allows.
SPLIT_CYCLE: tuple[Split, ...] = ("train", "val", "train", "test", "train")

_DRAWS_FOR_A_NEW_PROMPT = 400
_DRAWS_FOR_A_NEW_PAIR = 4000


def home_split(prompt: str) -> Split:
    """The only split in which a built-in task may use this prompt, whatever the variant, the seed or the study."""
    return SPLIT_CYCLE[int.from_bytes(blake2b(prompt.encode(), digest_size=4).digest()) % len(SPLIT_CYCLE)]


def stream(
    variant: Variant,
    lexicon: Lexicon,
    seed: int,
    allowed: Callable[[str, Split], bool],
    twin_allowed: Callable[[str, str, Split], bool] | None = None,
) -> Iterator[Example]:
    """Examples whose clean and corrupted prompts are both `allowed` in their split. It ends when no new pair is left.

    A clean prompt is used again, with another corruption, only once a stratum has run out of new ones.
    `twin_allowed`, where given, judges the corrupted prompt instead, from the clean prompt, itself and the split.
    """
    try:
        draw = variant.prepare(lexicon)
    except Inexpressible as reason:
        raise Inexpressible(f"This tokenizer cannot express {variant.id}: {reason}. Choose another task.") from None
    random = Random(f"{variant.id} {seed}")
    prompts: set[str] = set()
    pairs: set[tuple[str, str]] = set()
    sizes: Counter[Split] = Counter()
    run_out: set[tuple[Split, str]] = set()
    splits: tuple[Split, ...] = ("test",) if lexicon.held_out else SPLIT_CYCLE
    for split in cycle(splits):
        stratum = variant.strata[sizes[split] % len(variant.strata)]
        for attempt in range(_DRAWS_FOR_A_NEW_PAIR):
            if attempt == _DRAWS_FOR_A_NEW_PROMPT:
                run_out.add((split, stratum))
            draft = draw(random, stratum)
            clean = draft.template.format_map(draft.words)
            if not allowed(clean, split) or (clean in prompts and (split, stratum) not in run_out):
                continue
            corrupted = draft.template.format_map({**draft.words, **draft.changes})
            fits = twin_allowed(clean, corrupted, split) if twin_allowed else allowed(corrupted, split)
            if fits and (clean, corrupted) not in pairs:
                break
        else:
            return
        prompts.add(clean)
        pairs.add((clean, corrupted))
        sizes[split] += 1
        second = draft.second_changes
        yield Example(
            clean,
            corrupted,
            draft.answers,
            draft.wrong,
            task=variant.task,
            variant=variant.name,
            split=split,
            metric=variant.metric,
            columns={
                "template": draft.shown or draft.template,
                "name_order": "none",
                "corruption": variant.corruption,
                variant.stratified_by: stratum,
            },
            roles=_spans(draft, variant),
            second_corrupted=draft.template.format_map({**draft.words, **second}) if second else None,
            literal=variant.literal,
            fault=draft.fault,
            check=variant.check,
        )


def _spans(draft: Draft, variant: Variant) -> tuple[Span, ...]:
    spans, end = [], 0
    for text, slot, _, _ in Formatter().parse(draft.template):
        start = end + len(text)
        end = start + (len(draft.words[slot]) if slot else 0)
        if slot and slot in variant.roles:
            spans.append(Span(variant.roles[slot], start, end))
    return tuple(spans)
