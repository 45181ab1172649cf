from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeRegressor
from support import ROOT, linear, split

from bv_mlflow import BadInput, Policy, diagnose
from bv_mlflow.gating.paired import paired
from bv_mlflow.gating.policy_file import read_policy
from bv_mlflow.gating.rules import judge


@cache
def ridge(alpha, test_rows=2000, splits=3):
    return measured(Ridge(alpha), split(linear, test_rows=test_rows), splits)


def measured(model, data, splits=3):
    return diagnose(model, **data, n_resamples=splits, remedy_fits=0, noise_variance=1)


def failures(candidate, champion, columns=None, **policy):
    checks = judge(candidate, champion, Policy(**{"refits_only": True} | policy), columns or {})
    return [check.name for check in checks if check.outcome != "passed"]


def test_an_equal_candidate_passes_and_a_worse_one_does_not():
    assert failures(ridge(2), ridge(1)) == []
    assert failures(ridge(70), ridge(1)) == ["Loss of the refits"]


def test_plans_of_different_length_pair_on_what_they_share():
    longer, shorter = paired(ridge(1, splits=6), ridge(1, splits=2))
    assert (longer.terms.expected_loss - shorter.terms.expected_loss).interval() == (0, 0)
    assert longer.terms.variance.value == shorter.terms.variance.value


def test_more_variance_is_rejected_unless_the_loss_is_credibly_lower():
    neighbours = measured(KNeighborsRegressor(2), split(linear, test_rows=2000))
    assert failures(neighbours, ridge(1), max_loss_increase=2) == ["Variance, as a share of the champion's loss"]
    assert failures(neighbours, ridge(900)) == []


def test_a_test_set_too_small_to_notice_does_not_pass():
    assert failures(ridge(1, 25), ridge(2, 25)) == ["Largest regression that could hide"]


def test_only_a_model_that_draws_at_random_has_an_error_from_its_seed():
    assert ridge(1).basis.evidence.seed_error() == pytest.approx(0, abs=1e-9)
    random = measured(ExtraTreeRegressor(max_depth=3), split(linear, test_rows=2000), splits=8).basis
    assert random.evidence.seed_error() > 0.05 * random.expected_loss


def test_proof_can_be_asked_for():
    assert failures(ridge(25), ridge(1)) == []
    assert failures(ridge(25), ridge(1), prove_no_worse=True) == ["Loss of the refits"]


def test_a_champion_whose_loss_is_0():
    exact = split(lambda rows, seed: linear(rows, seed, noise=0))
    perfect = measured(LinearRegression(), exact)
    assert failures(perfect, perfect, metrics={"variance": {"max_increase": 0}}) == []
    assert "Loss of the refits" in failures(measured(Ridge(50), exact), perfect)


def test_missing_or_nan_evidence_never_passes():
    assert "Loss of the registered model" in failures(ridge(1), ridge(1), refits_only=False)
    assert failures(ridge(1), None, metrics={"noise": {"max": 9}}) == ["noise at most"]
    broken = ridge(1).model_copy(update={"train_loss": np.nan})
    assert len(failures(broken, ridge(1), metrics={"train_loss": {"min": 0, "max": 9, "max_increase": 9}})) == 3


def test_limits_on_metrics_verdicts_and_slices():
    assert failures(ridge(1), None, metrics={"bv/expected_loss": {"min": 0.5, "max": 0.6}}) == ["expected_loss at most"]
    assert failures(ridge(900), None, forbidden_verdicts=["underfit"]) == ["Verdict"]
    where = {"zone": pd.Series(np.where(np.abs(linear(2000, 999)[2]) > 4, "edge", "middle"))}
    limits = [{"column": "zone", "max_increase": "10%"}, {"column": "zone", "value": "moon", "max_loss": 9}]
    assert failures(ridge(50), ridge(1), where, max_loss_increase=1, slices=limits) == [
        "Loss of the refits where zone = edge",
        "Slice zone = moon",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_loss_increse: 1", "Did you mean 'max_loss_increase'"),
        ("metrics: {varience: {max: 1}}", "Did you mean 'variance'"),
        ("metrics: {variance: {maxx: 1}}", "Did you mean 'max'"),
        ("max_loss_increase: .nan", "finite"),
        ("max_loss_increase: 5", "Write 5% or 500%"),
        ("slices: [{column: zone, max_increase: 10}]", "Write 10% or 1000%"),
        ("forbidden_verdicts: [overfitted]", "'overfit'"),
        ("beat_constant: true\nbeat_constant: false", "twice"),
        ("[unclosed", "cannot be read"),
    ],
)
def test_a_faulty_policy_is_refused(text, message):
    Path("policy.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_policy("policy.yaml")


def test_a_large_increase_is_stored_and_read_again():
    policy = read_policy({"max_loss_increase": "500%"})
    assert Policy.model_validate(policy.model_dump()).max_loss_increase == 5


def test_the_example_policy_is_valid():
    assert read_policy(ROOT / "pipelines/policy.yaml").metrics
