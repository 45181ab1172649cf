"""Models with different objectives, measured together."""

from sklearn.linear_model import QuantileRegressor, Ridge
from support import QUICK, QUICK_FLAGS, cli_json, table

import bv_mlflow

TRAIN, TEST = table(), table(1000, 1)


def test_a_comparison_follows_its_first_model(registry):
    uris = [registry.add(model, TRAIN) for model in (QuantileRegressor(quantile=0.9, alpha=0), Ridge())]
    comparison = bv_mlflow.compare(uris, TRAIN, test_data=TEST, **QUICK)
    assert [entry.analysis.diagnosis.basis.loss for entry in comparison.entries] == ["pinball:0.9"] * 2
    assert comparison.entries[0].label == "v1"


def test_a_gate_measures_by_both_objectives_unless_a_loss_is_given(registry):
    bv_mlflow.pin("m", test_data=TEST, target="y")
    registry.add(Ridge(), TRAIN)
    registry.client.set_registered_model_alias("m", "champion", "1")
    uri = registry.add(QuantileRegressor(quantile=0.9, alpha=0), TRAIN)

    policy = {"max_variance_increase": "50%", "metrics": {"registered_loss": {"max": 0.3}}}
    analysis = bv_mlflow.gate(uri, TRAIN, policy=policy, **QUICK)
    names = " ".join(check.name for check in analysis.gate.checks).lower()
    assert analysis.diagnosis.basis.loss == "pinball:0.9"
    assert "squared error" in names
    assert "pinball loss at 0.9" in names
    assert analysis.gate.checks[-1].outcome == "passed"

    TRAIN.to_csv("train.csv", index=False)
    printed = cli_json("gate", uri, "--data", "train.csv", "--loss", "pinball:0.1", *QUICK_FLAGS, expect=3)
    names = " ".join(check["name"] for check in printed["checks"]).lower()
    assert "pinball loss at 0.1" in names
    assert "squared error" not in names
