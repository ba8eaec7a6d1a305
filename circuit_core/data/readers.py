"""Read users' examples from a file, a folder of split files, or a data frame."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import TYPE_CHECKING

from circuit_core.data import cells
from circuit_core.data.columns import holds_ids, how_to_ignore, match_columns
from circuit_core.data.examples import Answers, Dataset, Example, Origin, whole_characters
from circuit_core.data.files.frames import frame_table
from circuit_core.data.files.table import Altered, Uncomputed
from circuit_core.data.parts import SPLIT_NAMES, Part, dataset_parts, first_table
from circuit_core.data.prompts import refuse_half_characters
from circuit_core.schema.errors import DataError
from circuit_core.schema.pair import Metric

if TYPE_CHECKING:
    import pandas as pd

_METRICS: dict[str, Metric] = {"logit-diff": "logit-diff", "prob-diff": "prob-diff"}
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f]")
_STRAIGHT_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_PROMPTS = "clean", "corrupted", "second_corrupted"


def read_dataset(
    source: "str | Path | pd.DataFrame", *, columns: Mapping[str, str] | None = None, name: str | None = None
) -> Dataset:
    """Read examples. `columns` maps our column names to the source's, or to "" for none. It needs no model.

    Files of a folder, sheets or lists that are named train, val and test are one dataset with those splits. `name` is
    the task and variant of rows that give none; it defaults to the file's. A row that cannot be used is kept, with its
    `fault`, so that `encode` can list every bad row in one message.
    """
    mapping = {ours: theirs or "" for ours, theirs in (columns or {}).items()}
    if not isinstance(source, str | Path):
        return Dataset(_examples(Part(frame_table(source), "DataFrame", None), name or "data", mapping))
    path = Path(source).expanduser()
    name = name or (path.resolve().name if path.is_dir() else path.stem)
    return Dataset(example for part in dataset_parts(path, mapping) for example in _examples(part, name, mapping))


def read_table(path: str | Path) -> "pd.DataFrame":
    """A file's cells as text, under the file's own column names, indexed by row number."""
    import pandas as pd

    table = first_table(Path(path).expanduser())
    texts = [list(map(whole_characters, row)) for _, row in table.rows]
    header = list(map(whole_characters, table.header))
    return pd.DataFrame(texts, index=[number for number, _ in table.rows], columns=header, dtype=str)


def _examples(part: Part, name: str, mapping: Mapping[str, str]) -> Iterator[Example]:
    table = part.table
    found = match_columns(part.name, table.header, mapping)
    with_ids = {ours for ours in (*_PROMPTS, "answer", "wrong") if holds_ids(found.get(ours, ""))}
    # A label only checks the token ids, so it is also kept for colouring.
    others = [column for column in table.header if column not in found.values() or column == found.get("label")]
    for number, texts in table.rows:
        row, origin = dict(zip(table.header, texts, strict=True)), Origin(part.name, number)
        cell = {ours: row[theirs] for ours, theirs in found.items()}
        _check_computed(cell, origin)
        try:
            example = _example(cell, with_ids, part, name)
        except cells.BadCell as error:
            example = Example(str(cell["clean"]), str(cell["corrupted"]), (), (), name, name, fault=str(error))
        kept = {whole_characters(column): whole_characters(row[column].strip()) for column in others}
        fault = table.faults.get(number, example.fault)
        yield refuse_half_characters(replace(example, columns=kept, fault=fault, origin=origin))


def _check_computed(cell: Mapping[str, str], origin: Origin) -> None:
    for ours, text in cell.items():
        if isinstance(text, Uncomputed):
            raise DataError(
                f"{origin}: {ours} is a formula whose value was never saved ({text[:60]}). Open the workbook in a "
                "spreadsheet program and save it, or write values in place of formulas."
            )


def _example(cell: Mapping[str, str], with_ids: set[str], part: Part, name: str) -> Example:
    for ours, text in cell.items():
        if isinstance(text, Altered) and ours not in (*with_ids, "literal", "label"):
            raise cells.BadCell(f"its {ours} cell {text.cause}")
    literal = cells.choice(cell, "literal", _FLAGS, part.table.literal)
    split = cells.choice(cell, "split", SPLIT_NAMES, part.split)
    if part.split not in (None, split):
        raise cells.BadCell(
            f"its split is {split}, but it stands among the {part.split} rows ({how_to_ignore('split')})"
        )
    given = [ours for ours in _PROMPTS if ours != "second_corrupted" or cell.get(ours, "").strip()]
    prompts = [cells.token_ids(cell[ours]) if ours in with_ids else cells.prompt(cell[ours], literal) for ours in given]
    prompt_ids = tuple(prompt for prompt in prompts if not isinstance(prompt, str))
    if 0 < len(prompt_ids) < len(prompts):
        raise cells.BadCell("one prompt is given as token ids and another is not")
    texts = [prompt if isinstance(prompt, str) else str(list(prompt)) for prompt in prompts]
    clean, corrupted, *second = texts if literal else _tidy_prompts(texts)

    def answers(ours: str) -> Answers:
        if ours in with_ids or (prompt_ids and cells.holds_numbers(cell[ours])):
            return cells.token_ids(_tidy(cell[ours]))
        return cells.answer_texts(cell[ours] if literal else _tidy(cell[ours]))

    task, variant = (whole_characters(cell.get(ours, "").strip()) for ours in ("task", "variant"))
    return Example(
        clean,
        corrupted,
        answers("answer"),
        answers("wrong"),
        task=task or name,
        variant=variant or task or name,
        split=split,
        metric=cells.choice(cell, "metric", _METRICS, _METRICS["logit-diff"]),
        second_corrupted=second[0] if second else None,
        literal=literal,
        label=cells.answer_texts(_tidy(cell.get("label", ""))) if "answer" in with_ids else (),
        prompt_ids=prompt_ids,
        # Rows that are literal only by their format's habit are checked like any others.
        check=True if literal and not cell.get("literal", "").strip() else None,
    )


def _tidy(text: str) -> str:
    """Undo what cannot be seen in a spreadsheet, yet changes the tokens."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\u200b", "").replace("\ufeff", ""))


def _tidy_prompts(typed: list[str]) -> list[str]:
    texts = list(map(_tidy, typed))
    # A space before both prompts is meant. Before one alone it would pass for the corruption.
    if texts[0].startswith(" ") != texts[1].startswith(" "):
        texts = [text.lstrip(" ") for text in texts]
    if hidden := _CONTROL.search("".join(texts)):
        raise cells.BadCell(f"a prompt holds the control character {hidden[0]!r}. Remove it, or set literal to true")
    straight = [text.translate(_STRAIGHT_MARKS) for text in texts[:2]]
    if straight != texts[:2] and straight[0] != straight[1] and _shared_ends(straight) > _shared_ends(texts[:2]):
        raise cells.BadCell(
            "one prompt has a curly quote or a long dash where the other has a plain one, which would be part of the "
            "corruption. Make them alike, or set literal to true"
        )
    return texts


def _shared_ends(texts: list[str]) -> int:
    """How many characters the texts share at their start and at their end."""
    return sum(sum(takewhile(bool, map(eq, texts[0][::step], texts[1][::step]))) for step in (1, -1))
