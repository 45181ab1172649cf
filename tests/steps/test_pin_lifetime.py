"""A pin changes only when someone asks."""

import mlflow
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from support import QUICK, table

import bv_mlflow
from bv_mlflow import BadInput
from bv_mlflow.errors import Error
from bv_mlflow.tracking.pins import Pins
from bv_mlflow.tracking.store import connect


def pin(rows, name="m", **options):
    return bv_mlflow.pin(name, test_data=table(rows, 1), target="y", **options)


def test_a_name_that_is_used_again_has_a_pin_of_its_own(registry):
    registry.client.create_registered_model("m")
    pin(40)
    registry.client.rename_registered_model("m", "legacy")
    pin(50)
    pin(60, replace=True)
    assert [len(bv_mlflow.pinned_test_set(name)) for name in ("legacy", "m")] == [40, 60]
    registry.client.delete_registered_model("legacy")
    assert len(bv_mlflow.pinned_test_set("m")) == 60


@pytest.mark.parametrize("replaced_by", ["this release", "the first release"])
def test_a_deleted_pin_stops_the_job_and_no_retired_one_stands_in(registry, replaced_by):
    if replaced_by == "the first release":
        registry.client.create_registered_model("m")
    retired, present = pin(40), pin(50, replace=True)
    if replaced_by == "the first release":
        registry.client.delete_tag(retired.run_id, "bv.retired")

    registry.client.delete_run(present.run_id)
    with pytest.raises(BadInput, match=f"was deleted. Restore the run {present.run_id}"):
        bv_mlflow.pinned_test_set("m")
    mlflow.tracking._get_store()._hard_delete_run(present.run_id)  # as `mlflow gc` does
    with pytest.raises(BadInput, match=r"is gone.*--replace"):
        bv_mlflow.pinned_test_set("m")
    assert len(bv_mlflow.pinned_test_set("m", retired.hash)) == 40
    assert pin(60, replace=True).n_rows == len(bv_mlflow.pinned_test_set("m")) == 60


def test_a_run_that_fails_pins_nothing(registry):
    data = table()
    uri = registry.add(make_pipeline(make_column_transformer(("passthrough", list("abcd"))), Ridge()), data)
    with pytest.raises(Error):
        bv_mlflow.run(uri, data.assign(a=data.a.astype(str) + " kg"), **QUICK)
    assert registry.runs("bv-mlflow test sets") == []
    assert bv_mlflow.run(uri, data, **QUICK).summary()["n_train"] == 210


def test_a_pin_outlives_the_failure_of_its_maker_if_another_job_has_a_result_on_it(registry):
    pin(40, "other")
    with connect() as store:
        rows = Pins(store, "other").current()
        for name in ("kept first", "withdrawn first"):
            maker, user = Pins(store, name), Pins(store, name)
            made = maker.claim(rows)
            if name == "kept first":
                user.keep(made)
            maker.withdraw(made.info)
            if name == "withdrawn first":
                assert user.current() is None
                user.keep(made)
            assert maker.current().info.hash == made.info.hash
