"""A SQL store belongs to the MLflow that made it, and is never migrated."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import InitialBase, _get_alembic_config
from support import cli

from bv_mlflow import BadInput, CouldNotFinish
from bv_mlflow.tracking.store import connect

MLFLOW_2_22 = "0584bdc529eb"
WAYS_OUT = "mlflow server.*MLFLOW_TRACKING_URI.*install bv-mlflow beside.*mlflow db upgrade"


def uri_of(path):
    return f"sqlite:///{Path(path).resolve()}"


def edited(store, statement):
    with closing(sqlite3.connect(shutil.copy(store, "other.db"))) as database:
        database.executescript(statement)
    return Path("other.db")


def assert_refused_and_unchanged(path, message, create=False):
    before = path.read_bytes()
    with pytest.raises(BadInput, match=message), connect(uri_of(path), create):
        pass
    assert path.read_bytes() == before


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    path = tmp_path_factory.mktemp("older") / "mlflow.db"
    config = _get_alembic_config(uri_of(path))
    with sqlalchemy.create_engine(uri_of(path), poolclass=sqlalchemy.NullPool).begin() as connection:
        InitialBase.metadata.create_all(connection)
        config.attributes["connection"] = connection
        command.upgrade(config, MLFLOW_2_22)
    return path


@pytest.mark.parametrize("create", [False, True])
def test_an_older_store_is_refused_with_the_ways_out(older, create):
    assert_refused_and_unchanged(older, f"{MLFLOW_2_22}.*{WAYS_OUT}", create)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'of_the_future'", "of_the_future"),
        ("DROP TABLE alembic_version", "unversioned"),
        ("DROP TABLE logged_model_tags", "lacks the tables 'logged_model_tags'"),
    ],
)
def test_any_other_schema_is_refused(empty_store, statement, message):
    assert_refused_and_unchanged(edited(empty_store, statement), message, create=True)


def test_a_command_checks_the_registry_as_well(registry, older, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", uri_of(older))
    before = older.read_bytes()
    assert MLFLOW_2_22 in cli("run", "models:/m/1", expect=2).stderr
    assert older.read_bytes() == before


def test_an_empty_database_becomes_a_store_only_where_creating_is_allowed():
    (empty := Path("empty.db")).touch()
    assert_refused_and_unchanged(empty, "no MLflow store")
    for create in (True, False):
        with connect(uri_of(empty), create) as store:
            assert store.client.search_experiments()


def test_a_folder_that_is_not_there_is_not_made(tmp_path):
    with pytest.raises(BadInput, match="no MLflow store"), connect((tmp_path / "mlruns").as_uri()):
        pass
    assert not (tmp_path / "mlruns").exists()


def test_a_file_that_is_no_database():
    Path("notes.db").write_text("These are notes, and not a database.")
    with pytest.raises(CouldNotFinish, match="not a database"), connect(uri_of("notes.db")):
        pass
