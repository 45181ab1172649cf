"""A team's server with logins at their default permissions, Postgres and S3."""

from contextlib import contextmanager
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from cluster import CLUSTER, Cluster, only_on_loopback
from mlflow.server.auth.client import AuthServiceClient
from sklearn.linear_model import Ridge
from support import QUICK, Registry, cli, cli_json, mlflow_server, table

import bv_mlflow
from bv_mlflow import BadInput
from bv_mlflow.environment import environment

from .services import NO_CLOUD, postgres, s3

pytestmark = [only_on_loopback, pytest.mark.usefixtures("warm_launcher")]
PASSWORD = "a made-up password"
TRAIN, TEST = table(), table(1000, 1)


def logged_in(user):
    return environment({"MLFLOW_TRACKING_USERNAME": user, "MLFLOW_TRACKING_PASSWORD": PASSWORD})


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    defaults = Path(mlflow.__file__).with_name("server") / "auth/basic_auth.ini"
    (folder / "auth.ini").write_text(f"{defaults.read_text()}\nauth_cache_ttl_seconds = 600\n")  # only for speed
    secrets = {"MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD, "MLFLOW_FLASK_SERVER_SECRET_KEY": "made-up"}
    with postgres() as database, s3(folder, "artifacts") as keys:
        flags = [
            "--backend-store-uri",
            database,
            "--artifacts-destination",
            "s3://artifacts/proxied",
            "--app-name",
            "basic-auth",
        ]
        variables = keys | secrets | {"MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini")}
        with mlflow_server(folder, *flags, variables=variables) as server, environment(NO_CLOUD):
            with logged_in("admin"):
                registry = Registry(server.uri).__enter__()
                registry.keys, registry.auth = keys, AuthServiceClient(server.uri)
                for user in ("ann", "bob", "ci"):
                    registry.auth.create_user(user, PASSWORD)
            yield registry
            registry.__exit__()


@contextmanager
def training_as(team, user, experiment, location=None):
    with logged_in(user):
        team.training = team.client.create_experiment(experiment, location)
        yield


def test_two_users_analyse_their_own_models_and_what_is_not_allowed_is_named(team, caplog, monkeypatch):
    analyses = {}
    for user in ("ann", "bob"):
        with training_as(team, user, f"{user}'s training"):
            analyses[user] = bv_mlflow.gate(
                team.add(Ridge(), TRAIN, user), TRAIN, test_data=TEST, promote="champion", **QUICK
            )
            assert team.aliases(user) == {"champion": 1}

    with logged_in("bob"):
        own = team.client.get_run(analyses["bob"].run_id).info.experiment_id
        assert team.client.get_experiment(own).name == "bias-variance (bob)"
        assert bv_mlflow.run("models:/ann/1", TRAIN, **QUICK).pin == analyses["ann"].pin
        assert (
            "Skipped the version's tags and description, which needs EDIT on the registered model 'ann'." in caplog.text
        )

        monkeypatch.setattr("bv_mlflow.compute.pool.Pool.attempt", None)
        for refused in (
            lambda: bv_mlflow.gate("models:/ann/1", TRAIN, seed=1),
            lambda: bv_mlflow.apply("models:/ann/1", TRAIN, seed=1),
            lambda: bv_mlflow.pin("ann", test_data=TRAIN, replace=True),
        ):
            with pytest.raises(BadInput, match="needs EDIT on the registered model 'ann'"):
                refused()
        with pytest.raises(BadInput, match="--log-to-source-run needs EDIT on the experiment"):
            bv_mlflow.run("models:/ann/1", TRAIN, seed=1, log_to_source_run=True)

    with logged_in("ann"):
        assert bv_mlflow.history("bob").versions[0].decisions[0].promoted
    with logged_in("nobody"), pytest.raises(BadInput, match="asks for a login"):
        bv_mlflow.history("bob")


def test_trials_that_may_not_be_edited_get_child_runs(team):
    with training_as(team, "ann", "search"):
        for alpha in (1, 900):
            team.add(Ridge(alpha), TRAIN, name=None)
    with logged_in("bob"):
        result = bv_mlflow.compare(data=TRAIN, test_data=TEST, experiment="search", **QUICK)
        home = team.client.get_run(result.run_id).info.experiment_id
        [child] = team.client.search_runs([home], f"tags.`bv.trial_run_id` = '{result.best.run_id}'")
    assert (child.info.run_name, child.data.metrics["bv/variance"]) == (result.best.name, result.best.variance)


def test_artifacts_on_s3_without_the_proxy(team, monkeypatch):
    with training_as(team, "ann", "proxied"):
        proxied = team.add(Ridge(), TRAIN, "proxied")
    with environment(team.keys), training_as(team, "ann", "direct", "s3://artifacts/direct"):
        uri = team.add(Ridge(), TRAIN, "direct")
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", team.training)
        assert [bv_mlflow.run(uri, TRAIN, **QUICK).reused for _ in range(2)] == [False, True]

        TRAIN.to_csv("train.csv", index=False)
        with environment({"AWS_ACCESS_KEY_ID": "wrong"}):
            printed = cli("run", proxied, "--data", "train.csv", expect=1).stderr
    assert ("needs its library and keys" in printed, "Analysing" in printed) == (True, False)


def test_a_ci_account_pins_runs_applies_gates_and_looks_back_on_a_cluster_of_two_nodes(team):
    table(1500).to_csv("all.csv", index=False)
    words = "My own words. " * 345
    with training_as(team, "ann", "churn training"):
        team.client.create_registered_model("churn")
        team.auth.grant_user_permission("ci", "registered_model", "churn", "EDIT")

    with Cluster() as cluster, environment(CLUSTER | {"RAY_ADDRESS": cluster.address}):
        cluster.start_head("--num-cpus=1")
        cluster.add_node("--num-cpus=1")
        with logged_in("ci"):
            cli_json("pin", "churn", "--data", "all.csv", "--target", "y", "--train-out", "train.parquet")
        with logged_in("ann"):
            uri = team.add(Ridge(3000), pd.read_parquet("train.parquet"), "churn")
            team.client.update_model_version("churn", "1", words)
            team.client.set_registered_model_alias("churn", "champion", "1")
        with logged_in("ci"):
            flags = ["--data", "train.parquet", "--n-resamples", "2"]
            done = cli("run", uri, *flags)
            applied = cli_json("apply", uri, *flags)
            gated = cli_json("gate", applied["model_uri"], *flags, "--promote", "champion")
            history = cli_json("history", "churn")
            assert team.client.get_model_version("churn", "1").description.startswith(words.strip())
            assert team.aliases("churn") == {"champion": 2}

    assert ("Joining Ray" in done.stderr, done.stderr.count("Skipped the metrics on the LoggedModel")) == (True, 1)
    assert gated["promoted"] == "champion"
    assert [version["figures"]["verdict"] for version in history["versions"]] == ["underfit", "balanced"]
