"""Reading tables, and guarding files against being replaced. Delimited files are read as text, and typed later."""

import contextlib
import csv
import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from pandas.io.common import get_handle

from ..errors import BadInput, redact
from .frames import as_pandas, parquet_folder
from .names import fold
from .text import TEXT, as_text, is_text

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 60
FORMATS = {
    ".parquet": "parquet", ".pq": "parquet", ".jsonl": "lines", ".ndjson": "lines", ".json": "lines",
    ".xlsx": None, ".xls": None, ".ods": None, ".pkl": None, ".pickle": None, ".feather": None, ".npy": None,
}  # fmt: skip


@dataclass(frozen=True)
class Original:
    """What a frame does not keep of its file, and rows need in order to be written as they came."""

    header: Sequence[str] = ()
    encoding: str = "utf-8"
    lines: Sequence[str] = ()
    arrow: pa.Table | None = None


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Its index is each row's position in the source."""
    source: str
    separator: str | None = None
    original: Original = field(default=Original(), repr=False)

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str, separator: str | None = None, **original: Any) -> "Table":
        names = [str(name) if str(name).strip() else f"Unnamed: {at}" for at, name in enumerate(frame.columns)]
        frame = frame.set_axis(names, axis=1).reset_index(drop=True)
        filled = pd.Series(False, frame.index)
        for _, column in frame.items():
            if filled.all():
                break
            filled |= column.notna() & (as_text(column).str.strip() != "" if is_text(column) else True)
        if not filled.any():
            raise BadInput(f"{redact(source)} has no rows. Give a table with a header and data.")
        return cls(frame if filled.all() else frame[filled], redact(source), separator, Original(**original))

    @property
    def headers(self) -> list[str]:
        return list(self.frame.columns)


def format_of(path: Path) -> str | None:
    known = [suffix.lower() for suffix in path.suffixes[-2:] if suffix.lower() in FORMATS]
    if path.suffix.lower() in (".csv", ".tsv", ".txt") or not (known or path.is_dir()):
        return "delimited"
    return "parquet" if path.is_dir() else FORMATS[known[-1]]


def read(path: Path, source: str, expected: Collection[str], encoding: str | None) -> Table:
    """`expected` are column names that tell the header from a title above it."""
    if not path.exists():
        raise BadInput(f"There is no file {source}. Check the path.")
    if (kind := format_of(path)) is None:
        raise BadInput(f"{source} is not CSV, TSV, Parquet or JSON Lines. Save it as one of those.")
    try:
        if kind == "parquet" and path.is_dir():
            return _parquet(parquet_folder(path, source), source)
        with get_handle(path, "rb", compression="infer", is_text=False) as file:
            content = file.handle.read()
        if kind == "parquet":
            return _parquet(pyarrow.parquet.read_table(pa.BufferReader(content)), source)
        codec = encoding or json.detect_encoding(content)
        text = content.decode(codec).removeprefix("\ufeff")
        del content
        table = _lines(text, source) if kind == "lines" else _delimited(text, source, expected)
        return replace(table, original=replace(table.original, encoding=codec))
    except BadInput:
        raise
    except (UnicodeError, LookupError) as error:
        raise BadInput(
            f"{source} is not {encoding or 'UTF-8'} text ({error}). Give --encoding, such as cp1252."
        ) from None
    except Exception as error:  # each parser and each compression has errors of its own
        raise BadInput(
            f"{source} cannot be read: {error}. Check that the file is whole, and of the kind its name says."
        ) from error


def _parquet(arrow: pa.Table, source: str) -> Table:
    frame = as_pandas(arrow)
    return Table.of(frame.reset_index() if any(frame.index.names) else frame, source, arrow=arrow)


def _lines(text: str, source: str) -> Table:
    lines = [line for line in text.split("\n") if line.strip()]
    records = [json.loads(line) for line in lines]
    if not all(isinstance(record, dict) for record in records):
        raise BadInput(f"{source} is not JSON Lines. Write one object on each line.")
    return Table.of(pd.DataFrame(records), source, lines=lines)


def _delimited(text: str, source: str, expected: Collection[str]) -> Table:
    wanted = set(map(fold, expected))
    _, separator, lines_above, header = max(_header(text[:4_000_000], separator, wanted) for separator in SEPARATORS)
    if not header:
        raise BadInput(f"{source} is empty. Give a table with a header and data.")
    if (
        pd.to_numeric(pd.Series(header), errors="coerce").notna().all()
        and not wanted & set(header)
        and header[:2] != ["0", "1"]
    ):
        raise BadInput(f"{source} starts with numbers, not column names. Add a header row.")
    ragged = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t\r\x1a{separator}"):
            ragged.append(row)
        return "skip"

    positions = [str(position) for position in range(len(header))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode() if text.endswith("\n") else f"{text}\n".encode()),
        pyarrow.csv.ReadOptions(skip_rows=lines_above, column_names=positions, block_size=2**24, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
    )
    if ragged:
        raise BadInput(
            f"{source} has {len(header)} columns, but {ragged[0].actual_columns} in the row {ragged[0].text[:80]!r}. "
            f"Remove or mend that row, and quote cells that hold {separator!r}."
        )
    frame = table.to_pandas(types_mapper=lambda _: TEXT)
    return Table.of(frame.set_axis([name.strip() for name in header], axis=1), source, separator, header=header)


def _header(text: str, separator: str, wanted: set[str]) -> tuple[tuple[float, ...], str, int, list[str]]:
    """The likeliest header under this separator: the first row with the most expected names, or else a full one."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    rows: list[tuple[int, list[str]]] = []
    with contextlib.suppress(csv.Error):  # a cell longer than any header: the rows so far decide
        rows.extend(islice(((reader.line_num, row) for row in reader if "".join(row).strip()), HEADER_WITHIN_ROWS))
    if not rows:
        return (), separator, 0, []
    width, agreeing = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0]

    def likelihood(row: list[str]) -> tuple[int, bool]:
        return len(wanted & set(map(fold, row))), len(row) == width and 2 * sum(map(bool, row)) > width

    line, header = max(rows, key=lambda numbered: likelihood(numbered[1]))
    return (likelihood(header)[0], width > 1, agreeing, -line), separator, line, header


def check_writable(path: Path) -> None:
    if format_of(path) is None or path.is_dir() or not path.parent.is_dir():
        raise BadInput(f"Cannot write {path}. Name a .csv, .tsv, .parquet or .jsonl file in a folder that exists.")
    if path.exists() and not (_receipt(path).is_file() and _receipt(path).read_text() == _digest(path)):
        raise BadInput(
            f"Writing {path} would overwrite a file that bv-mlflow did not write, or that was changed since. "
            "Name another file, or delete that one."
        )


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield partial
        check_writable(path)
        _receipt(path).write_text(_digest(partial))
        partial.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error}. Name a file in a folder that can be written to.") from None
    finally:
        partial.unlink(missing_ok=True)


def _receipt(path: Path) -> Path:
    """Beside the file and not in a cache, so that it holds for every user and machine that shares the folder."""
    return path.with_name(f".{path.name}.bv-mlflow")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
