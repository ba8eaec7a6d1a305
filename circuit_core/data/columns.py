"""The columns that we read, and the names that they go by in other people's files."""

import re
from collections.abc import Mapping, Sequence

from circuit_core.schema.errors import DataError

# Our name, then the other names for it, best first.
NAMES: dict[str, tuple[str, ...]] = {
    "clean": ("clean", "clean_prompt"),
    "corrupted": ("corrupted", "corrupt", "corrupted_prompt", "corrupt_prompt"),
    "answer": ("answer", "answers", "correct_answer", "correct_idx"),
    "wrong": ("wrong", "wrong_answer", "wrong_answers", "incorrect_answer", "incorrect_idx"),
    "task": ("task",),
    "variant": ("variant", "prompt_type"),
    "split": ("split",),
    "metric": ("metric",),
    "literal": ("literal",),
    "second_corrupted": ("second_corrupted",),
    "label": ("label",),
}
REQUIRED = ("clean", "corrupted", "answer", "wrong")
KNOWN_NAMES = {name.replace("_", "") for names in NAMES.values() for name in names}


class MissingColumns(DataError):
    """A table lacks required columns. `columns` are the names that it has, `missing` the ones that we need."""

    def __init__(self, file: str, missing: Sequence[str], columns: Sequence[str]) -> None:
        self.missing = list(missing)
        self.columns = list(columns)
        super().__init__(
            f"{file} has no column for {', '.join(missing)}. Its columns are: {', '.join(columns[:40])[:600]}. "
            f'Rename them, or say which is which, as in columns = {{{missing[0]} = "..."}}.'
        )


def plain(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def holds_ids(name: str) -> bool:
    """Whether a column of answers holds token ids, as `correct_idx` does, rather than text."""
    return plain(name).endswith("idx") or bool(re.search(r"[\W_]ids?$", name.casefold()))


def check_mapping(mapping: Mapping[str, str]) -> None:
    if unknown := [name for name in mapping if name not in NAMES]:
        raise DataError(f"`columns` has the unknown key {unknown[0]!r}; the valid keys are {', '.join(NAMES)}.")
    if needed := [name for name in REQUIRED if mapping.get(name) == ""]:
        raise DataError(f"`columns` gives no column for {needed[0]}, which every example needs.")


def how_to_ignore(name: str) -> str:
    return f'if the column only shares this name, set columns = {{{name} = ""}}, or mark it as ordinary in the app'


def match_columns(file: str, header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Our name -> the file's, for each column that the file has. `mapping` overrides the usual names.

    Mapping one of our names to "" says that the file has no such column, whatever its columns are called.
    """
    check_mapping(mapping)
    found = {}
    for ours, usual in NAMES.items():
        if mapping.get(ours) == "":
            continue
        free = header if ours in mapping else [name for name in header if name not in mapping.values()]
        for wanted in [mapping[ours]] if ours in mapping else usual:
            matches = [name for name in free if plain(name) == plain(wanted)]
            if ours in mapping and wanted in matches:
                matches = [wanted]
            if len(matches) > 1:
                raise DataError(f"{file} has two columns for {ours}: {matches[0]!r} and {matches[1]!r}. Keep one.")
            if matches:
                found[ours] = matches[0]
                break
    if missing := [name for name in NAMES if name not in found and (name in REQUIRED or mapping.get(name))]:
        raise MissingColumns(file, missing, header)
    return found
