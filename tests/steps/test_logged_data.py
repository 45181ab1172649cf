from pathlib import Path

import mlflow
import pytest
from support import table

from bv_mlflow import BadInput
from bv_mlflow.tracking.logged_data import logged_training_data
from bv_mlflow.tracking.store import connect


def logged(registry, rows):
    with mlflow.start_run(experiment_id=registry.training) as run:
        mlflow.log_input(mlflow.data.from_pandas(rows, source=str(Path("train.csv").resolve())), "training")
    return run.info.run_id


def found(run_id):
    with connect() as store:
        return Path(logged_training_data(store, run_id)).name


@pytest.mark.parametrize("n_rows", [300, 10_050], ids=["within the digest", "past the digest"])
def test_a_file_that_has_changed_is_refused(registry, n_rows):
    data = table(n_rows)
    data.to_csv("train.csv", index=False)
    run_id = logged(registry, data)
    assert found(run_id) == "train.csv"
    data.loc[n_rows - 1, "y"] = 0
    data.to_csv("train.csv", index=False)
    with pytest.raises(BadInput, match=r"may have changed since.*--data"):
        found(run_id)


def test_either_the_digest_or_the_date_shows_that_a_file_is_the_same(registry):
    table().to_csv("train.csv", index=False)
    whole, filtered = logged(registry, table()), logged(registry, table()[:100])
    assert found(filtered) == "train.csv"
    table().to_csv("train.csv", index=False)
    assert found(whole) == "train.csv"
