"""The main job, with every dependency at the lowest version that pyproject.toml allows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

pytestmark = pytest.mark.installs

UV = Path(sys.executable).parent / "uv"
LOOPBACK_ONLY = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
RAY_TEST = "tests/compute/test_ray.py::test_embedded_ray_listens_on_loopback_only_and_leaves_no_trace"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the project, set up in a .venv that held the oldest stack already."""
    copy = tmp_path_factory.mktemp("oldest") / "project"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "bv-demo", "mlruns"))
    install = [UV, "pip", "install", "--quiet", "--python", ".venv", "--only-binary", ":all:"]
    for command in (
        [UV, "venv", "--python", sys.executable, ".venv"],
        [*install, "--resolution", "lowest-direct", "--requirements", "pyproject.toml"],
        [*install, "pip", "pytest", "hypothesis", "polars", "lightgbm"],
        ["scripts/setup"],
    ):
        subprocess.run(command, cwd=copy, check=True)
    return copy


@pytest.fixture
def run(project):
    """Runs a command on that stack, and without a network where the system lets us take it away."""
    can_isolate = shutil.which("unshare") and not subprocess.run([*LOOPBACK_ONLY, "true"]).returncode
    prefix = LOOPBACK_ONLY if can_isolate else []
    path = f"{project / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"

    def run(*command, **variables):
        environment = os.environ | {"PATH": path, "PYTHONPATH": str(project)} | variables
        done = subprocess.run([*prefix, *command], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_demo_and_then_mlflow_run_on_its_patients(project, run):
    assert "version 3.1." in run("mlflow", "--version")
    demo = json.loads(run(project / "scripts/demo", "--json"))
    outcomes = [(analysis["verdict"], analysis.get("passed")) for analysis in demo["analyses"]]
    assert outcomes == [("underfit", None), ("overfit", False), ("balanced", True)]

    parameters = ["model_uri=models:/diabetes/2", "data=bv-demo/diabetes-train.csv"]
    parameters += ["workers=2", "reuse=false", "json=true"]  # so that it refits, on Ray
    command = ["mlflow", "run", project, "--env-manager", "local", *(f"-P{parameter}" for parameter in parameters)]
    analysis = json.loads(run(*command, MLFLOW_TRACKING_URI=demo["tracking_uri"]))
    assert (analysis["verdict"], analysis["test_set"]) == ("overfit", demo["analyses"][0]["test_set"])


def test_what_differs_most_between_versions(project, run):
    tests = ["tests/data", "tests/test_stored.py", "tests/steps/test_foreign_store.py", RAY_TEST]
    run("pytest", "-q", *(project / test for test in tests))
