"""The formats that can be read, by file name."""

from collections.abc import Callable
from pathlib import Path

from circuit_core.data.files.frames import read_parquet
from circuit_core.data.files.json_records import read_json
from circuit_core.data.files.table import Table, check_size
from circuit_core.data.files.text import read_delimited
from circuit_core.data.files.workbook import read_workbook
from circuit_core.schema.errors import DataError

FORMATS: dict[str, Callable[[Path], list[Table]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
}


def load_tables(path: Path) -> list[Table]:
    """Every sheet or list of the file that has rows; at least one."""
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.suffix.lower() not in FORMATS:
        raise DataError(f"{path.name} is not in a format that can be read. Save it as one of {', '.join(FORMATS)}.")
    check_size(path.name, path.stat().st_size)
    try:
        tables = [table for table in FORMATS[path.suffix.lower()](path) if table.rows]
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    if not tables:
        raise DataError(f"{path.name} has no rows of examples.")
    return tables
