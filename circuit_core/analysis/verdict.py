"""The verdict on a tree of mechanisms, as one word and in sentences."""

from circuit_core.schema.mechanisms import Conclusion, Split


def conclude(splits: list[Split]) -> Conclusion:
    """Distinct if held-out examples confirm a border between mechanisms; the same only if every split is settled."""
    if any(split.divides and split.outcome == "distinct" for split in splits):
        return "distinct"
    settled = splits and all(split.outcome in ("same", "corruption") for split in splits)
    return "same" if settled else "inconclusive"


def verdict_words(splits: list[Split]) -> str:
    if not splits:
        return "No verdict: all examples are in one cluster, so no split was tested."
    borders = [split for split in splits if split.divides]
    confirmed = sum(split.outcome == "distinct" for split in borders)
    open_splits = [split for split in borders or splits if split.outcome == "inconclusive"]
    if confirmed and confirmed == len(borders):
        main = (
            f"{confirmed + 1} distinct mechanisms: on held-out examples, each one's small circuits fail on the others."
        )
    elif confirmed:
        main = f"At least {confirmed + 1} distinct mechanisms, and perhaps {len(borders) + 1}."
    elif borders:
        main = f"Inconclusive: {len(borders) + 1} mechanisms on validation examples, not confirmed on held-out ones."
    elif conclude(splits) == "same":
        main = (
            "One mechanism."
            if _by_corruption(splits)
            else "One mechanism: the clusters' small circuits work on each other's examples."
        )
    else:
        main = "Inconclusive: no second mechanism was found, and none is ruled out."
    sentences = [main]
    sentences += [f"{_sides(split)} differ only in their corruption." for split in _by_corruption(splits)[-1:]]
    sentences += [_still_open(split) for split in open_splits[-1:]]
    unchosen = [split for split in splits if split.outcome == "distinct" and not split.divides]
    sentences += [
        f"{_sides(split)} are distinct on held-out examples, but were not on validation ones."
        for split in unchosen[-1:]
    ]
    return " ".join(sentences)


def _by_corruption(splits: list[Split]) -> list[Split]:
    return [split for split in splits if split.outcome == "corruption"]


def _sides(split: Split) -> str:
    return " and ".join(" + ".join(f"C{cluster + 1}" for cluster in side) for side in (split.left, split.right))


def _still_open(split: Split) -> str:
    more = f"; about {split.more_examples:,} more held-out examples would settle it" if split.more_examples else ""
    return f"The split between {_sides(split)} is open, because {split.reason}{more}."
