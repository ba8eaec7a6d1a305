"""Data frames, and the Parquet files that they are saved as."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from circuit_core.data import limits
from circuit_core.data.files.table import Table, Typed, cell_text, check_shape, check_size, tidy_table
from circuit_core.schema.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

_MOST_BATCHES = 5000


def frame_table(frame: "pd.DataFrame", file: str = "DataFrame") -> Table:
    """Its index is read as columns, unless it only numbers the rows or repeats a column."""
    check_shape(file, *frame.shape)
    index = frame.iloc[:, :0].reset_index(allow_duplicates=True)
    levels = [place for place, name in enumerate(frame.index.names) if name is None or name not in frame.columns]
    names = [*(frame.index.names[place] for place in levels), *frame.columns]
    parts = (part.astype(object).where(part.notna(), None).to_numpy() for part in (index.iloc[:, levels], frame))
    rows = (
        (number, [*map(cell_text, a), *map(cell_text, b)]) for number, (a, b) in enumerate(zip(*parts, strict=True), 1)
    )
    table = tidy_table(file, ["" if name is None else str(name) for name in names], rows)
    if not table.rows:
        raise DataError(f"{file} has no rows of examples.")
    return table


def frame_as_json(frame: "pd.DataFrame") -> bytes:
    """A file that reads as the same examples, row for row, whatever mix of types the frame's columns hold."""
    table = frame_table(frame)
    records: list[dict[str, object]] = [{} for _ in range(len(frame))]
    for number, cells in table.rows:
        values = (cell.value if isinstance(cell, Typed) else cell for cell in cells)
        records[number - 1] = dict(zip(table.header, values, strict=True))
    return json.dumps(records, default=str, skipkeys=True).encode()


def read_parquet(path: Path) -> list[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_shape(path.name, file.metadata.num_rows, len(file.schema_arrow))
            _check_unpacked_size(path.name, file)
            return [frame_table(file.read().to_pandas(), path.name)]
    except pa.ArrowException as error:
        raise DataError(f"{path.name} is damaged, or is not a Parquet file.") from error


def _check_unpacked_size(name: str, file: "pq.ParquetFile") -> None:
    """The file records its size with each repeated value counted once, so we also unpack it a little at a time."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    check_size(name, sum(group.total_byte_size for group in groups))
    check_size(name, 8 * sum(group.column(i).num_values for group in groups for i in range(group.num_columns)))
    largest_row = max((group.total_byte_size for group in groups), default=0) + 1
    rows_at_once = 1 + max(file.metadata.num_rows // _MOST_BATCHES, limits.MAX_FILE_BYTES // 10 // largest_row)
    size = 0
    for batch in file.iter_batches(rows_at_once, use_threads=False):
        size += sum(map(_unpacked_bytes, batch.columns))
        check_size(name, size)


def _unpacked_bytes(column: "pa.Array") -> int:
    import pyarrow as pa

    # A categorical column arrives still packed.
    return int((column.dictionary_decode() if pa.types.is_dictionary(column.type) else column).nbytes)
