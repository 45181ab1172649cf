"""Writing some of a table's rows as they came. Only a change of format converts anything."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pandas.io.common import get_handle

from ..errors import BadInput
from ..models.messages import Column
from ..options import TableOptions
from .cells import conform
from .files import Table, format_of, replacing


def write(table: Table, path: Path, options: TableOptions) -> None:
    with replacing(path) as partial:
        if format_of(path) == "parquet":
            _parquet(table, partial, options)
        elif format_of(path) == "lines":
            _lines(table, partial, options)
        else:
            _delimited(table, partial)


def _delimited(table: Table, path: Path) -> None:
    # Semicolons stay, since the cells between them may hold decimal commas.
    separator = "\t" if ".tsv" in path.name.lower() else (table.separator or ",").replace("\t", ",")
    header = list(table.original.header) or table.headers
    table.frame.to_csv(path, index=False, header=header, sep=separator, encoding=table.original.encoding)


def _parquet(table: Table, path: Path, options: TableOptions) -> None:
    if table.original.arrow is not None:
        pyarrow.parquet.write_table(table.original.arrow.take(table.frame.index.to_numpy()), path)
        return
    try:
        _with_types(table, options).to_parquet(path, index=False)
    except (pa.ArrowException, OverflowError) as error:
        raise BadInput(f"Parquet cannot hold the rows of {table.source}: {error}. Name a .csv file.") from None


def _lines(table: Table, path: Path, options: TableOptions) -> None:
    if table.original.lines:
        lines = (table.original.lines[row] for row in table.frame.index)
    else:
        frame = _with_types(table, options)
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        lines = (json.dumps(record, default=str) for record in records)
    with get_handle(path, "w", compression="infer", encoding=table.original.encoding) as file:
        file.handle.writelines(f"{line}\n" for line in lines)


def _with_types(table: Table, options: TableOptions) -> pd.DataFrame:
    """For formats that have types, and one column of each name. A second `a` is `a.1`, as pandas would read it."""
    names, seen = [], Counter[str]()
    for name in table.headers:
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    frame = table.frame.set_axis(names, axis=1)
    if table.separator is None:
        return frame
    return conform(replace(table, frame=frame), [Column(name) for name in names], options, strict=False)
