from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from support import linear, ring, split

from bv_mlflow import BadInput, diagnose

QUICK = {"n_resamples": 2, "remedy_fits": 0, "noise_variance": 0}


@pytest.mark.parametrize("name", ["roc_auc", "f1", "neg_log_loss", "average_precision", "recall"])
def test_a_score_is_scikit_learns_own(name):
    data = split(ring)
    data |= {side: data[side].astype(str) for side in ("y", "y_test")} if name in ("roc_auc", "neg_log_loss") else {}
    expected = get_scorer(name)(LogisticRegression().fit(data["X"], data["y"]), data["X_test"], data["y_test"])
    diagnosis = diagnose(LogisticRegression(), **data, scoring=name, **QUICK)
    score = diagnosis.scores[name]
    assert diagnosis.metrics[f"bv/score/{name}"] == pytest.approx(expected)
    assert (score.low < score.value < score.high, score.greater_is_better) == (True, True)


def test_a_function_in_the_working_folder_may_be_a_metric_or_a_scorer():
    Path("our_measures.py").write_text(
        "worst = lambda y_true, y_pred: abs(y_true - y_pred).max()\n"
        "weighted = lambda model, X, y: -(abs(X[:, 0]) * abs(model.predict(X) - y)).mean()"
    )
    scores = diagnose(Ridge(), **split(linear), scoring=["our_measures:worst", "our_measures:weighted"], **QUICK).scores
    assert (scores["worst"].greater_is_better, scores["weighted"].greater_is_better) == (False, True)
    assert scores["weighted"].value == pytest.approx(-2 / 3.1416, rel=0.1)


@pytest.mark.parametrize(
    ("scoring", "message"), [("roc_au", "Did you mean"), ("no:such", "cannot be imported"), ("f1", "cannot score")]
)
def test_a_measure_that_cannot_work_is_refused_before_any_fit(scoring, message):
    with pytest.raises(BadInput, match=message):
        diagnose(Ridge(), **split(linear), scoring=scoring)
