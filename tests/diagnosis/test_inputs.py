import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from estimators import Faulty, Spy, rows_seen
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from support import linear, ring, split, table

from bv_mlflow import BadInput, CouldNotFinish, bias_variance, diagnose, simulate


def terms(result):
    return result.expected_loss, result.bias_squared, result.variance


def test_the_outcome_as_values_a_name_or_the_last_column():
    data = table().set_index(np.arange(300) * 7)
    results = [
        bias_variance(Ridge(), *given)
        for given in ((data,), (data, "y"), (data.drop(columns="y"), data.y), (data.to_numpy(),))
    ]
    assert all(terms(result) == pytest.approx(terms(results[0])) for result in results)
    assert list(results[0].per_case.index) == list(results[3].per_case.index * 7)
    assert results[0].n_test == 90


@pytest.mark.parametrize(
    ("resampler", "refits", "rows"),
    [
        ("strat_boot", 100, 40),
        ("bootstrap", 100, 40),
        ("strat_sub", 100, 32),
        ("kfold", 10, 36),
        ("loo", 40, 39),
        (ShuffleSplit(7, train_size=20), 7, 20),
    ],
)
def test_each_resampler_gives_the_classic_estimate_of_its_rows(resampler, refits, rows, tmp_path):
    data = split(linear, 40, 30)
    result = bias_variance(Spy(str(tmp_path / "fits")), **data, resampler=resampler, workers=1)
    assert result.n_refits == refits
    assert [len(seen) for seen in rows_seen(tmp_path / "fits")] == [rows] * refits
    assert result.expected_loss == pytest.approx(result.bias_squared + result.variance - result.bias_inflation)


@pytest.mark.parametrize("form", [np.array, iter, tuple])
def test_row_positions_may_come_in_any_sequence(form):
    data, rows = split(linear), np.arange(300).reshape(3, 100).tolist()
    expected = bias_variance(Ridge(), **data, resampler=rows).metrics
    assert diagnose(Ridge(), **data, resampler=form(rows), remedy_fits=0).decomposition.metrics == expected


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0)])
def test_a_splitter_repeats_and_moves_no_random_state(random_state):
    splitter, before = ShuffleSplit(3, random_state=random_state), np.random.get_state()[1:3]
    first, second = (bias_variance(Ridge(), **split(linear), resampler=splitter).metrics for _ in range(2))
    assert first == second
    assert splitter.random_state is random_state
    np.testing.assert_equal(np.random.get_state()[1:3], before)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [2.0, 7.0]])
def test_labels_of_any_type_give_briers_score_of_the_second(labels):
    data = split(ring)
    expected = brier_score_loss(
        data["y_test"], KNeighborsClassifier().fit(data["X"], data["y"]).predict_proba(data["X_test"])[:, 1]
    )
    data |= {name: pd.Series(np.array(labels)[data[name]], dtype="category") for name in ("y", "y_test")}
    result = bias_variance(KNeighborsClassifier(), **data, n_resamples=2)
    assert result.expected_loss == pytest.approx(expected)
    assert result.positive_class == str(labels[1])


def test_several_classes_are_summed_and_an_unseen_one_gets_probability_0():
    X, y = load_iris(return_X_y=True)
    result = bias_variance(KNeighborsClassifier(1), X, y, X_test=X[[0, 60, 1]], y_test=[0, 1, 9], n_resamples=2)
    assert list(result.per_case.expected_loss) == [0, 0, 2]
    assert "'9'" in result.notes[0]


def test_a_classifier_without_probabilities_and_a_class_of_one_row_are_named():
    data = split(ring)
    data["y"][0] = 2
    notes = " ".join(bias_variance(LinearSVC(), **data, n_resamples=2).notes)
    assert "0 or 1" in notes
    assert "single training row" in notes


def test_several_outputs_are_averaged():
    data = split(linear)
    both = data | {name: np.column_stack([data[name], 3 * data[name]]) for name in ("y", "y_test")}
    assert terms(bias_variance(Ridge(), **both)) == pytest.approx(np.multiply(terms(bias_variance(Ridge(), **data)), 5))


def test_several_labels_for_each_row():
    data = split(ring, 200, 200)
    both = data | {name: np.column_stack([data[name], 1 - data[name]]) for name in ("y", "y_test")}
    one, two = (diagnose(KNeighborsClassifier(), **given, n_resamples=2) for given in (data, both))
    assert two.test_loss == pytest.approx(one.test_loss)
    assert two.noise_floor == pytest.approx(one.noise_floor, rel=0.1)


def test_weights_reach_the_fit_and_the_loss():
    data = split(linear)
    weights, test_weights = np.arange(400) % 2, np.arange(1000) % 3
    data["y"] = np.where(weights, data["y"], 1e3)
    model = make_pipeline(StandardScaler(), LinearRegression())
    result = bias_variance(model, **data, sample_weight=weights, sample_weight_test=test_weights)
    errors = LinearRegression().fit(data["X"], data["y"], weights).predict(data["X_test"]) - data["y_test"]
    assert result.expected_loss == pytest.approx(np.average(errors**2, weights=test_weights))


def test_sparse_matrices_match_dense_ones():
    data = split(linear)
    thin = data | {name: sparse.coo_matrix(data[name]) for name in ("X", "X_test")}
    assert terms(diagnose(Ridge(), **thin).decomposition) == pytest.approx(
        terms(bias_variance(Ridge(), **data)), rel=1e-3
    )


def test_text_into_a_vectoriser():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    texts = [" ".join([["dull", "great"][label], *(f"word{w}" for w in rng.integers(200, size=6))]) for label in y]
    diagnosis = diagnose(make_pipeline(TfidfVectorizer(), LogisticRegression(C=0.01)), texts, y)
    assert diagnosis.verdict == "underfit"
    assert diagnosis.noise_floor < 0.02


def test_groups_stay_whole_in_the_hold_out_and_in_every_refit(tmp_path):
    data = table().assign(a=np.repeat(np.arange(60.0), 5))
    result = bias_variance(Spy(str(tmp_path / "fits")), data, "y", groups=data.a, n_resamples=2)
    tested = data.a[result.per_case.index]
    assert set(tested.value_counts()) == {5}
    for seen in rows_seen(tmp_path / "fits"):
        assert set(pd.Series(seen).value_counts()) == {5}
        assert not set(seen) & set(tested)


def test_time_tests_on_the_latest_rows_and_resamples_stretches(tmp_path):
    data = table().assign(a=np.arange(300.0)).sample(frac=1, random_state=0)
    data["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(data.a, "D")
    result = bias_variance(Spy(str(tmp_path / "fits")), data, "y", time="day", n_resamples=2)
    assert sorted(result.per_case.index) == list(range(210, 300))
    for seen in rows_seen(tmp_path / "fits"):
        assert seen.max() < 210
        assert np.mean(np.diff(np.sort(seen)) == 1) > 0.9


def test_large_data_takes_few_refits_and_more_precision_takes_more():
    data = split(linear, 6000, 3000)
    assert bias_variance(LinearRegression(), **data).n_refits == 6
    assert bias_variance(DecisionTreeRegressor(), **data, precision=0.003).n_refits > 24


@pytest.mark.parametrize("resampler", ["disjoint", "bootstrap"])
def test_a_result_cut_short_says_so_and_has_wider_intervals(resampler):
    full, short = (
        bias_variance(DecisionTreeRegressor(), **split(linear), resampler=resampler, time_budget=t)
        for t in (None, 1e-9)
    )
    assert (full.cut_short, short.cut_short) == (False, True)
    assert "time budget" in str(short)
    assert np.ptp(short.interval("variance")) > 1.3 * np.ptp(full.interval("variance"))


def test_a_model_that_needs_more_than_a_third_uses_the_sizes_that_work():
    result = bias_variance(KNeighborsRegressor(80), **split(linear, 200))
    assert [point.rows for point in result.learning_curve] == [90, 100, 200]
    assert "45%" in result.notes[0]
    with pytest.raises(CouldNotFinish, match=r"n_neighbors(.|\n)*45%"):
        bias_variance(KNeighborsRegressor(150), **split(linear, 200))


def test_a_perfect_model_has_terms_of_0():
    diagnosis = diagnose(DummyRegressor(), np.arange(100.0)[:, None], np.ones(100))
    assert terms(diagnosis.decomposition) == (0, 0, 0)
    assert diagnosis.verdict == "balanced"
    assert np.isfinite(list(diagnosis.metrics.values())).all()


X, y, f = linear(60)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Ridge(), {"y": np.where(y > 2, np.nan, y)}, "missing .* Fill them in"),
        (Ridge(), {"y": y[:-1]}, "59 target values for 60"),
        (Ridge(), {"X": X[:8], "y": y[:8]}, "too few"),
        (Ridge(), {"X": table(), "y": "Y "}, "no column 'Y '"),
        (Ridge(), {"y": np.array(["a", "b"] * 30)}, "must be numbers"),
        (Ridge(), {"n_resamples": 1}, "greater than or equal to 2"),
        (Ridge(), {"n_resamples": 10**6}, "less than or equal to 100000"),
        (Ridge(), {"resampler": [np.arange(9)]}, "at least 2 resamples"),
        (Ridge(), {"resampler": [[0, 1], [2, 99]]}, "Resample 2 .* 0 to 41"),
        (Ridge(), {"resampler": "bootstrapp"}, "Did you mean 'bootstrap'"),
        (Ridge(), {"resampler": ShuffleSplit().split(X)}, "Give the splitter itself"),
        (Ridge(), {"loss": np.array(["squared", "log"])}, "loss cannot be"),
        (Ridge(), {"time_budget": float("inf")}, "finite number"),
        (Ridge(), {"ray_address": 6379}, "valid string"),
        (Ridge(), {"true_values": f}, "needs X_test"),
        (Ridge(), {"X_test": X, "y_test": y, "true_values": f[:5]}, "5 true_values for 60"),
        (Ridge(), {"X_test": X}, "Give y_test"),
        (Ridge(), {"X_test": X[:, :2], "y_test": y}, "same columns"),
        (Ridge(), {"loss": "log"}, "for classifiers"),
        (Ridge(), {"loss": "poisson"}, "not negative"),
        (Ridge(), {"test_size": 30}, "less than 1"),
        (Ridge(), {"seeed": 1}, "Did you mean 'seed'"),
        (Ridge(), {"groups": np.arange(60) % 4}, "Too few groups"),
        (Ridge(), {"groups": np.ones((60, 2))}, "one value for each row"),
        (Ridge(), {"sample_weight": np.ones((60, 2))}, "one value for each row"),
        (Ridge(), {"y": pd.date_range("2024", periods=60)}, "not dates"),
        (Ridge(), {"sample_weight": -np.ones(60)}, "negative"),
        (KNeighborsRegressor(), {"sample_weight": np.ones(60)}, "takes no sample weights"),
        (LogisticRegression(), {"y": np.zeros(60)}, "one class"),
        (LogisticRegression(), {"X": np.zeros((3000, 1)), "y": np.arange(3000)}, "limit of 1,000"),
        (KMeans(), {}, "not a supervised model"),
        (Ridge, {}, "not an estimator"),
        (GridSearchCV(Ridge(), {"alpha": [1]}), {}, "Fit the search first"),
    ],
)
def test_bad_input_names_the_cause(model, arguments, message):
    with pytest.raises(BadInput, match=message):
        bias_variance(model, **{"X": X, "y": y} | arguments)


def test_a_simulation_that_ignores_its_generator_is_refused():
    with pytest.raises(BadInput, match="same rows every time"):
        simulate(Ridge(), lambda rows, rng: linear(rows), n_train=30)


def test_times_may_be_durations():
    days = np.arange(60)
    expected = bias_variance(Ridge(), X, y, time=days).metrics
    assert bias_variance(Ridge(), X, y, time=pd.to_timedelta(days, "D")).metrics == expected


def test_columns_may_have_two_levels():
    frame = pd.DataFrame(X, columns=pd.MultiIndex.from_product([["a", "b"], ["min", "max"]]))
    assert "('a', 'min')" in [profile.column for profile in diagnose(Ridge(), frame, y, remedy_fits=0).features]


def test_a_job_past_the_machines_memory_is_refused():
    huge = np.broadcast_to(0.0, (5_000_000, 90_000))
    with pytest.raises(BadInput, match="GB of memory"):
        bias_variance(Ridge(), huge, np.zeros(len(huge)), X_test=huge[:5], y_test=np.zeros(5))


@pytest.mark.parametrize(
    ("fault", "message"), [("raise", "the moon is full"), ("nan", "NaN"), ("memory", "MemoryError")]
)
def test_a_failed_refit_stops_the_job_with_the_models_own_error(fault, message):
    with pytest.raises(CouldNotFinish, match=message):
        bias_variance(Faulty(fault), X, y)


def test_options_are_keyword_only_and_mlflow_is_never_imported():
    parameters = inspect.signature(bias_variance).parameters
    assert parameters["resampler"].kind is inspect.Parameter.KEYWORD_ONLY
    assert parameters["test_size"].default == 0.3
    script = (
        "import sys, bv_mlflow; from sklearn import datasets, linear_model as lm;"
        "print(bv_mlflow.diagnose(lm.Ridge(), *datasets.load_diabetes(return_X_y=True)));"
        "assert not {'mlflow', 'ray'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
