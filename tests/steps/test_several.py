"""compare, sweep and the evaluator plugin."""

import subprocess
import sys
from pathlib import Path

import mlflow
import pytest
from mlflow.models import MetricThreshold
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support import QUICK, QUICK_FLAGS, cli, cli_json, table

import bv_mlflow
from bv_mlflow import BadInput

TRAIN, TEST = table(), table(1000, 1)


def test_compare_ranks_explains_and_lists_what_differs(registry):
    uris = [registry.add(DecisionTreeRegressor(max_depth=depth), TRAIN) for depth in (1, None)]
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)
    printed = cli_json("compare", *uris, "--data", "train.csv", "--test-data", "test.csv", *QUICK_FLAGS)
    assert printed["why"].startswith("v2 is best. Squared error as served is ")
    assert printed["differing"] == {"max_depth": ["None", "1"]}
    assert printed["models"][1]["behind"]["expected_loss"]["low"] > 0
    assert (
        "One change for each"
        in Path(registry.client.download_artifacts(printed["run_id"], "bias_variance/report.html")).read_text()
    )
    assert len(registry.runs()) == 3
    assert "v2 is best" in str(bv_mlflow.compare(uris, "train.csv", **QUICK))
    assert len(registry.runs()) == 4


def test_a_comparison_gives_the_gates_figures_and_ranks_broken_weights_last(registry):
    uris = [registry.add(model, TRAIN) for model in (Ridge(100), DecisionTreeRegressor())]
    uris.append(registry.add(Ridge(), TRAIN.assign(y=-TRAIN.y)))
    options = {"test_data": TEST, "remedy_fits": 0, "noise_variance": 1}
    comparison, gate = (
        bv_mlflow.compare(uris, TRAIN, **options),
        bv_mlflow.gate(uris[1], TRAIN, against=1, **options).gate,
    )
    line, tree, broken = comparison.entries
    assert (line.label, broken.label) == ("v1", "v3")
    assert {name: (c.value, (c.low, c.high)) for name, c in tree.changes.items()} == {
        check.name: (check.value, pytest.approx(check.interval)) for check in gate.checks if check.rule == "rival"
    }
    assert tree.term_gaps == gate.term_gaps
    variances = [entry.analysis.metrics["bv/variance"] for entry in (tree, line)]
    assert tree.behind["variance"].value == pytest.approx(variances[0] - variances[1])


def test_a_sweep_gives_the_gain_over_the_present_value(registry):
    result = bv_mlflow.sweep(
        registry.add(Ridge(300), TRAIN), TRAIN, test_data=TEST, param="alpha=1,3000", n_resamples=2
    )
    best, present = result.best.decomposition, result.present.decomposition
    assert (result.present.value, len(result.points)) == (300, 2)
    assert result.best.change.value == pytest.approx(best.expected_loss / present.expected_loss - 1)
    assert "than that of the present value, 300, which is beyond chance" in str(result)
    runs = {run.info.run_name: run.data for run in registry.runs()}
    assert set(runs) == {"m v1 sweep of alpha", "m v1 with alpha=1", "m v1 with alpha=3000"}
    assert runs["m v1 sweep of alpha"].metrics["bv/expected_loss"] == best.expected_loss


def test_different_pins_are_never_ranked_together(registry):
    uris = [registry.add(Ridge(), TRAIN.abs(), name) for name in ("m", "n")]
    bv_mlflow.run(uris[0], TRAIN.abs(), test_data=TEST.abs(), **QUICK)
    bv_mlflow.run(uris[1], TRAIN.abs(), **QUICK)
    with pytest.raises(BadInput, match="different test sets"):
        bv_mlflow.compare(uris, TRAIN.abs())
    with pytest.raises(BadInput, match="two different"):
        bv_mlflow.compare(["models:/m/1", "models:/m/latest"], TRAIN)


@pytest.mark.parametrize("param", ["alpha=1,1", {"alpha": 1}, {"alpha": "1,2"}, ["alpha", 1, 2]])
def test_a_sweep_needs_two_values_of_one_hyperparameter(param):
    with pytest.raises(BadInput, match="at least two values"):
        bv_mlflow.sweep("models:/m/1", TRAIN, param=param)


def test_a_sweep_logs_a_child_for_each_value_and_marks_the_best(registry):
    uri = registry.add(make_pipeline(StandardScaler(), DecisionTreeRegressor()), TRAIN)
    result = bv_mlflow.sweep(uri, TRAIN, test_data=TEST, param="min_samples_leaf=1,5,60", n_resamples=3)
    bias, variance = ([getattr(p.decomposition, term) for p in result.points] for term in ("bias_squared", "variance"))
    assert result.best.value == 5
    assert bias[2] > bias[0]
    assert variance[0] > variance[1]
    children = {run.info.run_id: run.data for run in registry.runs() if "mlflow.parentRunId" in run.data.tags}
    assert [children[p.run_id].tags["bv.best"] for p in result.points] == ["false", "true", "false"]
    assert children[result.best.run_id].params["model.decisiontreeregressor__min_samples_leaf"] == "5"
    assert registry.tags(1) == {}
    assert result.plot().get_xlabel().endswith("min_samples_leaf")

    TRAIN.to_csv("train.csv", index=False)
    assert (
        cli_json("sweep", uri, "--data", "train.csv", "--param", "max_depth=1,None", "--n-resamples", "2")["best"]
        is None
    )
    assert (
        "Did you mean"
        in cli("sweep", uri, "--data", "train.csv", "--param", "decisiontreeregressor__depth=1,2", expect=2).stderr
    )


def test_the_evaluator_gives_results_that_mlflow_validates(registry):
    def evaluate(uri):
        config = {"training_data": TRAIN, **QUICK}
        with mlflow.start_run(experiment_id=registry.training):
            return mlflow.models.evaluate(
                uri, TEST, targets="y", model_type="regressor", evaluators="bias_variance", evaluator_config=config
            )

    line, tree = evaluate(registry.add(Ridge(), TRAIN)), evaluate(registry.add(DecisionTreeRegressor(), TRAIN))
    assert registry.runs("training")[0].data.metrics["bv/variance"] == tree.metrics["bv/variance"]
    thresholds = {"bv/variance": MetricThreshold(threshold=0.2, greater_is_better=False)}
    mlflow.validate_evaluation_results(thresholds, line)
    with pytest.raises(Exception, match="bv/variance"):
        mlflow.validate_evaluation_results(thresholds, tree)
    assert registry.runs("bv-mlflow test sets") == []


def test_evaluations_that_do_not_ask_for_it_load_nothing_of_it(registry):
    script = (
        "import sys, mlflow, pandas as pd; data = pd.DataFrame({'y': [1.0, 2, 4], 'p': [1.0, 2, 3]});"
        "result = mlflow.models.evaluate(data=data, targets='y', predictions='p', model_type='regressor');"
        "print([name for name in result.metrics if 'bv' in name], sorted(m for m in sys.modules if 'bv_mlflow' in m))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[] ['bv_mlflow', 'bv_mlflow.evaluator']", done.stderr


def test_a_comparison_and_a_sweep_go_by_a_teams_own_measure(registry):
    train, test = (rows.assign(y=rows.y + 20 * (rows.index % 5 == 0)) for rows in (TRAIN, TEST))
    uris = [
        registry.add(HistGradientBoostingRegressor(loss, max_depth=2), train)
        for loss in ("squared_error", "absolute_error")
    ]
    options = {"test_data": test, "scoring": "neg_median_absolute_error", "n_resamples": 2}
    assert bv_mlflow.compare(uris, train, **options, remedy_fits=0).why.startswith("v2 is best. Neg_median")
    assert (
        bv_mlflow.sweep(uris[0], train, param="loss=squared_error,absolute_error", **options).best.value
        == "absolute_error"
    )
