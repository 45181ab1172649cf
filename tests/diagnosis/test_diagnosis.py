import numpy as np
import pandas as pd
import pytest
from sklearn import neighbors
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import linear, ring, sine, split, table

from bv_mlflow import BadInput, diagnose


def states(diagnosis):
    return {check.code: check.state for check in diagnosis.checks}


@pytest.mark.parametrize(
    ("model", "world", "verdict"),
    [
        (LinearRegression(), sine, "underfit"),
        (DecisionTreeRegressor(), sine, "overfit"),
        (LinearRegression(), linear, "balanced"),
        (DecisionTreeRegressor(max_depth=2), linear, "both"),
        (LogisticRegression(), ring, "underfit"),
        (DecisionTreeClassifier(), ring, "overfit"),
    ],
)
def test_verdicts_and_the_floor_where_the_truth_is_known(model, world, verdict):
    diagnosis = diagnose(model, **split(world), remedy_fits=0)
    _, y, f = world(1000, 999)
    assert diagnosis.verdict == verdict
    assert diagnosis.noise_floor == pytest.approx(np.mean((y - f) ** 2), rel=0.2)
    assert states(diagnosis) == {
        "BV001": "passed",
        "BV002": "passed",
        "BV003": "not applicable",
        "BV004": "not applicable",
    }


def test_what_the_user_knows_replaces_the_floor():
    data, model = split(sine), LinearRegression()
    assert diagnose(model, **data, noise_variance=0.52, remedy_fits=0).verdict == "balanced"
    assert "yet a remedy takes" in diagnose(model, **data, noise_variance=0.52).reason
    assert diagnose(model, **data, target_loss=1).verdict == "balanced"
    known = diagnose(model, **data, true_values=sine(1000, 999)[2], remedy_fits=0)
    assert (known.floor_source, known.references) == ("true values", {})


def test_a_tiny_test_set_is_inconclusive_and_says_what_would_settle_it():
    diagnosis = diagnose(DecisionTreeRegressor(max_depth=3), **split(linear, 100, 6), remedy_fits=0)
    assert diagnosis.verdict == "inconclusive"
    assert "More test rows" in diagnosis.reason


def test_other_estimates_are_reported_but_the_verdict_rests_on_disjoint_splits():
    default, classic = (
        diagnose(neighbors.KNeighborsClassifier(1), **split(ring), remedy_fits=0, **o)
        for o in ({}, {"loss": "zero_one"})
    )
    assert classic.decomposition.resampler == "bootstrap"
    assert (classic.verdict, classic.basis.variance) == (default.verdict, default.decomposition.variance)


def test_an_easier_test_set_is_a_mismatch():
    diagnosis = diagnose(Ridge(), **split(linear) | {"y_test": linear(1000, 999)[2]}, noise_variance=0)
    assert (diagnosis.verdict, states(diagnosis)["BV001"]) == ("mismatch", "failed")


def test_leaked_rows_are_a_mismatch_and_honest_duplicates_are_not():
    data = split(linear)
    data["X"][:30], data["y"][:30] = data["X_test"][:30], data["y_test"][:30]
    assert states(diagnose(Ridge(), **data, noise_variance=1))["BV002"] == "failed"
    for seed in range(8):
        coarse = {name: np.round(values) for name, values in split(linear, seed=seed).items()}
        assert diagnose(Ridge(), **coarse, noise_variance=1, n_resamples=2).verdict != "mismatch"


def test_refits_that_do_not_converge_are_a_finding():
    diagnosis = diagnose(LogisticRegression(max_iter=1), **split(ring), remedy_fits=0, n_resamples=2)
    assert "12 of 12 refits did not converge" in diagnosis.findings[0]


def test_references_take_categories_dates_and_gaps():
    rng, data = np.random.default_rng(0), table(900)
    data["kind"] = rng.choice(["x", "y", None], 900)
    data["day"] = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(days := rng.integers(300, size=900), "D")
    data["y"] += 3 * (data.kind == "x") + days / 50
    data.loc[::9, "d"] = np.nan
    diagnosis = diagnose(DummyRegressor(), data, "y")
    assert diagnosis.noise_floor == pytest.approx(1, abs=0.25)
    assert [remedy.kind for remedy in diagnosis.remedies] == ["reference"]


def test_regions_and_slices_that_stand_out_are_named_and_others_are_not():
    data = table(3000).assign(site=np.arange(3000) % 3)
    calm = diagnose(Ridge(), data, "y", slices="site", noise_variance=1)
    assert not any(region.stands_out for profile in (*calm.features, *calm.slices) for region in profile.regions)
    data["y"] += 3 * (data.site == 1) * np.sign(data.d)
    rough = diagnose(Ridge(), data, "y", slices="site", noise_variance=1, remedy_fits=0)
    assert [(r.label, r.stands_out) for r in rough.slices[0].regions if r.stands_out] == [("1", ["bias_squared"])]
    assert rough.features[0].column == "site"
    assert rough.unstable_rows[0].variance == rough.decomposition.per_case.variance.max()
    with pytest.raises(BadInput, match="Did you mean 'site'"):
        diagnose(Ridge(), data, "y", slices="sites")


def test_where_it_errs_is_found_in_any_column_of_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 300))
    y = X[:, 0] + rng.normal(size=3000) * np.where(X[:, 280] > 0.85, 4, 1)
    diagnosis = diagnose(Ridge(), X, y, noise_variance=1, remedy_fits=0, n_resamples=2)
    first, per_case = diagnosis.features[0], diagnosis.decomposition.per_case
    assert (first.column, first.regions[-1].stands_out) == ("column 280", ["bias_squared"])
    in_top_fifth = per_case.expected_loss.to_numpy()[np.argsort(X[per_case.index, 280])[-180:]]
    assert first.regions[-1].loss.value == pytest.approx(in_top_fifth.mean())
