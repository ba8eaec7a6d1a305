"""The verdict on a tree of mechanisms, as one word and in sentences."""

from collections.abc import Callable, Sequence

from circuit_core.schema.mechanisms import Conclusion, Split

SideName = Callable[[list[int]], str]


def conclude(splits: list[Split]) -> Conclusion:
    """Distinct if held-out examples confirm a border between mechanisms; the same only if every split is settled."""
    if any(split.divides and split.outcome == "distinct" for split in splits):
        return "distinct"
    settled = splits and all(split.outcome in ("same", "corruption") for split in splits)
    return "same" if settled else "inconclusive"


def fewest_mechanisms(splits: list[Split]) -> int:
    """How many the confirmed borders prove. Across any other split, the two sides may hold the same ones."""
    counts: dict[frozenset[int], int] = {}
    count = 1
    for split in splits:
        sides = [counts.get(frozenset(side), 1) for side in (split.left, split.right)]
        count = sum(sides) if split.divides and split.outcome == "distinct" else max(sides)
        counts[frozenset(split.left + split.right)] = count
    return count


def cluster_labels(clusters: list[int]) -> str:
    return " + ".join(f"C{cluster + 1}" for cluster in clusters)


def verdict_words(splits: list[Split]) -> str:
    return " ".join(verdict_sentences(splits))


def verdict_sentences(splits: list[Split], titles: Sequence[str] = (), name: SideName = cluster_labels) -> list[str]:
    """The main one first. `titles` name the mechanisms, and `name` one side of a split."""
    if not splits:
        return ["No verdict: all examples are in one cluster, so no split was tested."]
    if all(split.separation is None for split in splits):
        return [f"No verdict. {_still_open(splits[-1], name)}"]
    borders = [split for split in splits if split.divides]
    fewest, most = fewest_mechanisms(splits), len(borders) + 1
    listed = f": {'; '.join(titles)}" if titles else ""
    if borders and fewest == most:
        main = f"{most} distinct mechanisms{listed}."
    elif fewest > 1:
        main = f"At least {fewest} distinct mechanisms, and perhaps {most}{listed}."
    elif borders:
        main = f"Inconclusive: validation examples suggest {most} mechanisms, and held-out ones do not confirm them."
    elif conclude(splits) == "same":
        main = f"One mechanism{listed}."
    else:
        main = "Inconclusive: no second mechanism was found, and none is ruled out."
    return [main, *_grounds(splits, name), *_reservations(splits, name)]


def _grounds(splits: list[Split], name: SideName) -> list[str]:
    if all(split.outcome == "same" and not split.divides for split in splits):
        return ["On held-out examples, the clusters' small circuits do about as well on each other's as on their own."]
    confirmed = [split for split in splits if split.divides and split.outcome == "distinct"]
    if not confirmed:
        return []
    closest = min(confirmed, key=lambda split: split.separation or 0)
    assert closest.separation is not None and closest.interval is not None
    lead, low, high = (round(100 * value) for value in (closest.separation, *closest.interval))
    which = "Even across the closest such split, between" if len(confirmed) > 1 else "Between"
    return [
        f"{which} {_sides(closest, name)}, held-out examples have {lead} points less error ({low} to {high}) under "
        "their own side's small circuits than under the other's."
    ]


def _reservations(splits: list[Split], name: SideName) -> list[str]:
    """Of each kind, the split nearest to the root."""
    by_corruption = [split for split in splits if split.outcome == "corruption"]
    sentences = [f"{_sides(split, name)} differ only in their corruption." for split in by_corruption[-1:]]
    refuted = [split for split in splits if split.divides and split.outcome == "same"]
    sentences += [f"On held-out examples, {_sides(split, name)} are the same." for split in refuted[-1:]]
    unchosen = [split for split in splits if split.outcome == "distinct" and not split.divides]
    sentences += [
        f"{_sides(split, name)} are distinct on held-out examples, though not on validation ones, "
        "so there may be more mechanisms."
        for split in unchosen[-1:]
    ]
    still_open = [split for split in splits if split.outcome == "inconclusive"]
    if open_borders := [split for split in still_open if split.divides]:
        sentences.append(_still_open(open_borders[-1], name))
    elif still_open and not unchosen and conclude(splits) == "distinct":
        count = "One split within them is" if len(still_open) == 1 else f"{len(still_open)} splits within them are"
        sentences.append(f"{count} inconclusive, so there may be more mechanisms.")
    elif still_open:
        sentences.append(_still_open(still_open[-1], name))
    return sentences


def _sides(split: Split, name: SideName) -> str:
    return f"{name(split.left)} and {name(split.right)}"


def _still_open(split: Split, name: SideName) -> str:
    more = f"; about {split.more_examples:,} more held-out examples would settle it" if split.more_examples else ""
    return f"The split between {_sides(split, name)} is open, because {split.reason}{more}."
