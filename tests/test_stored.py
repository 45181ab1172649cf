"""What a released version stored must open, whole, in this one."""

import json
import shutil

import pytest
from sklearn.linear_model import Ridge
from support import QUICK, ROOT, table

import bv_mlflow
from bv_mlflow import Analysis, BadInput

STORED = ROOT / "tests/stored/1"


def test_a_result_of_format_1():
    analysis = Analysis.load(STORED / "result")
    read = analysis.model_dump(mode="json", exclude_unset=True)
    assert read["diagnosis"]["decomposition"]["evidence"].pop("lone_error") == 0  # a later field
    assert read == json.loads((STORED / "result/result.json").read_text())
    assert len(analysis.diagnosis.decomposition.per_case) == 30
    assert analysis.diagnosis.basis.evidence.terms().variance.value == pytest.approx(analysis.metrics["bv/variance"])
    assert "Checks of the gate" in str(analysis)


def test_a_pin_of_format_1(registry):
    experiment = registry.client.create_experiment("bv-mlflow test sets")
    run_id = registry.client.create_run(experiment, tags=json.loads((STORED / "pin-tags.json").read_text())).info.run_id
    registry.client.log_artifacts(run_id, STORED / "pin")
    registry.client.set_terminated(run_id)
    summary = bv_mlflow.run(registry.add(Ridge(), table(100)), table(100), **QUICK).summary()
    assert (summary["test_set"], summary["n_train"]) == (Analysis.load(STORED / "result").pin.hash, 70)


def test_a_newer_format_is_refused(tmp_path):
    result = shutil.copytree(STORED / "result", tmp_path / "result") / "result.json"
    result.write_text(json.dumps(json.loads(result.read_text()) | {"format_version": 99}))
    with pytest.raises(BadInput, match="Upgrade"):
        Analysis.load(result.parent)
