"""What could be misread in silence is read as meant, or refused with its cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge

import bv_mlflow
from bv_mlflow import BadInput
from bv_mlflow.data import files
from bv_mlflow.models.messages import Column, Schema

from .reading import prepared

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": rng.uniform(1, 9, 60).round(2), "y": rng.uniform(1, 9, 60).round(2)})
REGRESSOR = Schema([Column("a")], classify=False)
DAYS = pd.date_range("2021-01-01", periods=60, freq="17D")


def classifier(*classes):
    return Schema([Column("a")], classify=True, classes=classes)


def saved(table):
    table.to_csv("data.csv", index=False)
    return "data.csv"


@pytest.mark.parametrize(
    "foot", [TABLE.sum().to_dict(), {"shop": "Total", "y": TABLE.y.sum()}, {"shop": "Average", **TABLE.mean()}]
)
def test_a_totals_row_is_named(foot):
    with pytest.raises(BadInput, match=r"row 61 .* totals"):
        prepared(saved(pd.concat([TABLE.assign(shop="x"), pd.DataFrame([foot])])), REGRESSOR)


def test_a_category_called_total_is_data():
    assert len(prepared(saved(TABLE.assign(a=1, cover="total")), REGRESSOR).test) == 18


def test_a_respelt_label_is_refused_and_a_new_one_is_named(caplog):
    with pytest.raises(BadInput, match="'Y', first in data row 3"):
        prepared(TABLE.assign(y=["no", "yes", "Y"] * 20), classifier("no", "yes"))
    prepared(TABLE.assign(y=["no", "yes", "maybe"] * 20), classifier("no", "yes"))
    assert "'maybe', which it has never seen" in caplog.text


def test_true_and_false_are_one_and_zero():
    words, digits = (prepared(saved(TABLE.assign(y=y * 30)), classifier(0, 1)) for y in (["TRUE", "FALSE"], [1, 0]))
    pd.testing.assert_frame_equal(words.train, digits.train)


@pytest.mark.parametrize("form", ["%y-%m-%d", "%d%m%Y", "%m%d%y", "%m%Y"])
def test_dates_that_could_be_put_in_the_wrong_order_need_their_format(form):
    written = DAYS.strftime(form)
    path = saved(TABLE.assign(day=written if "-" in form else written.astype(int)))
    with pytest.raises(BadInput, match=f"--date-format '{form}'"):
        prepared(path, REGRESSOR, time_column="day")
    tables = prepared(path, REGRESSOR, time_column="day", date_format=form)
    assert set(tables.train.index) == set(range(60 - len(tables.test)))


@pytest.mark.parametrize(
    "times",
    [
        DAYS.strftime("%Y%m%d"),
        [f"{day.year}.{day.month}" for day in DAYS],
        DAYS.strftime("%Y.%m"),
        2000 + np.arange(60) / 4,
        range(10_100, 10_160),
    ],
)
def test_numbers_in_the_order_of_time_stay_in_it(times):
    tables = prepared(saved(TABLE.assign(day=times)), REGRESSOR, time_column="day")
    assert set(tables.train.index) == set(range(60 - len(tables.test)))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([float(f"{day.year}.{day.month}") for day in DAYS], "10th comes before the 2nd"),
        ((1_700_000_000 + np.arange(60)) * np.tile([1, 1000], 30), "different units"),
    ],
)
def test_numbers_out_of_the_order_of_time_are_refused(times, message):
    with pytest.raises(BadInput, match=message):
        prepared(TABLE.assign(day=times), REGRESSOR, time_column="day")


def test_a_spark_folder_has_its_null_partition_and_added_columns_and_a_delta_folder_is_refused():
    for part, rows in {"1": TABLE[:30], "__HIVE_DEFAULT_PARTITION__": TABLE[30:].assign(added=1)}.items():
        Path(f"table/shop={part}").mkdir(parents=True)
        rows.to_parquet(f"table/shop={part}/part.parquet", index=False)
    assert files.read(Path("table"), "table", [], None).frame.count().to_dict() == {
        "a": 60,
        "y": 60,
        "shop": 30,
        "added": 30,
    }
    Path("table/_delta_log").mkdir()
    for folder in ("table", "table/shop=1"):
        with pytest.raises(BadInput, match="Delta"):
            prepared(folder, REGRESSOR)


def test_unused_binary_and_nested_columns_do_no_harm():
    TABLE.assign(photo=b"\xff\xd8", tags=[[1], [1, 2]] * 30).to_parquet("data.parquet")
    tables = prepared("data.parquet", REGRESSOR)
    assert tables.pin.rows.to_parquet()
    assert tables.pin.info.hash == prepared(TABLE, REGRESSOR).pin.info.hash


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_libraries_tables_give_the_same_result(library):
    table = pa.table(TABLE) if library == "pyarrow" else polars.from_pandas(TABLE)
    ours, theirs = (bv_mlflow.bias_variance(Ridge(), X, "y", n_resamples=2, workers=1) for X in (TABLE, table))
    assert ours.variance == theirs.variance


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, 2], [3]] * 30}, "rows of X differ in length"),
        ({"y": [[1, 2], [3]] * 30}, "rows of y differ in length"),
        ({"y": TABLE.y * 1e200}, "Change their unit"),
        ({"y": TABLE.y * 1e-200}, "Change their unit"),
        ({"sample_weight": TABLE.y * 1e300}, "Change their unit"),
        ({"X_test": TABLE[["a"]], "y_test": TABLE.y, "test_size": 0.5}, "test_size has no effect"),
        ({"n_resamples": 4, "precision": 0.01}, "precision has no effect"),
    ],
)
def test_arguments_that_cannot_be_used_are_refused(arguments, message):
    with pytest.raises(BadInput, match=message):
        bv_mlflow.bias_variance(Ridge(), **{"X": TABLE[["a"]], "y": TABLE.y, **arguments})


def test_features_are_refused_for_a_model_that_names_others():
    with pytest.raises(BadInput, match="--features has no effect"):
        prepared(TABLE.assign(b=1), REGRESSOR, features="b")


def test_the_spelling_of_the_times_does_not_change_the_rows_hash():
    table = pd.DataFrame({"a": np.arange(60.0), "day": pd.date_range("2024-01-01", periods=60), "y": np.arange(60) % 7})
    hashes = set()
    for spelling in ("%Y-%m-%d", "%d/%m/%Y", "%d %b %Y"):
        table.to_csv("data.csv", index=False, date_format=spelling)
        rows = prepared("data.csv", Schema([Column("a")], classify=False), time_column="day")
        hashes.add((rows.train_hash, rows.test_hash))
    assert len(hashes) == 1
