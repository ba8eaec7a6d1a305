"""Excel workbooks, read as they are shown."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

from circuit_core.data.files.table import (
    Altered,
    Row,
    Table,
    Uncomputed,
    cell_text,
    check_size,
    split_at_header,
    tidy_table,
)
from circuit_core.schema.errors import DataError

_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>]")
_KEEP_AS_TEXT = "Format the column as text, and type it again"


def read_workbook(path: Path) -> list[Table]:
    from openpyxl import load_workbook

    def book(values: bool) -> Any:
        return load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=values)

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, sum(member.file_size for member in archive.infolist()))
            tables = []
            for sheet in book(values=True).worksheets:
                # openpyxl's streaming reader, which alone is fast, does not say what is merged.
                xml = archive.read(sheet._worksheet_path)
                formulas = book(values=False)[sheet.title] if _FORMULA.search(xml) else None
                header, below = split_at_header(_rows(sheet, formulas))
                merged = [each.decode() for each in _MERGED.findall(xml)]
                table = tidy_table(f"{path.name} ({sheet.title})", header, _unmerged(below, merged, len(header)))
                tables.append(replace(table, part=sheet.title, hidden=sheet.sheet_state != "visible"))
            return tables
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise DataError(f"{path.name} is damaged, has a password, or is not an Excel workbook.") from error


def _rows(sheet: Any, formulas: Any) -> Iterator[Row]:
    for each in filter(None, (sheet, formulas)):
        each.reset_dimensions()  # some writers record a wrong size, which would cut rows off
    typed = formulas.iter_rows() if formulas else repeat(repeat(None))
    for number, (cells, sources) in enumerate(zip(sheet.iter_rows(), typed, strict=False), 1):
        yield number, list(map(_text, cells, sources))


def _unmerged(rows: Iterable[Row], ranges: Iterable[str], width: int) -> Iterator[Row]:
    """Rows in which every cell of a merged range has the range's value. A blank row stays blank."""
    from openpyxl.utils import range_boundaries

    starting = defaultdict(list)
    for left, top, right, bottom in map(range_boundaries, ranges):
        starting[top].append((range(left - 1, min(right, width)), bottom))
    above: dict[int, tuple[str, int]] = {}  # by column: a value, and the last row that it covers
    for number, own in rows:
        cells = own + [""] * (width - len(own))
        for columns, bottom in starting.get(number, ()):
            above |= dict.fromkeys(columns, (cells[columns.start], bottom))
        if any(map(str.strip, own)):
            for column, (value, bottom) in above.items():
                if number <= bottom:
                    cells[column] = value
        yield number, cells


def _text(cell: Any, source: Any) -> str:
    """`source` is the same cell with its formula, in a sheet that has any."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        is_uncomputed = source is not None and source.data_type == "f" and cell.data_type != "str"
        return Uncomputed(source.value) if is_uncomputed else ""
    if cell.data_type == "e":
        return Altered(value, f"is Excel's error {value}. {_KEEP_AS_TEXT}")
    if isinstance(value, str):
        return re.sub("\r\n?", "\n", unescape(value))
    if isinstance(value, bool):
        return Altered(
            str(value).upper(), f"was changed by Excel into the truth value {str(value).upper()}. {_KEEP_AS_TEXT}"
        )
    if cell.is_date:
        shown = str(value).removesuffix(" 00:00:00")
        return Altered(shown, f"was changed by Excel into the date or time {shown}. {_KEEP_AS_TEXT}")
    text = cell_text(value)
    if text.isdigit() and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    if cell.number_format.lower() in ("general", "@"):
        return text
    return Altered(text, f"was changed by Excel into the number {text}, shown as {cell.number_format}. {_KEEP_AS_TEXT}")
