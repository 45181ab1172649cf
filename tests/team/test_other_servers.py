"""Unity Catalog through MLflow's own client, and a server that limits its rate."""

import shutil

import mlflow
import pytest
from estimators import Spy, fits
from sklearn.linear_model import Ridge
from support import ESTIMATORS, QUICK, Registry, mlflow_server, table
from werkzeug import Response

import bv_mlflow
from bv_mlflow import CouldNotFinish

from .catalog import Catalog
from .front import front

NAME = "main.sales.churn"
TRAIN, TEST = table(600), table(1000, 1)


@pytest.fixture(scope="module")
def server(empty_store, tmp_path_factory):
    shutil.copy(empty_store, folder := tmp_path_factory.mktemp("server"))
    with mlflow_server(folder, "--no-serve-artifacts", "--default-artifact-root", str(folder / "artifacts")) as started:
        yield started


def test_a_registrys_life_in_unity_catalog(server, warm_launcher, monkeypatch):
    with front(server.uri, catalog := Catalog()) as host:
        variables = {"DATABRICKS_HOST": host, "DATABRICKS_TOKEN": "made-up", "MLFLOW_REGISTRY_URI": "databricks-uc"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        with Registry("databricks", "/Users/ann/training") as registry:
            bv_mlflow.pin(NAME, test_data=TEST, target="y")
            signature = mlflow.models.infer_signature(TRAIN.drop(columns="y"), TRAIN.y)
            registry.log(Ridge(900).fit(TRAIN.drop(columns="y"), TRAIN.y), NAME, signature=signature)
            options = {"n_resamples": 2, "noise_variance": 1, "workers": 1}
            first = bv_mlflow.gate(f"models:/{registry.last.model_id}", TRAIN, promote="Champion", **options)
            bv_mlflow.apply(f"models:/{NAME}@Champion", TRAIN, **options)
            [second] = bv_mlflow.gate_pending(NAME, TRAIN, promote="Champion", **options)

            assert (first.model.label, second.gate.against, registry.aliases(NAME)) == (
                f"{NAME} v1",
                "1",
                {"champion": 2},
            )
            assert registry.tags(2, NAME)["bv_gate"] == "passed"
            assert [version.figures.verdict for version in bv_mlflow.history(NAME).versions] == ["underfit", "balanced"]
            assert second.url.startswith(f"{host}/ml/experiments/")
            assert len(registry.runs("/Shared/bv-mlflow decisions")) == 2
    assert "/Models/main/sales/churn/2/MLmodel" in catalog.files


def test_a_rate_limit_is_waited_out_and_one_that_lasts_loses_no_work(server, warm_launcher, monkeypatch, tmp_path):
    refusals, folder = [], tmp_path / "fits"

    def limit(request):
        """From the first refit on."""
        return Response("Too many requests", 429) if len(fits(folder)) > 1 and refusals and refusals.pop() else None

    with front(server.uri, limit) as uri, Registry(uri) as registry:
        uri = registry.add(Spy(str(folder)), TRAIN, code_paths=[ESTIMATORS])
        waited = []
        monkeypatch.setattr(
            "urllib3.util.retry.Retry._sleep_backoff", lambda retry: waited.append(retry.get_backoff_time())
        )
        refusals += [True] * 1000
        with pytest.raises(CouldNotFinish, match="Finished work is kept"):
            bv_mlflow.run(uri, TRAIN, **QUICK)
        assert sum(waited) > 120

        n_fits, refusals[:] = len(fits(folder)), [True] * 7
        assert bv_mlflow.run(uri, TRAIN, **QUICK).reused
        assert (len(fits(folder)), refusals, "bv.verdict" in registry.tags(1)) == (n_fits, [], True)
