"""The rows that remain are written as they came, and over nobody's file."""

from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bv_mlflow import BadInput
from bv_mlflow.data import writing
from bv_mlflow.data.input_files import InputFiles
from bv_mlflow.models.messages import Schema
from bv_mlflow.options import TableOptions
from bv_mlflow.tracking.sources import read_table

HEADER = ",account,release,sku,phone,zip,until,town,y"
ROWS = [
    f"{n},{123456789012345000 + n if n % 5 else ''},1.1{'0' * (n % 2)},12E3,+10000000000,00501,9999-12-31,Köln,{n}.50"
    for n in range(40)
]


def split(source, out, **given):
    options = TableOptions(target="y", **given)
    inputs = InputFiles(partial(read_table, None), source, None, options)
    writing.write(inputs.remaining(inputs.with_pin([Schema()], None)), Path(out), options)
    return Path(out)


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252")])
def test_delimited_rows_keep_their_text(separator, encoding):
    lines = [line.replace(",", separator) for line in (HEADER + ",note,note", *(row + ",a,b" for row in ROWS))]
    Path("all.csv").write_text("\n".join(lines), encoding)
    written = split("all.csv", "train.csv", encoding=encoding, features="zip").read_text(encoding).splitlines()
    assert len(written) == 29
    assert written == [line for line in lines if line in written]


def test_codes_stay_text_in_a_format_with_types():
    Path("all.csv").write_text("\n".join([HEADER, *ROWS]), "utf-8")
    written = pd.read_parquet(split("all.csv", "train.parquet"))
    assert list(written.select_dtypes("number")) == ["Unnamed: 0", "y"]
    assert set(written.release) == {"1.1", "1.10"}


def test_parquet_keeps_its_types_and_json_its_lines():
    table = pa.table({"id": [2**60 + n if n % 5 else None for n in range(40)], "y": range(40)})
    pq.write_table(table, "all.parquet")
    written = pq.read_table(split("all.parquet", "train.parquet"))
    assert written.equals(table.take(written["y"]))
    lines = [f'{{"a": 1.10, "y":{n}}}' for n in range(40)]
    Path("all.jsonl").write_text("\n".join(lines))
    assert set(split("all.jsonl", "train.jsonl").read_text().splitlines()) < set(lines)


def test_only_an_unchanged_file_of_its_own_is_replaced():
    table = pd.DataFrame({"a": range(80), "y": range(80)})
    split(table[:40], "train.csv")
    assert len(pd.read_csv(split(table, "train.csv"))) == 56
    for path in (Path("train.csv"), Path("test.csv")):
        path.write_text("mine")
        with pytest.raises(BadInput, match="did not write"):
            split(table, path)
        assert path.read_text() == "mine"
