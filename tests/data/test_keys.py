"""Pins are recognised by these hashes, so they must be the same in every release, and under every pandas."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bv_mlflow.data import files
from bv_mlflow.data.cells import conform
from bv_mlflow.data.keys import content_hash, identifiers
from bv_mlflow.models.messages import Column
from bv_mlflow.options import TableOptions

# The column, its cells in a file, and the hash that release 0.1.0 gave them.
RELEASED = {
    "text": (Column("c"), ["a", "Côte d'Ivoire", "007"], "bf155882632a9903ff04ee6a65800501"),
    "text that starts like a number": (Column("c"), ["12 apples", "3 pears", "4"], "fd6d9a18558bc65f436af9e6b65db631"),
    "text with gaps": (Column("c", "text"), ["a", "", "nan"], "a2dc9f68072c1871cfbeb7fd8fa7be05"),
    "nothing but gaps": (Column("c", "text"), ["", "", ""], "ef7413a1d3fee2f49b527c6b93fbe8a2"),
    "numbers with gaps": (Column("c"), ["1.234,5", "NA", "-2"], "687fb2228b521ed019f10c07afdfe50d"),
    "dates": (Column("c", "date"), ["2024-02-29", "", "2024-03-01T10:00:00+02:00"], "e7c1eb20d11681ff9742e04ec535d58a"),
    "far dates": (Column("c", "date"), ["31/12/9999", "13/02/2020", "01/02/1500"], "f40a4bc847a3f9773fdc0e32a7cf0fec"),
    "booleans": (Column("c"), ["true", "False", "TRUE"], "7f1f8bc1bf0f28e7564c883662539eaa"),
    "booleans with gaps": (Column("c"), ["true", "", "false"], "732041973a6a52882a9326d2d40d912e"),
    "categories": (
        Column("c", "text", levels=["b", "a"], categorical=True),
        ["A", "", "new"],
        "0ff873d3eddbbdb7d630d7bd7e4ee0be",
    ),
}


def read(column, cells):
    Path("data.csv").write_text("row;c\n" + "".join(f"row;{cell}\n" for cell in cells), encoding="utf-8")
    return conform(files.read(Path("data.csv"), "data.csv", ["c"], None), [column], TableOptions())


@pytest.mark.parametrize("case", RELEASED)
def test_a_column_has_its_released_hash_also_after_it_was_stored(case):
    column, cells, released = RELEASED[case]
    rows = read(column, cells)
    stored = files.Table(pd.read_parquet(io.BytesIO(rows.to_parquet())), "the pin")
    assert content_hash(rows) == released
    assert content_hash(conform(stored, [column], TableOptions())) == released


@pytest.mark.parametrize("dtype", [None, object, "string", "string[pyarrow]", "category"])
def test_text_has_one_hash_in_any_type(dtype):
    assert content_hash(pd.DataFrame({"c": ["a", None, "nan"]}, dtype=dtype)) == RELEASED["text with gaps"][2]


def test_text_arrives_as_this_pandas_would_read_it():
    pd.testing.assert_series_equal(read(Column("c"), ["a", ""]).c, pd.Series(["a", np.nan], name="c"))


def test_a_missing_identifier_stays_missing():
    pd.testing.assert_series_equal(identifiers(pd.Series([7.0, np.nan])), pd.Series(["7", np.nan]))
