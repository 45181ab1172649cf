"""Each version runs its own code in a process of its own, and nothing that it does can end or fool the driver."""

import importlib
import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import psutil
import pytest
from estimators import Faulty, Spy, fits, processes
from mlflow.models import infer_signature
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from support import QUICK, QUICK_FLAGS, cli, table

import bv_mlflow
from bv_mlflow import BadInput, CouldNotFinish
from bv_mlflow.models import wire

TRAIN, TEST = table(), table(600, 1)
X = TRAIN.drop(columns="y")
PREPARE = """
from sklearn.base import BaseEstimator, TransformerMixin

class Prepare(TransformerMixin, BaseEstimator):
    def __init__(self, api_key=None, client=None):
        self.api_key, self.client = api_key, client

    def fit(self, X, y=None):
        self.fitted_ = True
        {on_fit}
        return self

    def transform(self, X):
        {transform}
"""


def write_module(path, source):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(source)


def trained_with(path, transform="return X", on_fit="pass", **settings):
    """As another training job would: the module is imported only while the model is trained and logged."""
    write_module(path, PREPARE.format(transform=transform, on_fit=on_fit))
    sys.modules.pop("features", None)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(path).parent)
        return make_pipeline(importlib.import_module("features").Prepare(**settings), Ridge())


@pytest.fixture(autouse=True)
def _forget_modules():
    yield
    for name in ("features", "weights"):
        sys.modules.pop(name, None)


def run(uri, **options):
    return bv_mlflow.run(uri, TRAIN, test_data=TEST, target="y", **QUICK | options)


def gate(uri, **options):
    return bv_mlflow.gate(uri, TRAIN, test_data=TEST, target="y", promote="champion", **QUICK | options)


@pytest.mark.parametrize("workers", [1, 2])
def test_two_versions_with_a_module_of_the_same_name(registry, workers):
    first = registry.add(trained_with("one/features.py"), TRAIN, code_paths=["one/features.py"])
    second = registry.add(
        trained_with("two/features.py", "return X.assign(a=0)"), TRAIN, code_paths=["two/features.py"]
    )
    del sys.modules["features"]
    comparison = bv_mlflow.compare([second, first], TRAIN, test_data=TEST, target="y", **QUICK | {"workers": workers})
    for metric in ("bv/expected_loss", "bv/registered_loss"):
        losses = [entry.analysis.metrics[metric] for entry in comparison.entries]
        assert losses == pytest.approx([1, 5], rel=0.2)
    assert "features" not in sys.modules


def test_no_fit_of_a_registered_model_runs_in_the_driver_and_no_process_stays(served, tmp_path):
    uri, before = served.add(Spy(str(tmp_path / "fits")), TRAIN), set(psutil.Process().children(recursive=True))
    run(uri)
    [model_process] = set(processes(tmp_path / "fits")[1:])
    assert model_process != os.getpid()
    assert set(psutil.Process().children(recursive=True)) <= before


def test_only_data_is_accepted_from_a_models_process():
    with pytest.raises(pickle.UnpicklingError, match="not plain data"):
        wire.loads_data(wire.dumps(Ridge()))


@pytest.mark.parametrize(
    ("fault", "options", "cause"),
    [
        ("exit", {}, r"It called sys.exit\(0\)"),
        ("vanish", {}, "Its process exited"),
        ("crash", {}, "Segmentation fault"),
        ("hang", {"fit_timeout": 0.3}, "more than 0.3 s"),
        ("hang", {}, "It hung"),
    ],
)
def test_a_fit_that_exits_crashes_or_hangs_names_the_model(registry, monkeypatch, fault, options, cause):
    monkeypatch.setattr("bv_mlflow.compute.process.IDLE_SECONDS", 1)
    uri = registry.log(Faulty().fit(X.to_numpy(), TRAIN.y).set_params(fault=fault))
    with pytest.raises(CouldNotFinish, match=f"A refit of m v1 .*{cause}"):
        gate(uri, **options)
    assert (registry.aliases(), registry.tags(1)) == ({}, {})


def test_a_fit_that_exits_gives_exit_code_1(registry):
    TRAIN.to_csv("train.csv", index=False)
    uri = registry.log(
        Faulty().fit(X.to_numpy(), TRAIN.y).set_params(fault="exit"), code_paths=[sys.modules["estimators"].__file__]
    )
    assert "m v1" in cli("gate", uri, "--data", "train.csv", *QUICK_FLAGS, expect=1).stderr


def test_a_module_outside_the_artifacts_is_part_of_the_key_even_if_it_is_imported_late(registry, monkeypatch):
    monkeypatch.syspath_prepend("lib")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write_module("lib/weights.py", "OF_A = 1")
    uri = registry.add(trained_with("lib/features.py", "import weights; return X.assign(a=X.a * weights.OF_A)"), TRAIN)
    assert run(uri).metrics["bv/expected_loss"] < 1.2
    assert run(uri).reused
    write_module("lib/weights.py", "OF_A = 0.0")
    assert run(uri).metrics["bv/expected_loss"] > 4


@pytest.mark.quick
def test_a_missing_module_is_named(registry):
    uri = registry.add(trained_with("lib/features.py"), TRAIN)
    with pytest.raises(BadInput, match=r"m v1: .* needs the module 'features'.*code_paths"):
        run(uri)


def test_a_reused_result_starts_no_process_and_a_damaged_cache_is_made_again(registry, monkeypatch):
    uri = registry.add(Ridge(), TRAIN)
    first = run(uri)
    for entry in Path("cache/descriptions").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run(uri).metrics == first.metrics
    monkeypatch.setattr("bv_mlflow.compute.model.ModelProcess", None)
    assert run(uri).reused


def test_damaged_refits_and_results_in_the_cache_are_made_again(registry, monkeypatch, tmp_path):
    uri = registry.add(Spy(str(tmp_path / "fits"), 0.02), TRAIN)
    with monkeypatch.context() as patch:
        patch.setattr(
            "bv_mlflow.steps.run.record", lambda analysed, run: analysed.analysis
        )  # as if the store had failed
        first = run(uri)
    for entry in Path("cache").glob("*/*"):
        entry.write_bytes(b"damaged")
    refits = len(fits(tmp_path / "fits")) - 1
    assert run(uri).metrics == first.metrics
    assert len(fits(tmp_path / "fits")) == 1 + 2 * refits > 24


def test_a_measurement_depends_on_its_version_alone(registry):
    data, test = (rows.assign(e=np.sin(rows.a * 99)) for rows in (TRAIN, TEST))
    plain, wider = registry.add(Spy("fits"), TRAIN), registry.add(Ridge(), data)
    together = bv_mlflow.compare([wider, plain], data, test_data=test, **QUICK).entries[1].analysis
    alone = bv_mlflow.run(plain, data, reuse=False, **QUICK)
    assert (alone.key, alone.metrics) == (together.key, together.metrics)


@pytest.mark.quick
def test_other_slices_and_other_advice_repeat_no_refit_of_the_model(registry, tmp_path):
    uri = registry.add(Spy(str(tmp_path / "fits")), TRAIN)
    first, n_fits = run(uri), len(fits(tmp_path / "fits"))
    sliced, content = run(uri, slices="a"), run(uri, target_loss=99)
    assert (sliced.reused, sliced.diagnosis.slices[0].column) == (True, "a")
    assert (first.verdict != "balanced", content.verdict) == (True, "balanced")
    assert len(fits(tmp_path / "fits")) == n_fits


def test_a_remedy_of_a_registered_model_is_built_when_it_is_asked_for(registry):
    uri = registry.add(Ridge(5000), TRAIN)
    for _ in ("fresh", "reused"):
        remedy = run(uri, remedy_fits=30).diagnosis.remedies[0]
        assert remedy.estimator.alpha == remedy.params["alpha"] < 5000


def served_by(registry, alpha):
    line = Ridge(alpha).fit(X, TRAIN.y)
    return registry.log(
        None, flavor="pyfunc", python_model=lambda model_input: line.predict(model_input), signature=infer_signature(X)
    )


@pytest.mark.parametrize("as_function", [False, True])
def test_the_champion_keeps_its_own_factory_though_the_file_is_edited(registry, as_function):
    def factory(alpha):
        write_module("makers.py", f"from sklearn.linear_model import Ridge\nbuild = lambda params: Ridge({alpha})")
        return (lambda params: Ridge(alpha)) if as_function else "makers:build"

    assert gate(served_by(registry, 1), factory=factory(1)).passed
    judged = gate(served_by(registry, 300), factory=factory(300))
    assert (judged.passed, judged.gate.against_run_id) == (False, registry.tags(1)["bv.factory_run_id"])
    assert run("models:/m/1", reuse=False).model.hyperparameters["alpha"] == "1"


def test_the_candidates_factory_is_never_lent_to_the_champion(registry):
    served_by(registry, 1)
    registry.client.set_registered_model_alias("m", "champion", "1")
    with pytest.raises(BadInput, match="bv-mlflow run models:/m/1 --factory"):
        gate(served_by(registry, 300), factory=lambda params: Ridge(300))


def everything_logged(registry):
    runs = registry.runs()
    folders = [Path(registry.client.download_artifacts(run.info.run_id, "")) for run in runs]
    files = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
    return b"".join(files) + str([run.data for run in runs]).encode() + str(registry.tags(1)).encode()


@pytest.mark.quick
def test_secrets_are_masked_in_all_that_is_logged_or_printed(registry):
    client = {"url": "https://ann:made-up-2@host/x", "headers": {"Authorization": "Bearer made-up-3"}}
    model = trained_with("lib/features.py", api_key="made-up-1", client=client)
    uri = registry.add(model, TRAIN, code_paths=["lib/features.py"])
    analyses = run(uri), run(uri, params={"api_key": "made-up-4"})
    assert analyses[0].model.hyperparameters["prepare__api_key"] == "[masked]"
    assert b"made-up" not in everything_logged(registry) + str(analyses).encode()


def test_nor_does_an_error_show_a_secret(registry):
    model = trained_with("lib/features.py", on_fit="assert len(X) == 300, self.api_key", api_key="made-up-1")
    with pytest.raises(CouldNotFinish, match=r"AssertionError: \[masked\]"):
        run(registry.add(model, TRAIN, code_paths=["lib/features.py"]))


def test_a_factory_that_holds_a_secret_is_remembered_by_name_only(registry):
    write_module(
        "makers.py", "from sklearn.linear_model import Ridge\nAPI_KEY = 'made-up-1'\nbuild = lambda p: Ridge()"
    )
    run(served_by(registry, 1), factory="makers:build")
    assert registry.tags(1)["bv.factory"] == "makers:build"
    assert b"made-up" not in everything_logged(registry)


def test_the_driver_of_a_command_imports_no_model_library(registry):
    TRAIN.to_csv("train.csv", index=False)
    script = textwrap.dedent(f"""
        import sys, bv_mlflow
        bv_mlflow.run({registry.add(Ridge(), TRAIN)!r}, "train.csv")
        assert not {{"sklearn", "xgboost", "lightgbm"}} & set(sys.modules)
    """)
    subprocess.run([sys.executable, "-c", script], check=True)
