"""Delimited text, such as CSV, and the decoding of any text file."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from circuit_core.data import limits
from circuit_core.data.files.table import HEADER_WITHIN, Row, Table, find_header, split_at_header, tidy_table
from circuit_core.schema.errors import DataError


def read_text(path: Path) -> str:
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(
            f'{path.name}, line {line}: the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_delimited(path: Path) -> list[Table]:
    text = read_text(path)
    csv.field_size_limit(limits.MAX_FILE_BYTES)

    def rows(delimiter: str, **options: bool) -> Iterator[Row]:
        number = 0
        try:
            for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, **options), 1):  # type: ignore[arg-type]
                yield number, cells
        except csv.Error as error:
            raise DataError(
                f"{path.name}, row {number + 1}: a quotation mark is out of place. A cell that starts with one must "
                'end with one, and any inside it must be doubled ("").'
            ) from error

    tops = {delimiter: list(islice(rows(delimiter), HEADER_WITHIN)) for delimiter in "\t;,|"}
    delimiter = max(tops, key=lambda delimiter: find_header(tops[delimiter])[0])
    header = tops[delimiter][find_header(tops[delimiter])[1]][1] if tops[delimiter] else []
    # A prompt may begin with a space on purpose. Only where the header does so too is it the file's style.
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    header, below = split_at_header(rows(delimiter, skipinitialspace=padded, strict=True))
    return [tidy_table(path.name, header, below)]
