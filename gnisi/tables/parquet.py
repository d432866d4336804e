"""Parquet's columns. A few bytes can stand for gigabytes, so the file's metadata is checked first."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from gnisi.tables.table import MOST_CELLS
from lazygraph.files.text import MOST_BYTES
from lazygraph.support.errors import InputError

MOST_NESTED = 5_000_000  # Values inside lists, each of which becomes a Python object.


def read_columns(file: BinaryIO, metadata: Any, names: Sequence[str], source: str) -> Any:
    """An Arrow table of the named columns. Text that is stored once stays so, however often it recurs."""
    groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
    if sum(group.num_rows for group in groups) != metadata.num_rows:
        raise ValueError("it has another number of rows than it says")
    wanted, schema = set(names), metadata.schema
    values = nested = size = 0
    recurring = []
    for k, leaf in enumerate(map(schema.column, range(metadata.num_columns))):
        if leaf.path in wanted or any(leaf.path[:n] in wanted for n, c in enumerate(leaf.path) if c == "."):
            chunks = [group.column(k) for group in groups]
            count = sum(abs(chunk.num_values) for chunk in chunks)
            values, nested = values + count, nested + count * (leaf.path not in wanted)
            size += max(sum(abs(chunk.total_uncompressed_size) for chunk in chunks), count * leaf.length)
            encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
            if leaf.physical_type == "BYTE_ARRAY" and not any("DELTA" in name for name in encodings):
                recurring.append(leaf.path)
    for found, limit, what in (
        (values, MOST_CELLS, "values"),
        (nested, MOST_NESTED, "values inside lists"),
        (size, 2 * MOST_BYTES, "bytes once unpacked"),
    ):
        if found > limit:
            raise InputError(
                f"{source} has {found:,} {what}, and the limit is {limit:,}. "
                "Use fewer rows, or pick variables with --columns"
            )
    table = pq.ParquetFile(file, metadata=metadata, read_dictionary=recurring).read(names, use_threads=False)
    table.validate(full=True)
    if table.num_rows != metadata.num_rows:
        raise ValueError("it has another number of rows than it says")
    return table


def as_cells(column: Any) -> Any:
    """An Arrow column as an array, or as a categorical Series if its texts recur."""
    return column.to_pandas() if pa.types.is_dictionary(column.type) else column.to_numpy()
