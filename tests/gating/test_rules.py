"""The rules, on models that are fitted here. Nothing is stored."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor
from support import linear, open_job, train_test

from bv_mlflow import Policy
from bv_mlflow.diagnosis.advise import advise
from bv_mlflow.diagnosis.measure import measure, with_registered_weights
from bv_mlflow.diagnosis.paired import paired_terms
from bv_mlflow.diagnosis.scorers import own_measures, read_scorers
from bv_mlflow.gating.contender import Contender
from bv_mlflow.gating.rules import judge
from bv_mlflow.options import AdviceOptions
from bv_mlflow.results.decision import Decision

LINE = train_test(linear, 400, 2000)


def events(shift):
    def world(rows, seed):
        X, _, f = linear(rows, seed)
        return X, np.random.default_rng([seed, 1]).binomial(1, expit(0.7 * f + shift)), None

    return train_test(world, 1500, 2000, classify=True)


def contender(model, data=LINE, trained_on=None, splits=2):
    with open_job(model.fit(*trained_on or (data.train.X, data.train.y)), data, n_resamples=splits) as job:
        measurement = with_registered_weights(job, measure(job))
        diagnosis = advise(job, measurement, AdviceOptions(remedy_fits=0, noise_variance=1), may_train_on_test=True)
    return Contender.of("v", job.model.description.objective, measurement, diagnosis)


def decide(candidate, champion, data=LINE, scoring=(), columns=None, **policy):
    own = own_measures(read_scorers(scoring), data)
    checks = judge(candidate, [champion] if champion else [], data, Policy(**policy), own, columns or {})
    return Decision(checks=checks, against=None, note="", policy=Policy())


def unmet(decision):
    return [check.name for check in decision.deciding]


def only(columns, learner):
    return make_pipeline(make_column_transformer(("passthrough", columns)), learner)


def everything(data):
    return np.vstack([data.train.X, data.test.X]), np.concatenate([data.train.y, data.test.y])


def boosted(**settings):
    return LGBMRegressor(**{"n_estimators": 40, "num_leaves": 8, "verbose": -1, "n_jobs": 1} | settings)


def test_an_equal_candidate_passes_and_a_worse_one_does_not():
    champion = contender(Ridge(1))
    assert decide(contender(Ridge(2)), champion).passed
    assert unmet(decide(contender(Ridge(70)), champion)) == ["Squared error as served", "Squared error when refitted"]


def test_a_far_worse_model_with_wild_errors_gets_a_possible_interval():
    wild = contender(Ridge(1))
    spoilt = wild.registered.values + 100 * (np.arange(2000) < 3)[:, None, None]
    check = decide(replace(wild, registered=replace(wild.registered, values=spoilt)), contender(Ridge(1))).deciding[0]
    assert (check.outcome, check.value > 10, check.interval[0] > 0) == ("failed", True, True)


def test_where_the_loss_is_mostly_noise_limits_are_shares_of_what_there_is_to_gain():
    noisy = train_test(lambda rows, seed: linear(rows, seed, noise=9), 5000, 20_000)
    decision = decide(contender(Ridge(4000), noisy), contender(Ridge(1), noisy), noisy)
    assert decision.outcome == "rejected"
    assert decision.deciding[0].value < 0.02


def test_a_test_set_too_small_to_notice_cannot_judge_and_says_how_many_rows_would():
    small = train_test(linear, 400, 25)
    decision = decide(contender(Ridge(2), small), contender(Ridge(1), small), small)
    assert (decision.outcome, decision.passed) == ("could not judge", False)
    assert "Pin about" in decision.deciding[0].detail


def test_a_regressor_is_judged_by_the_loss_that_it_was_trained_for():
    high = contender(boosted(objective="quantile", alpha=0.9))
    assert decide(high, None).passed
    assert decide(contender(boosted()), high).outcome == "could not judge"
    worse = decide(contender(boosted(objective="quantile", alpha=0.9, n_estimators=8)), high)
    assert (worse.outcome, unmet(worse)[0]) == ("rejected", "Pinball loss at 0.9 as served")


def test_a_better_estimate_of_the_mean_may_have_another_loss():
    def counts(rows, seed):
        X, _, f = linear(rows, seed)
        return X, np.random.default_rng([seed, 1]).poisson(np.exp(f / 3)), None

    data = train_test(counts, 1000, 2000)
    assert decide(contender(PoissonRegressor(alpha=0), data), contender(Ridge(), data), data).passed


def test_a_threshold_that_flags_nobody_is_rejected_and_its_class_is_named():
    data = events(-1)
    sound, blind = (contender(FixedThresholdClassifier(LogisticRegression(), threshold=t), data) for t in (0.4, 0.99))
    assert {"Label error (1 − balanced accuracy) as served", "Recall of the class '1'"} <= set(
        unmet(decide(blind, sound, data))
    )


def test_class_weights_pass_alone_and_where_measures_disagree_scoring_settles_it():
    data = events(-3)
    weighted, weak = (
        contender(LogisticRegression(class_weight="balanced"), data),
        contender(only([1], LogisticRegression()), data),
    )
    assert decide(weighted, None, data).passed
    assert decide(weighted, weak, data).outcome == "could not judge"
    assert decide(weighted, weak, data, ["roc_auc"]).passed
    assert decide(weighted, weak, data, ["neg_brier_score"]).outcome == "rejected"


def test_a_classifier_without_probabilities_is_judged_by_its_margins():
    data = events(0)
    svm = contender(LinearSVC(), data)
    assert decide(svm, contender(LogisticRegression(), data), data).passed
    assert decide(contender(only([1], LogisticRegression()), data), svm, data).outcome == "rejected"
    assert decide(svm, svm, data, ["neg_log_loss"]).outcome == "could not judge"


def cost(y_true, y_pred):
    return np.mean(np.abs(y_true - y_pred))


@pytest.mark.parametrize("measure", [cost, make_scorer(cost), make_scorer(cost, greater_is_better=False), "r2"])
def test_a_teams_measure_is_never_read_the_wrong_way_round(measure):
    good, bad = contender(Ridge(1)), contender(Ridge(150))
    assert (decide(good, bad, scoring=[measure]).outcome, decide(bad, good, scoring=[measure]).outcome) == (
        "passed",
        "rejected",
    )


@pytest.mark.parametrize(
    "model",
    [
        boosted(num_leaves=31),
        boosted(subsample=0.7, subsample_freq=1),
        RandomForestRegressor(15),
        KNeighborsRegressor(3),
    ],
    ids=["exact", "subsampled", "forest", "neighbours"],
)
def test_refits_show_what_a_model_was_trained_on(model):
    data = train_test(linear, 1400, 600)
    X, y = everything(data)
    most = np.random.default_rng(0).permutation(2000)[:1600]
    honest, all_rows, most_rows, others, broken = (
        contender(model, data, rows).exposure
        for rows in (None, (X, y), (X[most], y[most]), linear(9000, 5)[:2], (X, y + 0.4))
    )
    assert (honest.state, honest.has_more_rows) == ("unseen", False)
    assert (all_rows.refits_stand_in, most_rows.refits_stand_in) == (True, True)
    assert (others.state, others.has_more_rows) == ("unseen", True)
    assert not broken.refits_stand_in


def test_seeing_the_test_rows_helps_neither_a_candidate_nor_a_champion():
    data = train_test(linear, 1400, 600)
    line, leaky = contender(Ridge(), data), contender(HistGradientBoostingRegressor(), data, everything(data))
    assert leaky.diagnosis.registered_loss < line.diagnosis.registered_loss
    assert unmet(decide(leaky, line, data)) == ["Squared error when refitted"]
    assert decide(line, leaky, data).passed


def test_refits_only_cannot_hide_a_frozen_part_that_saw_the_test_rows():
    data = events(0)
    rows = {"all": everything(data), "training": (data.train.X, data.train.y)}
    outcomes = {}
    for name, (X, y) in rows.items():
        frozen = FrozenEstimator(RandomForestClassifier(15, min_samples_leaf=3, random_state=0).fit(X, y))
        outcomes[name] = decide(contender(CalibratedClassifierCV(frozen), data), None, data, refits_only=True).outcome
    assert outcomes == {"all": "could not judge", "training": "passed"}


def test_other_forbidden_verdicts_drop_no_check_of_the_evidence():
    broken = contender(Ridge(), trained_on=(LINE.train.X, LINE.train.y + 1))
    assert "BV003" in unmet(decide(broken, None, forbidden_verdicts=["overfit"]))[0]
    assert decide(broken, None, waive=["BV003"]).passed


def test_plans_of_different_length_pair_on_what_they_share():
    longer, shorter = paired_terms(*(contender(Ridge(1), splits=splits).diagnosis.basis for splits in (6, 2)))
    assert (longer.expected_loss - shorter.expected_loss).interval() == (0, 0)
    assert np.array_equal(longer.variance.shared, shorter.variance.shared)


def test_a_limit_on_variance_holds_unless_the_loss_is_credibly_lower():
    neighbours, limits = contender(KNeighborsRegressor(2)), {"max_variance_increase": 0.1, "max_loss_increase": "200%"}
    assert unmet(decide(neighbours, contender(Ridge(1)), **limits)) == ["Variance, as a share of the champion's loss"]
    assert decide(neighbours, contender(Ridge(900)), **limits).passed


def test_only_a_model_that_draws_at_random_has_an_error_from_its_seed():
    from bv_mlflow.diagnosis.measures import loss_measure, seed_error

    squared = loss_measure(LINE, "squared")
    assert seed_error(squared.of_each(contender(Ridge(1)).refits)) == pytest.approx(0, abs=1e-9)
    random = contender(ExtraTreeRegressor(max_depth=3), splits=4)
    assert seed_error(squared.of_each(random.refits)) > 0.05 * random.diagnosis.basis.expected_loss


def test_proof_can_be_asked_for():
    assert decide(contender(Ridge(17)), contender(Ridge(1))).passed
    assert not decide(contender(Ridge(17)), contender(Ridge(1)), prove_no_worse=True).passed


def test_a_champion_whose_loss_is_0():
    exact = train_test(lambda rows, seed: linear(rows, seed, noise=0), 400, 1000)
    perfect = contender(LinearRegression(), exact)
    assert decide(perfect, perfect, exact, metrics={"variance": {"max_increase": 0}}).passed
    assert decide(contender(Ridge(50), exact), perfect, exact).outcome == "rejected"


def test_missing_or_nan_evidence_never_passes():
    sound = contender(Ridge(1))
    assert not decide(replace(sound, registered=None), sound).passed
    assert not decide(sound, replace(sound, registered=None)).passed
    assert unmet(decide(sound, None, metrics={"noise": {"max": 9}})) == ["noise at most"]
    broken = replace(sound, diagnosis=sound.diagnosis.model_copy(update={"train_loss": np.nan}))
    assert len(unmet(decide(broken, sound, metrics={"train_loss": {"min": 0, "max": 9, "max_increase": 0.9}}))) == 3


def test_limits_on_metrics_scores_and_verdicts():
    sound = contender(Ridge(1))
    assert unmet(decide(sound, None, metrics={"bv/expected_loss": {"min": 0.5, "max": 0.6}})) == [
        "expected_loss at most"
    ]
    assert unmet(decide(sound, None, scoring=["r2"], metrics={"score/r2": {"min": 0.9}})) == ["score/r2 at least"]
    assert unmet(decide(contender(Ridge(900)), None, forbidden_verdicts=["underfit"])) == ["Verdict"]


def test_a_limit_on_slices_covers_every_row():
    sound = contender(Ridge(1))
    shops = np.append(np.arange(1990) % 60, [77] * 10)
    spoilt = replace(
        sound, registered=replace(sound.registered, values=sound.registered.values + 3 * (shops == 77)[:, None, None])
    )
    columns = {"shop": pd.Series(shops).map("s{}".format), "depth": pd.Series(42 + np.arange(2000) / 1e7)}
    limits = [
        {"column": "shop", "max_loss": 3},
        {"column": "depth", "max_loss": 9},
        {"column": "shop", "value": "moon", "max_loss": 9},
    ]
    decision = decide(spoilt, None, columns=columns, slices=limits)
    assert unmet(decision) == ["Loss where shop = s77, as served", "Slice shop = moon"]
    assert len({check.name for check in decision.checks if "depth" in check.name}) == 10
