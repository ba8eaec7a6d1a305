"""JSON and JSON Lines."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from circuit_core.data.columns import KNOWN_NAMES, plain
from circuit_core.data.files.table import Table, cell_text, check_shape, tidy_table
from circuit_core.data.files.text import read_text
from circuit_core.schema.errors import DataError

_VALUE_START = re.compile(r"\S")


def read_json(path: Path) -> list[Table]:
    try:
        values = _parse(path.name, read_text(path))
        parts = _parts(path.name, values[0]) if len(values) == 1 else {"": values}
        return [_table(path.name, part, records) for part, records in parts.items()]
    except json.JSONDecodeError as error:
        raise DataError(f"{path.name}, line {error.lineno}: this is not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise DataError(f"{path.name} is nested too deeply to be a list of examples.") from error


def _parse(file: str, text: str) -> list[Any]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs) and any(fields[key] != value for key, value in pairs):
            ((twice, _),) = Counter(key for key, value in pairs if fields[key] != value).most_common(1)
            raise DataError(f"{file} gives the key {twice!r} twice in one object, with different values. Keep one.")
        return fields

    # A decimal keeps its spelling. NaN is how Python writes an empty cell.
    decoder = json.JSONDecoder(
        parse_float=str,
        parse_int=lambda digits: int(digits) if len(digits) < 19 else digits,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=once_each,
    )
    values: list[Any] = []
    end = 0
    while start := _VALUE_START.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
        check_shape(file, len(values))
    return values


def _parts(file: str, value: Any) -> dict[str, list[Any]]:
    """The lists of examples in one JSON value, by their keys."""
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}
    if lists := _lists_within(value):
        return lists
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas's "split"
        rows = (row if isinstance(row, list) else [row] for row in value["data"])
        return {"": [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]}
    if not value or not all(isinstance(inner, list | dict) for inner in value.values()):
        return {"": [value]}
    first = next(iter(value.values()))
    if isinstance(first, dict) and (all(map(str.isdigit, value)) or len(KNOWN_NAMES & set(map(plain, first))) > 1):
        is_table = all(isinstance(inner, list | dict) for inner in first.values())
        if is_table and not any(map(str.isdigit, value)):
            return {key: _from_columns(file, columns) for key, columns in value.items()}
        return {"": list(value.values())}
    return {"": _from_columns(file, value)}


def _lists_within(value: dict[str, Any]) -> dict[str, list[Any]]:
    """Each list of objects at any depth, by the keys that lead to it."""
    lists = {}
    for key, inner in value.items():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict):
            lists[key] = inner
        elif isinstance(inner, dict):
            lists |= {f"{key}/{path}": records for path, records in _lists_within(inner).items()}
    return lists


def _from_columns(file: str, table: Any) -> list[Any]:
    if not isinstance(table, dict) or not all(isinstance(cells, list | dict) for cells in table.values()):
        return [None]
    columns = {name: cells if isinstance(cells, dict) else dict(enumerate(cells)) for name, cells in table.items()}
    keys = dict.fromkeys(key for cells in columns.values() for key in cells)
    check_shape(file, len(keys), len(columns))
    return [{name: cells.get(key) for name, cells in columns.items()} for key in keys]


def _table(file: str, part: str, records: list[Any]) -> Table:
    if not all(isinstance(record, dict) for record in records):
        raise DataError(f'{file} must hold a list of objects, such as [{{"clean": "...", "corrupted": "..."}}].')
    header = list(dict.fromkeys(key for record in records for key in record))
    check_shape(file, len(records), len(header))
    rows = ((number, [_text(record.get(key)) for key in header]) for number, record in enumerate(records, 1))
    auto_circuit = part.endswith("prompts") and "wrong_answers" in header
    return replace(tidy_table(file, header, rows), literal=auto_circuit, part=part)


def _text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else cell_text(value)
