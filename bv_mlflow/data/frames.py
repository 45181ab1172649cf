"""Other libraries' tables as pandas', and folders of Parquet files as one table."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from ..errors import BadInput

EXACT_FLOATS = 2**53
TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def as_pandas(given: Any) -> Any:
    """A polars or Arrow table or column in pandas' form, and anything else as it is."""
    if type(given).__module__.partition(".")[0] == "polars":
        given = given.collect() if hasattr(given, "collect") else given
        if not hasattr(given, "columns"):
            return as_pandas(given.to_frame()).iloc[:, 0]
        return _from_arrow(given.to_arrow())
    if isinstance(given, pa.Table | pa.RecordBatch):
        return _from_arrow(pa.table(given))
    return given.to_pandas() if isinstance(given, pa.Array | pa.ChunkedArray) else given


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_int64(column.type) and 0 < column.null_count < len(column) and name in frame:
            least, most = pc.min_max(column).as_py().values()
            if max(-least, most) >= EXACT_FLOATS:  # gaps made them floats, which lose digits
                frame[name] = pd.Int64Dtype().__from_arrow__(column)
    return frame


def parquet_folder(folder: Path, source: str) -> pa.Table:
    """With the columns of every file, since a later file may have more than the first."""
    for root in (folder.resolve(), *folder.resolve().parents):
        for log, kind in TABLE_LOGS.items():
            if any(root.glob(log)):
                raise BadInput(
                    f"{source} belongs to a table in the {kind} format, whose files also hold rows that were deleted "
                    f"or replaced. Read it with a {kind} reader, and give the DataFrame or save it as plain Parquet."
                )
    found = pyarrow.dataset.dataset(folder, format="parquet", partitioning="hive")
    schemas = [found.schema, *(file.physical_schema for file in found.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return pyarrow.dataset.dataset(folder, schema, format="parquet", partitioning="hive").to_table()
