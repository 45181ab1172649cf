from pathlib import Path

import mlflow
import pytest
import xgboost
from estimators import Spy, fits
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.tree import DecisionTreeRegressor
from support import QUICK, QUICK_FLAGS, cli_json, table

import bv_mlflow
from bv_mlflow import BadInput, CouldNotFinish
from bv_mlflow.results.measurement import Predictions
from bv_mlflow.tracking import publish

TRAIN, TEST = table(), table(1000, 1)


@pytest.fixture
def champion(registry):
    """Version 1, which is a little too regularised."""
    bv_mlflow.pin("m", test_data=TEST, target="y")
    registry.add(Ridge(80), TRAIN)
    registry.client.set_registered_model_alias("m", "champion", "1")
    return registry


def gate(uri, **options):
    return bv_mlflow.gate(uri, TRAIN, **QUICK | options)


def failed(analysis):
    return [check.name for check in analysis.gate.checks if check.outcome != "passed"]


def test_a_worse_version_is_rejected_and_a_better_one_promoted(champion):
    TRAIN.to_csv("train.csv", index=False)
    flags = ["--data", "train.csv", "--promote", "champion", *QUICK_FLAGS]
    rejected = cli_json("gate", champion.add(DecisionTreeRegressor(), TRAIN), *flags, expect=3)
    assert (rejected["passed"], champion.tags(2)["bv.gate"], champion.aliases()) == (False, "rejected", {"champion": 1})
    check = rejected["checks"][0]
    assert (check["outcome"], check["limit"]) == ("failed", 0.02)
    assert 0 < check["interval"][0] < check["value"]
    assert champion.client.get_run(rejected["run_id"]).info.status == "FINISHED"
    report = Path(champion.client.download_artifacts(rejected["run_id"], "bias_variance/report.html")).read_text()
    assert ">rejected</span> Squared error" in report
    assert "max_loss_increase: 0.02" in report

    passed = cli_json("gate", champion.add(Ridge(), TRAIN), *flags)
    assert (passed["promoted"], champion.tags(3)["bv.gate"], champion.aliases()) == (
        "champion",
        "passed",
        {"champion": 3},
    )
    assert passed["against_run_id"] == rejected["against_run_id"] == champion.tags(1)["bv.run_id"]


def test_an_analysed_champion_costs_no_refits(registry, tmp_path):
    folder = str(tmp_path / "fits")
    bv_mlflow.run(registry.add(Spy(folder), TRAIN), TRAIN, test_data=TEST, **QUICK)
    registry.client.set_registered_model_alias("m", "champion", "1")
    before = len(fits(folder))
    assert gate(registry.add(Ridge(), TRAIN)).passed
    assert len(fits(folder)) == before


@pytest.mark.quick
def test_good_hyperparameters_with_bad_weights_are_rejected(champion):
    uri = champion.add(Ridge(), TRAIN.assign(y=TRAIN.y + 0.65))
    assert "Squared error as served" in failed(gate(uri))


def test_without_a_champion_the_absolute_checks_decide(registry):
    constant = gate(registry.add(DummyRegressor(), TRAIN), test_data=TEST, promote="champion")
    assert (constant.passed, registry.aliases()) == (False, {})
    assert "no 'champion' yet" in constant.gate.note
    uri = registry.add(Ridge(), TRAIN)
    with pytest.raises(BadInput, match="no alias 'champion'"):
        gate(uri, against="champion")
    assert gate(uri, promote="champion").passed
    assert "already" in gate(uri, promote="champion").gate.note


def test_versions_that_take_different_columns_are_paired(champion):
    assert "Squared error when refitted" in failed(gate(champion.add(Ridge(), TRAIN.drop(columns="b"))))


def test_what_if_and_bad_aliases_cannot_promote(champion):
    uri = champion.add(Ridge(), TRAIN)
    for options in (
        {"params": {"alpha": 2}, "promote": "champion"},
        {"promote": "latest"},
        {"promote": True},
        {"against": 7},
        {"loss": "zero_one", "policy": {"metrics": {"expected_loss": {"max": 1}}}},
    ):
        with pytest.raises(BadInput):
            gate(uri, **options)
    assert gate(
        uri,
        params={"alpha": 2},
    ).passed
    assert champion.tags(2) == {}


def test_an_alias_that_moved_meanwhile_is_left_where_it_is(champion, monkeypatch):
    uri, _ = champion.add(Ridge(), TRAIN), champion.add(Ridge(2), TRAIN)
    to_version = publish.to_version

    def moved_by_someone(run, analysis, *more):
        to_version(run, analysis, *more)
        if analysis.gate:
            champion.client.set_registered_model_alias("m", "champion", "3")

    monkeypatch.setattr(publish, "to_version", moved_by_someone)
    with pytest.raises(CouldNotFinish, match="moved from version 1 to 3"):
        gate(uri, promote="champion")
    assert champion.aliases() == {"champion": 3}


@pytest.mark.parametrize("call", ["log_artifacts", "log_batch", "set_model_version_tag", "set_registered_model_alias"])
def test_a_kill_at_any_write_promotes_nothing_and_pending_finishes_the_job(champion, monkeypatch, call):
    bv_mlflow.run("models:/m/1", TRAIN, **QUICK)
    uri = champion.add(Ridge(), TRAIN)

    def killed(*arguments, **keywords):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mlflow.MlflowClient, call, killed)
        gate(uri, promote="champion")
    assert (champion.aliases(), champion.runs()[0].info.status) == ({"champion": 1}, "KILLED")
    [finished] = bv_mlflow.gate_pending("m", TRAIN, promote="champion", **QUICK)
    assert (finished.reused, champion.aliases(), champion.tags(2)["bv.gate"]) == (True, {"champion": 2}, "passed")


def test_pending_gates_oldest_first_each_against_the_champion_of_its_time(champion):
    for alpha in (1, 80, 900):
        champion.add(Ridge(alpha), TRAIN)
    gated = bv_mlflow.gate_pending("m", TRAIN, promote="champion", **QUICK)
    assert [(a.model.version, a.gate.against, a.passed) for a in gated] == [
        ("2", "1", True),
        ("3", "2", False),
        ("4", "2", False),
    ]
    assert bv_mlflow.gate_pending("m", TRAIN, promote="champion", **QUICK) == []

    champion.log(None, flavor="pyfunc", python_model=lambda model_input: model_input)
    champion.add(Ridge(1), TRAIN)
    with pytest.raises(BadInput, match=r"Version 5 could not be gated.*\nVersion 6: passed"):
        bv_mlflow.gate_pending("m", TRAIN, promote="champion", **QUICK)


def test_could_not_judge_has_its_own_exit_code_and_never_promotes(registry):
    TRAIN.to_csv("train.csv", index=False)
    bv_mlflow.pin("m", test_data=TEST[:20], target="y")
    registry.add(Ridge(), TRAIN)
    registry.client.set_registered_model_alias("m", "champion", "1")
    printed = cli_json(
        "gate",
        registry.add(Ridge(2), TRAIN),
        "--data",
        "train.csv",
        "--promote",
        "champion",
        "--scoring",
        "r2",
        *QUICK_FLAGS,
        expect=4,
    )
    assert (printed["outcome"], printed["passed"], registry.aliases()) == ("could not judge", False, {"champion": 1})
    assert registry.tags(2)["bv.gate"] == "could not judge"
    assert (
        registry.client.get_run(printed["run_id"]).data.metrics["bv/score/r2"]
        == printed["metrics"]["bv/score/r2"]
        > 0.5
    )


def test_a_policy_may_name_the_measure(champion):
    decision = gate(champion.add(Ridge(), TRAIN), policy={"scoring": "neg_mean_absolute_error"}).gate
    assert (decision.passed, decision.checks[0].name) == (True, "Neg_mean_absolute_error as served")


def test_a_native_booster_is_judged_with_all_the_trees_that_mlflow_serves(registry):
    X, params = TRAIN.drop(columns="y"), {"eta": 0.9}
    valid = [(xgboost.DMatrix(TEST.drop(columns="y")[:50], TEST.y[:50]), "valid")]
    booster = xgboost.train(
        params, xgboost.DMatrix(X, TRAIN.y), 99, evals=valid, early_stopping_rounds=20, verbose_eval=False
    )
    uri = registry.log(booster, flavor="xgboost", params=params | {"num_boost_round": 99})
    served = ((mlflow.pyfunc.load_model(uri).predict(TEST.drop(columns="y")) - TEST.y) ** 2).mean()
    metrics = bv_mlflow.run(uri, TRAIN, test_data=TEST, **QUICK).metrics
    assert (metrics["bv/registered_loss"], metrics["bv/test_loss"]) == pytest.approx((served, served), rel=1e-3)


@pytest.mark.parametrize(("model", "is_random"), [(Ridge(), False), (SGDRegressor(), True)])
def test_after_one_split_the_gate_still_knows_what_a_seed_does(registry, model, is_random):
    analysis = bv_mlflow.run(
        registry.add(model, train := table(4000)), train, test_data=TEST, noise_variance=1, remedy_fits=0
    )
    folder = Path(registry.client.download_artifacts(analysis.run_id, "bias_variance"))
    first, second = Predictions.from_npz((folder / "predictions.npz").read_bytes()).refits
    assert (analysis.diagnosis.basis.n_refits, (first.values != second.values).any()) == (6, is_random)
