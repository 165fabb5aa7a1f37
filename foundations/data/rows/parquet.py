"""Parquet files, read by pyarrow."""

import io
from pathlib import Path
from typing import Any

from foundations.data import content
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Number, Row, Sheet, cell_of
from foundations.errors import InputError


def read(raw: bytes, path: Path, hints: Hints) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(io.BytesIO(raw))
        _require_room(metadata, path)
        leaves = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
        # A text that many rows repeat is held once, so that its full size can be refused before it is spelt out.
        table = pyarrow.parquet.ParquetFile(io.BytesIO(raw), read_dictionary=leaves).read()
        row_labels = (table.schema.pandas_metadata or {}).get("index_columns", [])
        while any(pyarrow.types.is_struct(column.type) for column in table.columns):
            table = table.flatten()
        if sum(_spelt_size(chunk) for column in table.columns for chunk in column.chunks) > content.MAX_BYTES:
            raise content.too_long(path)
        # pandas writes its index last, where the target is expected.
        order = sorted(range(table.num_columns), key=lambda i: table.column_names[i] not in row_labels)
        names = tuple(table.column_names[i] for i in order)
        columns = [[cell for chunk in table.column(i).chunks for cell in _cells(chunk)] for i in order]
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is a damaged or truncated Parquet file ({error}); fetch or save it again") from None
    rows = [Row(number, list(cells)) for number, cells in enumerate(zip(*columns, strict=True), 1)]
    return Sheet(path, rows, ("Parquet format.",), names, place="row")


def _require_room(metadata: Any, path: Path) -> None:
    content.require_room(path, metadata.num_rows, max(metadata.num_columns - 1, 1))
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
    if size > content.MAX_BYTES:
        raise content.too_long(path)


def _spelt_size(chunk: Any) -> int:
    """The bytes that a column's texts take once every repeat is written out."""
    import pyarrow.compute

    if pyarrow.types.is_list(chunk.type) or pyarrow.types.is_large_list(chunk.type):
        return _spelt_size(chunk.flatten())
    if not pyarrow.types.is_dictionary(chunk.type) or pyarrow.types.is_primitive(chunk.type.value_type):
        return 0
    lengths = pyarrow.compute.binary_length(chunk.dictionary)
    return pyarrow.compute.sum(lengths.take(chunk.indices)).as_py() or 0


def _cells(chunk: Any) -> list[str]:
    import pyarrow

    if pyarrow.types.is_dictionary(chunk.type):
        values = _cells(chunk.dictionary)
        return ["" if index is None else values[index] for index in chunk.indices.to_pylist()]
    if pyarrow.types.is_floating(chunk.type):  # spelt by Arrow, so that a float32 0.1 stays 0.1
        return ["" if text is None else Number(text) for text in chunk.cast("string").to_pylist()]
    if pyarrow.types.is_temporal(chunk.type) or pyarrow.types.is_binary(chunk.type):
        try:
            chunk = chunk.cast("string")
        except pyarrow.ArrowInvalid:  # bytes that are no text, such as an image
            return [""] * len(chunk)
    return [cell_of(value) for value in chunk.to_pylist()]
