"""`mlflow run`, the pipelines and the demo, as users start them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import mlflow
import pytest
import yaml
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from support import ROOT, cli_json, table

from bv_mlflow import cli
from bv_mlflow.options import DECLARED
from bv_mlflow.project import arguments

BIN = Path(sys.executable).parent
QUICK = {"n_resamples": 2, "remedy_fits": 0, "noise_variance": 1}


def mlflow_run(entry, parameters, manager="local", project=ROOT, expect=0):
    flags = [flag for name, value in parameters.items() for flag in ("-P", f"{name}={value}")]
    done = subprocess.run(
        [BIN / "mlflow", "run", project, "-e", entry, "--env-manager", manager, "--experiment-name", "project", *flags],
        env=os.environ
        | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "MLFLOW_ENV_ROOT": str(Path("envs").resolve())},
        capture_output=True,
        text=True,
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def files(registry):
    Path("my data").mkdir()
    table().to_csv("my data/train set.csv", index=False)
    table(600, 1).to_csv("my data/test set.csv", index=False)
    registry.add(Ridge(), table(), "my model", serialization_format="skops")
    return {"data": "my data/train set.csv"} | QUICK


def test_conda_yaml_and_pyproject_agree():
    environment = yaml.safe_load((ROOT / "conda.yaml").read_text())
    assert (
        environment["dependencies"][-1]["pip"]
        == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )


def test_every_parameter_of_mlproject_is_one_of_its_command():
    for name, entry in yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"].items():
        _, _, _, command, *pairs = shlex.split(entry["command"])
        assert command == {"main": "run"}.get(name, name)
        assert {key[2:] for key in pairs[::2]} == set(entry.get("parameters", ()))
        filled = [re.sub(r"{\w+}", "1", word) for word in pairs]
        cli.commands.commands[command].make_context(command, arguments(command, filled)[1:])
    given = ["--model_uri", "m", "--target", "", "--pending", "true", "--reuse", "false", "--group_column", "-x"]
    assert arguments("gate", given) == ["gate", "m", "--pending", "--no-reuse", "--group-column=-x"]
    with pytest.raises(click.UsageError, match="true or false"):
        arguments("gate", ["--pending", "ture"])


def test_every_option_is_in_the_reference():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in DECLARED if f"`{name}`" not in reference] == []


def test_the_links_between_docs_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_each_entry_point_from_another_folder_with_spaces_in_paths(registry, files):
    printed = mlflow_run("main", files | {"model_uri": "models:/my model/1", "test_data": "my data/test set.csv"})
    [run] = registry.runs("project")
    assert "Balanced" in printed
    assert (run.info.status, run.info.run_id) == ("FINISHED", registry.tags(1, "my model")["bv.run_id"])

    registry.client.set_registered_model_alias("my model", "champion", "1")
    tree = registry.add(DecisionTreeRegressor(), table(), "my model")
    assert "Rejected. " in mlflow_run("gate", files | {"model_uri": tree, "promote": "champion"}, expect=1)
    assert "v1 is best" in mlflow_run("compare", files | {"model_uris": shlex.join([tree, "models:/my model/1"])})
    sweep = {"model_uri": tree, "data": files["data"], "param": "max_depth=1,4", "json": "true"}
    assert json.loads(mlflow_run("sweep", sweep))["best"] == 4
    assert [run.data.tags.get("bv.gate") for run in registry.runs("project") if run.info.status != "FINISHED"] == [
        "rejected"
    ]


@pytest.mark.installs
@pytest.mark.parametrize("manager", ["uv", "conda"])
def test_mlflow_run_builds_its_own_environment(registry, files, manager):
    if manager == "conda" and not (shutil.which("conda") or "BV_TEST_CONDA_HOME" in os.environ):
        pytest.skip("needs conda on PATH, or its folder in BV_TEST_CONDA_HOME")
    if home := os.environ.get("BV_TEST_CONDA_HOME"):
        os.environ["MLFLOW_CONDA_HOME"] = home
    assert "Balanced" in mlflow_run("main", files | {"model_uri": "models:/my model/1", "workers": 2}, manager)


def check_demo(printed):
    outcomes = [(analysis["verdict"], analysis.get("passed")) for analysis in printed["analyses"]]
    assert outcomes == [("underfit", None), ("overfit", False), ("balanced", True)]
    assert printed["tracking_uri"] in printed["ui"]
    assert (
        int(
            mlflow.MlflowClient(*[printed["tracking_uri"]] * 2)
            .get_model_version_by_alias("diabetes", "champion")
            .version
        )
        == 3
    )


def test_the_demo_keeps_to_its_own_folder(tmp_path):
    check_demo(cli_json("demo"))
    assert set(os.listdir(tmp_path)) == {"bv-demo", "cache"}


@pytest.mark.installs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_demo(tmp_path, source):
    def uv(*arguments):
        subprocess.run([BIN / "uv", "--quiet", *arguments], check=True)

    uv("venv", "--python", sys.executable, "env")
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", "dist", ROOT)
    uv(
        "pip",
        "install",
        "--python",
        "env",
        "--compile-bytecode",
        *(Path().glob("dist/*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]),
    )
    check_demo(json.loads(subprocess.check_output([tmp_path / "env/bin/bv-mlflow", "demo", "--json"])))


def test_the_pipeline_that_analyses(registry):
    subprocess.run(
        [sys.executable, ROOT / "pipelines/analyse.py"],
        check=True,
        env=os.environ | {"MLFLOW_EXPERIMENT_ID": registry.training},
    )
    assert registry.tags(1, "breast-cancer")["bv.verdict"] == "overfit"


def test_the_pipeline_that_promotes(registry):
    mlflow_run("main", {"alpha": 20}, project=ROOT / "pipelines")
    assert (registry.aliases("diabetes"), registry.tags(1, "diabetes")["bv.gate"]) == ({"champion": 1}, "passed")
    assert sum("mlflow.parentRunId" in run.data.tags for run in registry.runs("project")) == 3


def play_the_workflow(tmp_path):
    """Its shell steps, as GitHub runs them. Gives the last one's exit code, the outputs and the summary."""
    workflow = yaml.safe_load((ROOT / "pipelines/github-workflow.yml").read_text())
    variables = os.environ | {name: value for name, value in workflow["env"].items() if "${{" not in value}
    variables |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "RUNNER_TEMP": str(tmp_path)}
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        variables[name] = name
        Path(name).write_text("")
    scripts = [step["run"] for step in workflow["jobs"]["gate"]["steps"] if "run" in step and step["name"] != "Install"]
    *before, last = [
        subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, text=True) for script in scripts
    ]
    assert [step.stderr for step in before if step.returncode] == []
    outputs = dict(line.split("=") for line in Path("GITHUB_OUTPUT").read_text().splitlines())
    return last.returncode, outputs, Path("GITHUB_STEP_SUMMARY").read_text()


@pytest.mark.skipif(not shutil.which("jq") and not os.environ.get("CI"), reason="needs jq")
def test_the_workflow_is_green_on_a_promotion_after_a_rejection_and_red_on_a_rejection_alone(registry, tmp_path):
    data = table(1500).rename(columns={"y": "target"})
    Path("data").mkdir()
    data.to_csv("data/all.csv", index=False)
    for alpha in (300, 9000, 1):
        registry.add(Ridge(alpha), data, "diabetes", "target")
    registry.client.set_registered_model_alias("diabetes", "champion", "1")

    code, outputs, summary = play_the_workflow(tmp_path)
    assert (code, outputs) == (0, {"decision": "passed", "promoted_version": "3"})
    assert re.findall(r"## diabetes (v\d)\n\n\*\*(\w+)", summary) == [("v3", "Promoted"), ("v2", "Rejected")]
    assert sorted(os.listdir("reports")) == ["summary.md", "v2.html", "v3.html"]

    registry.add(Ridge(9000), data, "diabetes", "target")
    assert play_the_workflow(tmp_path)[:2] == (1, {"decision": "rejected", "promoted_version": ""})


def test_the_pipeline_promotes_a_users_own_model(registry):
    table(900).to_csv("all.csv", index=False)
    registry.add(Ridge(), table(900), name=None)
    mlflow_run(
        "main",
        {"name": "mine", "data": "all.csv", "target": "y", "model": registry.last.model_uri},
        project=ROOT / "pipelines",
    )
    assert registry.aliases("mine") == {"champion": 1}


def test_the_tutorial(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    for source in (source for language, source in blocks if language == "python"):
        Path(source.split()[1]).write_text(source)
    script = "".join(source for language, source in blocks if language == "sh")
    variables = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert 55 < int(re.search(r"Overfit\. .* variance (\d+)%", done.stdout)[1]) < 80
    assert "v2 is the 'champion'. At the gate: 1 promoted." in done.stdout
