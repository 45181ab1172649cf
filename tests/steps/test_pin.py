import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import Spy, rows_seen
from sklearn.linear_model import LogisticRegression, Ridge
from support import QUICK, QUICK_FLAGS, cli, cli_json, command, row_set, table

import bv_mlflow
from bv_mlflow import BadInput

PINS = "bv-mlflow test sets"


def n_train(uri, data, **options):
    return bv_mlflow.run(uri, data, **QUICK, **options).summary()["n_train"]


def test_later_versions_use_the_same_rows_from_a_shuffled_and_grown_file(registry, tmp_path):
    data = table()
    first = bv_mlflow.run(registry.add(Ridge(), data), data, **QUICK)
    for run in registry.runs():
        registry.client.delete_run(run.info.run_id)
    registry.client.rename_registered_model("m", "renamed")

    pd.concat([data, table(50, 1)]).sample(frac=1, random_state=0).to_csv("grown.csv", index=False)
    uri = registry.add(Spy(str(tmp_path / "fits")), data, "renamed")
    later = bv_mlflow.run(uri, "grown.csv", **QUICK)
    assert (later.pin, later.summary()["n_train"]) == (first.pin, 260)
    measured = [rows for rows in rows_seen(tmp_path / "fits")[1:] if len(rows) <= 260]  # others look for a seen pin
    assert not set(np.concatenate(measured)) & set(bv_mlflow.pinned_test_set("renamed").a)


@pytest.mark.quick
def test_honest_duplicates_stay(registry):
    data = pd.concat([table(150)] * 2)
    uri = registry.add(Ridge(), data)
    analysis = bv_mlflow.run(uri, data, **QUICK)
    assert (analysis.summary()["n_train"], analysis.verdict) == (210, "balanced")
    assert n_train(uri, data) == 210


def test_the_hold_out_is_stratified_by_class(registry):
    data = table().assign(y=["rare"] * 10 + ["common"] * 290)
    bv_mlflow.run(registry.add(LogisticRegression(), data), data, **QUICK)
    assert bv_mlflow.pinned_test_set("m").y.value_counts().to_dict() == {"common": 87, "rare": 3}


@pytest.mark.parametrize("data", [table(), table().round(0).clip(-1, 1)], ids=["distinct", "repeating"])
def test_pinning_before_training_writes_the_rest_and_nothing_more_is_taken(registry, data):
    data.to_csv("all.csv", index=False)
    printed = cli_json("pin", "m", "--target", "y", "--data", "all.csv", "--train-out", "train.csv")
    train = pd.read_csv("train.csv")
    assert (printed["n_test"], len(train)) == (90, 210)
    assert row_set(train) | row_set(bv_mlflow.pinned_test_set("m")) == row_set(data)

    uri = registry.add(Ridge(), train)
    analysis = bv_mlflow.run(uri, "train.csv", **QUICK)
    assert (analysis.pin.hash, analysis.summary()["n_train"]) == (printed["test_set"], 210)
    assert analysis.diagnosis.checks[3].state == "passed"
    assert n_train(uri, "all.csv") == 210
    assert n_train(uri, pd.concat([train, table(40, 1)])) == 250
    assert bv_mlflow.pin("m", "all.csv", train_out="again.csv").hash == printed["test_set"]
    assert (pd.read_csv("again.csv") + 0).value_counts().to_dict() == (train + 0).value_counts().to_dict()


def test_another_test_set_is_refused_unless_it_replaces_the_pin(registry):
    uri, old, new = registry.add(Ridge(), table()), table(80, 1), table(80, 2)
    first = bv_mlflow.run(uri, table(), test_data=old, **QUICK)
    assert bv_mlflow.run(uri, table(), test_data=old.iloc[::-1], **QUICK).reused
    with pytest.raises(BadInput, match=r"not the test set that is pinned.*--replace"):
        bv_mlflow.run(uri, table(), test_data=new, **QUICK)
    with pytest.raises(BadInput, match="--replace"):
        bv_mlflow.pin("m", test_data=new, target="y")
    with pytest.raises(BadInput, match="pinned with no --weight-column"):
        bv_mlflow.run(uri, table(), weight_column="a")

    replaced = bv_mlflow.pin("m", test_data=new, target="y", replace=True)
    assert bv_mlflow.run(uri, table(), **QUICK).pin.hash == replaced.hash != first.pin.hash
    pd.testing.assert_frame_equal(bv_mlflow.pinned_test_set("m", first.pin.hash), old)


def test_a_stored_test_set_that_was_changed_is_refused(registry):
    uri = registry.add(Ridge(), table())
    bv_mlflow.run(uri, table(), **QUICK)
    [stored] = Path().rglob("test_set.parquet")
    pd.read_parquet(stored).assign(y=0.0).to_parquet(stored)
    with pytest.raises(BadInput, match="fails its hash"):
        bv_mlflow.run(uri, table(), **QUICK)


def test_corrected_rows_never_slip_into_training(registry):
    data = table().assign(id=np.arange(300))
    uri = registry.add(Ridge(), table())
    bv_mlflow.pin("m", data, target="y", train_out="train.csv")
    assert n_train(uri, data.assign(added=1)) == 210
    assert n_train(uri, data.assign(y=data.y + 0.01)) == 210

    one_row = data.copy()
    one_row.loc[bv_mlflow.pinned_test_set("m").id[0], ["a", "b"]] = 0
    for changed in (data.round(2), one_row):
        with pytest.raises(BadInput, match="--id-column"):
            n_train(uri, changed)
        assert n_train(uri, changed, id_column="id") == 210


def test_a_version_may_take_a_column_that_the_first_did_not(registry):
    data = table()
    first = bv_mlflow.run(registry.add(Ridge(), data.drop(columns="a")), data, target="y", **QUICK)
    later = bv_mlflow.run(registry.add(Ridge(), data), data, **QUICK)
    assert later.pin == first.pin
    assert later.metrics["bv/expected_loss"] < first.metrics["bv/expected_loss"] / 3
    uri = registry.add(Ridge(), data.assign(e=data.a**2))
    assert n_train(uri, data.assign(e=data.a**2)) == 210
    with pytest.raises(BadInput, match=r"no column 'a' in the pinned test set.*every pinned row"):
        bv_mlflow.run(uri, table(300, 1).assign(e=1))


def test_grown_data_never_trains_on_a_pinned_group(registry):
    data = table().assign(user=np.arange(300) // 5)
    uri = registry.add(Ridge(), table())
    assert n_train(uri, data, group_column="user") == 210
    assert n_train(uri, pd.concat([data, table(70, 1).assign(user=np.arange(70))])) == 210 + 42 + 10


def test_grown_data_never_trains_on_the_future(registry):
    days = pd.date_range("2024-01-01", periods=400).strftime("%d/%m/%Y")
    table(400).assign(day=days)[:300].to_csv("then.csv", index=False)
    table(400).assign(day=days).to_csv("now.csv", index=False)
    uri = registry.add(Ridge(), table())
    analysis = bv_mlflow.run(uri, "then.csv", time_column="day", **QUICK)
    assert analysis.pin.cut_off.startswith("2024-07-29")
    assert n_train(uri, "now.csv") == analysis.summary()["n_train"] == 210


def test_weights_and_true_values_are_pinned_with_the_rows(registry):
    data = table().assign(w=np.arange(300) % 3, f=lambda t: 2 * t.a - t.b + 0.5 * t.c)
    uri = registry.add(Ridge(), table())
    first = bv_mlflow.run(uri, data, weight_column="w", true_values_column="f", n_resamples=2)
    pinned = bv_mlflow.pinned_test_set("m")
    assert first.metrics["bv/noise"] == pytest.approx(np.average((pinned.y - pinned.f) ** 2, weights=pinned.w))
    assert bv_mlflow.run(uri, data.drop(columns="f"), n_resamples=2).metrics == first.metrics


def test_two_first_runs_at_once_use_one_pin(registry):
    uri = registry.add(Ridge(), table())
    table().to_csv("train.csv", index=False)
    jobs = [
        subprocess.Popen(command("run", uri, "--data", "train.csv", "--seed", seed, *QUICK_FLAGS)) for seed in (1, 2)
    ]
    assert [job.wait() for job in jobs] == [0, 0]
    assert len({run.data.tags["bv.test_set"] for run in registry.runs()}) == 1


def test_a_job_that_loses_the_race_takes_the_winners_pin(registry, monkeypatch):
    from bv_mlflow.tracking.pins import Pins

    uri = registry.add(Ridge(), table())
    winner = bv_mlflow.run(uri, table(), seed=1, **QUICK)
    monkeypatch.setattr(Pins, "current", lambda self: None)  # it looked before the winner had begun
    loser = bv_mlflow.run(uri, table(), seed=2, **QUICK)
    assert (loser.pin, loser.train_hash) == (winner.pin, winner.train_hash)
    assert len(registry.runs(PINS)) == 2


def test_pin_refuses_to_overwrite_its_input_or_guess(registry):
    table().to_csv("all.csv", index=False)
    assert (
        "overwrite" in cli("pin", "m", "--target", "y", "--data", "all.csv", "--train-out", "all.csv", expect=2).stderr
    )
    with pytest.raises(BadInput, match="--train-out"):
        bv_mlflow.pin("m", "all.csv", target="y")
    with pytest.raises(BadInput, match="Give --target"):
        bv_mlflow.pin("m", test_data="all.csv")
    with pytest.raises(BadInput, match="cannot contain '/'"):
        bv_mlflow.pin("a/b", test_data="all.csv", target="y")
    assert registry.runs(PINS) == []


def test_a_group_is_the_same_whether_a_file_holds_it_as_text_or_as_a_number(registry):
    data = table().assign(user=np.arange(300) // 5)
    uri = registry.add(Ridge(), table())
    assert n_train(uri, data, group_column="user") == 210
    pd.concat([data.assign(user=data.user.map("{:03d}".format)), table(1, 1).assign(user="guest")]).to_csv(
        "d.csv", index=False
    )
    assert n_train(uri, "d.csv") == 211


def test_a_test_set_can_be_pinned_for_a_later_version_with_other_columns(registry):
    registry.add(Ridge(), table())
    other = table().rename(columns={"a": "e"}).assign(phone="1.2.3", size=pd.Categorical(["S", "L"] * 150))
    bv_mlflow.pin("m", other, target="y", train_out="train.parquet")
    assert pd.read_parquet("train.parquet").dtypes.equals(other.dtypes)


def test_train_out_leaves_out_the_rows_of_a_test_file(registry):
    data = table()
    bv_mlflow.pin("m", test_data=data[:100], target="y")
    for given, left in ((data, data[100:]), (data[98:], data[100:]), (data[150:], data[150:])):
        bv_mlflow.pin("m", given, train_out="train.parquet")
        assert row_set(pd.read_parquet("train.parquet")) == row_set(left)


@pytest.mark.parametrize("label", [int, "class {}".format], ids=["numbers", "text"])
def test_train_out_keeps_every_class(registry, label):
    data = table().assign(y=[label(y) for y in (*range(40), *np.arange(260) % 5)])
    bv_mlflow.pin("m", data, target="y", train_out="train.parquet")
    assert set(pd.read_parquet("train.parquet").y) == set(data.y)


def test_replacing_a_pin_keeps_the_parts_of_its_columns(registry):
    data = table().assign(user=np.arange(300) // 5, day=np.arange(300) // 10, w=1.0)
    first = bv_mlflow.pin(
        "m", data[:200], target="y", train_out="train.csv", group_column="user", time_column="day", weight_column="w"
    )
    assert bv_mlflow.pin("m", data, train_out="train.csv", replace=True).roles == first.roles
    assert not set(pd.read_csv("train.csv").user) & set(bv_mlflow.pinned_test_set("m").user)
    with pytest.raises(BadInput, match="--weight-column none"):
        bv_mlflow.pin("m", test_data=data.drop(columns="w"), replace=True)
    roles = bv_mlflow.pin("m", test_data=data, replace=True, weight_column="none", group_column="none").roles
    assert roles.names() == ["y", "day"]


@pytest.mark.parametrize("has_version", [False, True])
@pytest.mark.parametrize(("column", "cell"), [("y", "#DIV/0!"), ("y", "unknown"), ("a", "#VALUE!")])
def test_pin_refuses_what_the_next_run_would(registry, has_version, column, cell):
    if has_version:
        registry.add(Ridge(), table())
    data = table().astype(object)
    data.loc[7, column] = cell
    data.to_csv("all.csv", index=False)
    for source in ({"test_data": "all.csv"}, {"data": "all.csv", "train_out": "train.csv"}):
        with pytest.raises(BadInput, match=f"Column '{column}'.*{cell}"):
            bv_mlflow.pin("m", target="y", **source)
    assert (registry.runs(PINS), Path("train.csv").exists()) == ([], False)


def test_an_id_that_repeats_drops_no_rows_unnoticed(registry):
    data, uri = table().assign(id=np.arange(300)), registry.add(Ridge(), table())
    with pytest.raises(BadInput, match=r"'id' repeats.*--group-column"):
        n_train(uri, data.assign(id=data.id // 5), id_column="id")
    assert n_train(uri, data, id_column="id") == 210
    grown = bv_mlflow.run(uri, pd.concat([data, table(300, 1).assign(id=data.id)]), **QUICK)
    assert "90 rows were not trained on: a pinned row has the same 'id'." in grown.notes


def test_a_first_run_publishes_no_unused_column_and_slices_still_find_them(registry):
    data = table().assign(email=[f"user{n}@example.com" for n in range(300)], site=["x", "z"] * 150, kind="k")
    uri = registry.add(Ridge(), table())
    bv_mlflow.run(uri, data, target="y", slices=["kind"], **QUICK)
    assert [list(pd.read_parquet(file)) for file in Path().glob("**/bv-mlflow-test-sets/**/*.parquet")] == [
        [*"abcdy", "kind"]
    ] * 2
    [profile] = bv_mlflow.run(uri, data, slices=["site"], **QUICK).diagnosis.slices
    pinned = bv_mlflow.pinned_test_set("m").merge(data)
    assert {region.label: region.rows for region in profile.regions} == pinned.site.value_counts().to_dict()


def test_a_column_that_a_test_files_pin_lacks_comes_from_that_file(registry):
    train, test = table(), table(80, 1)
    first = bv_mlflow.run(registry.add(Ridge(), train.drop(columns="a")), train, test_data=test, target="y", **QUICK)
    uri = registry.add(Ridge(), train)
    with pytest.raises(BadInput, match=r"no column 'a' in the pinned test set.*--test-data"):
        bv_mlflow.run(uri, train, **QUICK)
    later = bv_mlflow.run(uri, train, test_data=test[::-1], **QUICK)
    assert (later.pin, later.metrics["bv/expected_loss"] < 1.5) == (first.pin, True)


def test_a_later_column_is_a_fair_sample_where_the_pinned_columns_repeat(registry):
    data = table(1000).assign(b=np.arange(1000) % 2, y=np.arange(1000) % 3).sort_values("a")[["a", "b", "y"]]
    bv_mlflow.run(registry.add(Ridge(), data[["b", "y"]]), data, target="y", **QUICK)
    [profile] = bv_mlflow.run(
        registry.add(Ridge(), data), data.assign(low=np.where(data.a < 0, "yes", "no")), slices=["low"], **QUICK
    ).diagnosis.slices
    assert [region.rows for region in profile.regions] == pytest.approx([150, 150], abs=35)


@pytest.mark.parametrize("roles", [{}, {"time_column": "day"}], ids=["an input", "the time"])
def test_the_spelling_of_dates_does_not_make_another_pin(registry, roles):
    data = table().assign(day=pd.date_range("2024-01-01", periods=300))
    data.to_csv("iso.csv", index=False)
    data.to_csv("european.csv", index=False, date_format="%d/%m/%Y")
    sources = {"frame": data, "iso": "iso.csv", "european": "european.csv"}
    cut = [bv_mlflow.pin(name, rows, target="y", train_out="train.csv", **roles) for name, rows in sources.items()]
    assert len({pin.hash for pin in cut}) == 1
    whole = bv_mlflow.pin("m", test_data="iso.csv", target="y", **roles)
    assert bv_mlflow.pin("m", test_data="european.csv") == whole
