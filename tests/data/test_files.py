"""Every way of saving one table must give the same rows, types and hash."""

import gzip
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow.models import Model, infer_signature
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bv_mlflow import BadInput
from bv_mlflow.data import files, writing
from bv_mlflow.data.input_files import InputFiles
from bv_mlflow.models.messages import Schema
from bv_mlflow.models.schema import schema_of
from bv_mlflow.options import TableOptions
from bv_mlflow.tracking.models import signature_of
from bv_mlflow.tracking.sources import read_table

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "floor area": np.round(rng.uniform(500, 3000, 60), 2),
        "rooms": rng.integers(1, 6, 60),
        "age": np.where(np.arange(60) % 7, np.round(rng.uniform(0, 9, 60), 3), np.nan),
        "country": ["NA", "DE", "Côte; d'Ivoire"] * 20,
        "agent": ["007", "010", "123", "007"] * 15,
        "lift": [True, False] * 30,
        "sold": pd.date_range("2023-01-01", periods=60, freq="5D").as_unit("us"),
        "price": np.round(rng.normal(size=60), 4),
    }
)
X = CLEAN.drop(columns="price")
MODEL = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["country", "agent"]), (SimpleImputer(), ["floor area", "rooms", "age"])),
    Ridge(),
).fit(X, CLEAN.price)
SCHEMA = schema_of(MODEL, signature_of(Model(signature=infer_signature(X))), False)
CSV = CLEAN.to_csv(index=False)


def prepared(source, schema=SCHEMA, **options):
    return InputFiles(partial(read_table, None), source, None, TableOptions(**options)).with_pin([schema], None)


def saved(content, name="data.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def dated(form):
    return saved(CLEAN.to_csv(index=False, date_format=form))


def written(name):
    writing.write(files.Table.of(CLEAN, "clean"), Path(name), TableOptions())
    return name


def parquet_folder():
    Path("parts").mkdir()
    CLEAN[:25].to_parquet("parts/a.parquet"), CLEAN[25:].to_parquet("parts/b.parquet")
    return "parts"


WAYS = {
    "csv": lambda: saved(CSV),
    "tsv": lambda: written("data.tsv"),
    "gzip": lambda: saved(gzip.compress(CSV.encode()), "DATA.CSV.GZ"),
    "zip": lambda: written("data.csv.zip"),
    "parquet": lambda: written("data.parquet"),
    "parquet folder": parquet_folder,
    "json lines": lambda: written("data.jsonl.gz"),
    "nullable and categorical types": lambda: CLEAN.convert_dtypes().astype({"country": "category"}),
    "codes taken for numbers": lambda: CLEAN.astype({"agent": int}),
    "shuffled rows and columns": lambda: saved(CLEAN.iloc[::-1, ::-1].to_csv(index=False)),
    "index column": lambda: saved(CLEAN.to_csv()),
    "header case and spaces": lambda: saved(
        CLEAN.rename(columns=lambda c: f" {c.upper().replace(' ', '_')} ").to_csv(index=False)
    ),
    "semicolons and decimal commas": lambda: saved(CLEAN.to_csv(index=False, sep=";", decimal=",")),
    "thousands": lambda: saved(
        CLEAN.assign(**{"floor area": CLEAN["floor area"].map("{:,}".format)}).to_csv(index=False)
    ),
    "byte-order mark and CRLF": lambda: saved(CSV.replace("\n", "\r\n").encode("utf-8-sig")),
    "utf-16": lambda: saved(CLEAN.to_csv(index=False, sep="\t").encode("utf-16")),
    "empty rows": lambda: saved("\n" + CSV.replace("\n", "\n\n,,,,,,,\n  \n", 3)),
    "title": lambda: saved("House prices, 2023\n\nExported today,,,,,,,\n" + CSV),
    "other words for a gap": lambda: saved(CLEAN.to_csv(index=False, na_rep="#N/A")),
    "category case": lambda: saved(CSV.replace("DE", "de ").replace("True", "TRUE")),
    "decomposed accents": lambda: saved(unicodedata.normalize("NFD", CSV)),
    "day first": lambda: dated("%d.%m.%Y"),
    "month first": lambda: dated("%m/%d/%y"),
    "month names": lambda: dated("%d %b %Y"),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_same_table_however_it_was_saved(way):
    clean, other = prepared(CLEAN), prepared(WAYS[way]())
    assert (other.pin.info.hash, other.train_hash) == (clean.pin.info.hash, clean.train_hash)
    pd.testing.assert_frame_equal(
        other.train_test().train.X.reset_index(drop=True), clean.train_test().train.X.reset_index(drop=True)
    )
    assert set(other.test.agent) == {"007", "010", "123"}


def test_an_extra_column_changes_no_hash_but_is_pinned_and_makes_the_target_unclear():
    extra = CLEAN.assign(note="x")
    tables = prepared(extra, target="PRICE")
    assert tables.pin.info.hash == prepared(CLEAN).pin.info.hash
    assert "note" in tables.pin.rows
    with pytest.raises(BadInput, match=r"'price', 'note'. Give --target"):
        prepared(extra)


def test_without_a_signature_the_encoders_say_what_is_text():
    train = prepared(saved(CSV), schema_of(MODEL, [], False)).train
    assert set(train.country) == set(CLEAN.country)
    assert set(train.agent) == set(CLEAN.agent)


def test_na_is_a_gap_for_a_model_that_was_trained_with_it_as_one():
    as_pandas_reads = pd.read_csv(saved(CSV))
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["country", "agent"])), Ridge())
    train = prepared(
        "data.csv", schema_of(model.fit(as_pandas_reads.drop(columns="price"), CLEAN.price), [], False)
    ).train
    assert train.country.isna().any()
    assert set(train.agent) == {7, 10, 123}


def test_a_model_that_selects_by_dtype_gets_its_categories():
    data = CLEAN[["country", "rooms"]].astype({"country": "category"})
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category"))), Ridge()
    )
    tables = prepared(saved(CSV), schema_of(model.fit(data, CLEAN.price), [], False), target="price")
    assert tables.train_test().train.X.country.dtype == data.country.dtype


def test_a_model_without_names_takes_the_last_column_as_its_target():
    tables = prepared(CLEAN[["rooms", "floor area", "price"]], Schema(n_columns=2, form="array", classify=False))
    assert (tables.layout.roles.target, tables.layout.target_from) == (["price"], "the last column")
    with pytest.raises(BadInput, match="--features"):
        prepared(CLEAN, Schema(n_columns=2, form="array", classify=False), target="price")


def with_cell(column, value):
    changed = CLEAN.astype({column: object})
    changed.loc[4, column] = value
    return saved(changed.to_csv(index=False))


def open_dates():
    return saved(CLEAN.assign(sold=["01/02/2024", "03/04/2024"] * 30).to_csv(index=False))


def open_numbers():
    return saved(CLEAN.assign(**{"floor area": "1,234", "age": 1, "price": np.arange(60)}).to_csv(index=False))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: with_cell("rooms", "three"), "'rooms' .* 'three' in data row 5, .*--decimal"),
        (lambda: with_cell("age", "1,5"), "'age' .* '1,5' in data row 5"),
        (lambda: with_cell("sold", "soon"), "'sold' .* 'soon' in data row 5, .*--date-format"),
        (lambda: with_cell("price", ""), "'price' is missing in 1 rows .* data row 5"),
        (open_dates, "'01/02/2024' in data row 1, .* two ways. Give --date-format"),
        (open_numbers, "'1,234' in data row 1, .* --decimal"),
        (lambda: saved(CSV + "Total,12\n"), "8 columns, but 2 in the row 'Total,12'"),
        (lambda: saved(CSV.encode("cp1252")), "--encoding"),
        (lambda: saved(CSV.replace("rooms", "room")), "no column 'rooms' .* Did you mean 'room'"),
        (lambda: saved(CSV.replace("price", "rooms")), "could each be 'rooms'"),
        (lambda: saved(""), "is empty"),
        (lambda: saved(CSV.splitlines()[0]), "no rows"),
        (lambda: saved("1.5,2,3\n" * 50), "header"),
        (lambda: saved("PK", "data.xlsx"), "Save it as"),
        (lambda: saved("not parquet", "data.parquet"), "cannot be read"),
        (lambda: "nowhere.csv", "no file nowhere.csv"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused_with_the_place_and_the_remedy(source, message):
    with pytest.raises(BadInput, match=message):
        prepared(source())


def test_the_options_settle_what_was_open():
    assert set(prepared(open_dates(), date_format="%d/%m/%Y").train.sold.dt.month) == {2, 4}
    assert set(prepared(open_numbers(), decimal=",").train["floor area"]) == {1.234}
    assert set(prepared(open_numbers(), decimal=".").train["floor area"]) == {1234}
    assert prepared(saved(CSV.encode("cp1252")), encoding="cp1252").train_hash == prepared(CLEAN).train_hash
