import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone

from bv_mlflow.models.columns import as_text
from bv_mlflow.models.learner_plans import learner_plans
from bv_mlflow.models.learners import build_learner

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS = 120
rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(ROWS, 4))
SIGNAL = NUMBERS[:, 0]
HIGH = SIGNAL > 0
GAPS = np.arange(ROWS) % 7 == 0
DOCUMENTS = [f"order {row} was {'very good' if high else 'rather bad'}" for row, high in enumerate(HIGH)]
FRAME = pd.DataFrame(
    {
        "signal": SIGNAL,
        "infinite": np.where(GAPS, np.inf, NUMBERS[:, 1]),
        "mostly zero": np.where(GAPS, NUMBERS[:, 2] ** 2, 0),
        "mostly full": np.where(GAPS, -(NUMBERS[:, 3] ** 2), 0),
        "empty": np.nan,
        "count": pd.Series(np.arange(ROWS), dtype="Int64").mask(GAPS),
        "flag": pd.Series(HIGH, dtype="boolean").mask(GAPS),
        "loose flag": np.where(GAPS, None, HIGH),
        "category": pd.Series(np.arange(ROWS) % 3, dtype="category").mask(GAPS),
        "shop": np.where(GAPS, None, [f"shop{row % 35}" for row in range(ROWS)]),
        "zoned": pd.Series(pd.date_range("2020", periods=ROWS, tz="Europe/Oslo")).mask(GAPS),
        "date": pd.date_range("2020", periods=ROWS),
        "wait": pd.Series(pd.to_timedelta(np.arange(ROWS), unit="h")).mask(GAPS),
    }
)
TABLES = {
    "frame": FRAME,
    "prose": FRAME.assign(note=np.where(GAPS, None, DOCUMENTS)),
    "two levels": pd.DataFrame(NUMBERS, columns=pd.MultiIndex.from_product([["a", "b"], [1, 2]])),
    "irregular labels": pd.DataFrame(NUMBERS, columns=["a", 0, "b", "b"]),
    "object array": FRAME[["signal", "shop"]].to_numpy(),
    "images": NUMBERS.reshape(ROWS, 2, 2),
    "sparse": sparse.csc_matrix(np.column_stack([SIGNAL, np.where(GAPS, np.nan, 0), np.where(GAPS, np.inf, 0)])),
    "series of documents": pd.Series(DOCUMENTS),
    "array of documents": np.array(DOCUMENTS),
}


def fitted(X, y, classify=False, n_outputs=1, weights=None):
    plans = json.loads(json.dumps(learner_plans(X, classify, n_outputs, y, weights), allow_nan=False))
    for plan in plans.values():
        learner = clone(build_learner(plan))
        keywords = {} if weights is None else {f"{learner.steps[-1][0]}__sample_weight": weights}
        yield learner.fit(X, y, **keywords)


@pytest.mark.parametrize("name", TABLES)
def test_each_kind_of_table_is_learnt_and_pickled_without_the_package(name):
    if name == "irregular labels" and "frozen" not in sklearn.__all__:
        pytest.skip("scikit-learn takes such labels only in a frozen step")
    X = TABLES[name]
    for learner in fitted(X, SIGNAL):
        stored = pickle.dumps(learner)
        assert b"bv_mlflow" not in stored
        assert pickle.loads(stored).score(X, SIGNAL) > 0.5


@pytest.mark.parametrize("y", [HIGH, np.where(HIGH, "yes", "no"), np.digitize(SIGNAL, [-0.5, 0.5]) * 10])
def test_classes_of_any_type_get_probabilities_above_zero(y):
    for learner in fitted(NUMBERS, y, classify=True, n_outputs=len(set(y)) - 1, weights=np.full(ROWS, 1e-4)):
        assert b"bv_mlflow" not in pickle.dumps(learner)
        assert learner.score(NUMBERS, y) > 0.85
        assert learner.predict_proba(NUMBERS).min() > 1e-4


@pytest.mark.parametrize("classify", [False, True])
def test_several_outputs_of_a_wide_table(classify):
    X = sparse.hstack([NUMBERS, sparse.random(ROWS, 300, random_state=0)])
    y = (NUMBERS[:, :2] > 0).astype(int)
    for learner in fitted(X, y, classify, n_outputs=2, weights=np.ones(ROWS)):
        assert np.mean((learner.predict(X) - y) ** 2) < 0.15


def test_counts_get_positive_rates():
    counts = np.maximum(np.round(3 * SIGNAL), 0)
    for learner in fitted(NUMBERS, counts, weights=np.ones(ROWS)):
        assert learner.predict(NUMBERS).min() > 0


def test_an_outlying_row_is_predicted_as_at_the_edge():
    for learner in fitted(NUMBERS, SIGNAL):
        far, edge = learner.predict(np.array([np.full(4, 1e9), NUMBERS.max(axis=0)]))
        assert far == pytest.approx(edge)


def test_one_row_of_gaps_and_unseen_values_is_served():
    row = FRAME[:1].assign(shop="new", signal=None, zoned=pd.NaT, wait=None)
    for learner in fitted(FRAME, SIGNAL):
        assert np.isfinite(learner.predict(row)).all()


def test_hundreds_of_numbered_levels_get_an_effect_each():
    shops = np.arange(1000) % 200
    y = np.random.default_rng(1).normal(size=200)[shops]
    plan = learner_plans(shops[:, None], False, 1)["category effects"]
    assert build_learner(plan).fit(shops[:, None], y).score(shops[:, None].astype(float), y) > 0.9


def test_every_gap_is_the_same_text():
    assert as_text(pd.Series(["a", None, np.nan, pd.NA, 1])).tolist() == ["a", "", "", "", "1"]


def test_planning_does_not_import_scikit_learn():
    code = "import sys, bv_mlflow.models.learner_plans; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
