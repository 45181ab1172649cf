"""The model sees what it saw in training."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from bv_mlflow.models.messages import Column
from bv_mlflow.models.schema import schema_of

from .reading import as_sent, prepared

KIND = np.arange(120) % 3
LARGE = [2**60 + 1, 2**60 + 2, None]
BANDS = pd.Series(pd.cut(KIND, [-1, 0, 1, 2]))


def of(values, dtype=object):
    return pd.Series([values[kind] for kind in KIND], dtype=dtype)


def encoded():
    return make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["c"])), Ridge())


def through(function):
    return make_pipeline(FunctionTransformer(lambda X: function(X.c).to_frame()), Ridge())


def boosted():
    return LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1)


def hours(zone):
    return pd.Series(pd.date_range("2024-01-01", periods=120, freq="8h", tz=zone))


CASES = {  # the column, the model, what its signature says, and whether a CSV file can hold the column
    "None": (of(["a", "b", None]), encoded(), None, True),
    "words for a gap": (of(["[masked]", "None", "NA"]), encoded(), None, True),
    "intervals": (BANDS, encoded(), None, True),
    "intervals by dtype": (BANDS, HistGradientBoostingRegressor(max_iter=5), None, False),
    "ordered": (BANDS.cat.rename_categories(["low", "mid", "high"]), boosted(), None, False),
    "nullable booleans": (of([True, False, None], "boolean"), boosted(), Column("c", "boolean"), True),
    "large codes": (of(LARGE), encoded(), None, True),
    "large integers": (of(LARGE, "Int64"), through(lambda c: c.fillna(0) % 4), Column("c", "number", "int64"), True),
    "time zone": (hours("Asia/Tokyo"), through(lambda c: c.dt.hour), Column("c", "date"), True),
}


@pytest.mark.parametrize("case", CASES)
def test_the_model_predicts_as_it_did_in_training(case):
    cells, model, declared, fits_csv = CASES[case]
    table = pd.DataFrame({"c": cells, "y": KIND + np.arange(120) / 1000})
    expected = model.fit(table[["c"]], table.y).predict(table[["c"]])
    table.to_csv("data.csv", index=False)
    for source in (table, "data.csv")[: 1 + fits_csv]:
        tables = prepared(source, schema_of(model, [declared] if declared else [], False))
        tables.pin.rows.to_parquet()
        rows = tables.train_test()
        for side in (rows.train, rows.test):
            positions = np.round(side.y % 1 * 1000).astype(int)
            np.testing.assert_allclose(model.predict(as_sent(side.X)), expected[positions])


def test_test_rows_take_the_order_and_the_zone_of_the_training_rows():
    table = pd.DataFrame({"c": CASES["ordered"][0], "at": hours("Asia/Tokyo"), "y": KIND})
    test = table.assign(c=table.c.astype(str), at=table["at"].dt.tz_convert(None))
    rows = prepared(table, schema_of(object(), [Column("c"), Column("at", "date")], False), test).train_test()
    pd.testing.assert_frame_equal(rows.test.X, table[["c", "at"]])
