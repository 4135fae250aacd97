"""Parquet files, whose columns keep their types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from hinexp.loader.archives import MAX_DECOMPRESSED_BYTES, read_bytes
from hinexp.loader.table import ColumnKeys, Table, build_frame_table, validate_column_count
from hinexp.settings.source import Source
from hinexp.support.errors import UserError


def read_parquet(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read the columns `column_keys` of the Parquet file `path`."""
    try:
        file = parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        validate_column_count(path.name, file.metadata.num_columns)
        if 8 * file.metadata.num_rows * file.metadata.num_columns > MAX_DECOMPRESSED_BYTES:
            raise UserError(
                f"{path.name} expands past the limit of {MAX_DECOMPRESSED_BYTES // 10**9} GB."
            )
        # NumPy's types would turn integer ids into floats wherever one is missing.
        frame = file.read(use_threads=False).to_pandas(types_mapper=pd.ArrowDtype)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path.name} is not a Parquet file: {error}") from None
    if not len(frame):
        raise UserError(f"{path.name} has no rows.")
    return build_frame_table(path.name, frame.rename(columns=str), column_keys)
