"""A store that the released code wrote must go on working under this code."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from packaging.version import Version
from sklearn.linear_model import Ridge
from support import QUICK, QUICK_FLAGS, ROOT, table

import bv_mlflow
from bv_mlflow import Analysis

RELEASE = "107b2fc"
FLAGS = ["--data", "train.csv", "--workers", "1", *QUICK_FLAGS]


@pytest.fixture
def released(tmp_path):
    """Runs a command of the release, and gives the JSON that it prints."""
    if Version(version("pandas")).major < 3:
        pytest.skip("the release needs pandas 3")
    archive = ["git", "-C", ROOT, "archive", "--output", tmp_path / "release.zip", RELEASE, "bv_mlflow"]
    if not shutil.which("git") or subprocess.run(archive, capture_output=True).returncode:
        pytest.skip(f"needs a clone with the commit {RELEASE}")
    shutil.unpack_archive(tmp_path / "release.zip", tmp_path / "release")

    def run(*arguments):
        command = [sys.executable, "-m", "bv_mlflow", *arguments, "--json"]
        # With a cache of its own, all that reaches this code comes through the store.
        own = {"PYTHONPATH": str(tmp_path / "release"), "BV_MLFLOW_CACHE": str(tmp_path / "release-cache")}
        return json.loads(subprocess.check_output(command, env=os.environ | own))

    return run


def test_its_pin_results_and_tags_open_and_the_next_version_is_gated_on_the_same_pin(registry, released):
    data = table(400)
    data.to_csv("data.csv", index=False)
    released("pin", "m", "--data", "data.csv", "--target", "y", "--train-out", "train.csv")
    first, second, third = (registry.add(Ridge(alpha), pd.read_csv("train.csv")) for alpha in (3000, 300, 1))
    registry.client.set_registered_model_alias("m", "champion", "1")
    analysed = released("run", first, *FLAGS)
    gated = released("gate", second, *FLAGS, "--promote", "champion")
    assert registry.aliases() == {"champion": 2}
    pin = analysed["test_set"]

    pinned = bv_mlflow.pinned_test_set("m")
    assert len(pinned.merge(data)) == len(pinned) == 120
    for number, printed in ((1, analysed), (2, gated)):
        tags = registry.tags(number)
        stored = Analysis.load(Path(registry.client.download_artifacts(tags["bv.run_id"], "bias_variance")))
        assert (stored.pin.hash, tags["bv.test_set"]) == (pin, pin)
        assert stored.summary()["verdict"] == tags["bv.verdict"] == printed["verdict"]
        assert stored.metrics["bv/variance"] == printed["metrics"]["bv/variance"]
    assert stored.summary()["passed"]

    # Given all the data, it must also recognise the pinned rows in it.
    summary = bv_mlflow.gate(third, "data.csv", promote="champion", **QUICK).summary()
    assert (summary["passed"], summary["test_set"], summary["n_train"]) == (True, pin, 280)
    assert registry.aliases() == {"champion": 3}
    assert [registry.tags(number)["bv.gate"] for number in (2, 3)] == ["passed", "passed"]
    assert len(registry.runs("bv-mlflow test sets")) == 1
    pd.testing.assert_frame_equal(bv_mlflow.pinned_test_set("m"), pinned)
