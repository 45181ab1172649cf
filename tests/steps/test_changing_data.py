"""Tables grow, slide and drift, columns come and go, and rows repeat."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from support import QUICK, ROOT, table

import bv_mlflow

COLUMNS = [*"abcd", "y"]


def gate(uri, data, **options):
    return bv_mlflow.gate(uri, data, target="y", promote="champion", **QUICK | options)


def days(rows, first, slope=0.0):
    data = table(rows, first).assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(first + np.arange(rows) // 10, "D")
    )
    return data.assign(y=data.y + 10 + slope * data.d)


def first_champion(registry, data, model=None, **options):
    assert gate(registry.add(model or Ridge(), data[COLUMNS]), data, **options).passed
    return registry.client.get_registered_model("m").tags["bv.test_set"]


def test_a_retrain_is_judged_on_the_newest_rows_and_a_pass_rolls_the_pin(registry):
    old = days(1000, 0)
    old_pin, grown = first_champion(registry, old, time_column="day"), pd.concat([old, days(1000, 100, 0.7)])
    rejected = gate(registry.add(Ridge(900), grown[COLUMNS]), grown)
    assert (rejected.gate.outcome, registry.client.get_registered_model("m").tags["bv.test_set"]) == (
        "rejected",
        old_pin,
    )

    passed = gate(registry.add(Ridge(), grown[COLUMNS]), grown)
    assert (passed.passed, passed.pin) == (True, rejected.pin)
    assert bv_mlflow.pinned_test_set("m").day.min() > old.day.max()
    assert len(bv_mlflow.pinned_test_set("m", old_pin)) == 300


@pytest.mark.parametrize(
    ("spoil", "sign"),
    [
        (lambda new: new.assign(y=new.y / 10), "times as high"),
        (lambda new: new.assign(y=new.y * 0.75), "On the old pin"),
        (lambda new: new.assign(b=np.nan), "'b' is empty"),
    ],
)
def test_a_broken_feed_is_held_for_a_person(registry, spoil, sign):
    old, model = days(1000, 0), HistGradientBoostingRegressor(max_iter=30, max_depth=3, learning_rate=0.3)
    old_pin, grown = first_champion(registry, old, model, time_column="day"), pd.concat([old, spoil(days(800, 100))])
    decision = gate(registry.add(model, grown[COLUMNS]), grown).gate
    assert (decision.passed, registry.client.get_registered_model("m").tags["bv.test_set"]) == (False, old_pin)
    assert any(sign in check.detail and "pin --replace" in check.detail for check in decision.deciding)


def test_so_are_positives_that_are_not_reported_yet(registry):
    data = days(2000, 0).assign(y=lambda t: (t.y > 10) * 1)
    first_champion(registry, data[:1400], LogisticRegression(), time_column="day")
    grown = data.assign(y=data.y.where((data.index < 1400) | (data.index % 3 == 0), 0))
    assert "The class" in gate(registry.add(LogisticRegression(), grown[COLUMNS]), grown).gate.deciding[0].detail


@pytest.mark.parametrize("kept", [0, 500])
def test_a_window_may_hold_some_of_the_pinned_rows_or_none(registry, kept):
    first_champion(registry, table(1000))
    window = pd.concat([table(1000)[:kept], table(1000, 1)])
    analysis = gate(registry.add(Ridge(), window), window)
    assert analysis.passed
    assert analysis.summary()["n_train"] == len(window) - bv_mlflow.pinned_test_set("m").a.isin(window.a).sum()


def test_columns_come_and_go(registry):
    data = table(1000).assign(y=lambda t: t.y + t.a * t.b)
    first_champion(registry, data)
    wider = data.assign(product=data.a * data.b)
    assert gate(registry.add(Ridge(), wider), wider).passed
    narrower = wider.drop(columns="d")
    assert gate(registry.add(Ridge(300), narrower), narrower).gate.outcome == "rejected"
    assert gate(registry.add(Ridge(), narrower), narrower).passed


def customers():
    who, rng = np.arange(1500) // 5, np.random.default_rng(0)
    data = table(300).iloc[who].reset_index(drop=True)
    return data.assign(d=rng.normal(size=1500), y=data.y + rng.normal(size=1500) / 2, customer=who)


@pytest.mark.parametrize(
    ("data", "sign"), [(customers(), "--group-column customer"), (pd.concat([table(700)] * 2), "duplicate")]
)
def test_a_model_that_memorises_what_repeats_is_held_unless_that_is_meant(registry, data, sign):
    first_champion(registry, data)
    uri = registry.add(ExtraTreesRegressor(20, min_samples_leaf=1, random_state=0), data[COLUMNS])
    decision = gate(uri, data).gate
    assert (decision.outcome, sign in decision.deciding[0].detail) == ("could not judge", True)
    assert gate(uri, data, group_column="none").passed


def test_rounded_copies_in_the_data_are_noticed_beside_a_test_file(registry):
    data = pd.concat([table(600), table(400, 1).round(2)])
    assert "a near one" in gate(registry.add(Ridge(), data), data, test_data=table(400, 1)).gate.deciding[0].detail


def test_a_column_that_copies_the_outcome_is_held_until_it_is_trusted(registry):
    data = table(1000).assign(invoice=lambda t: 1.2 * t.y + t.d / 9)
    first_champion(registry, data)
    uri = registry.add(Ridge(), data)
    assert "'invoice'" in gate(uri, data).gate.deciding[0].detail
    assert gate(uri, data, policy={"trusted_columns": ["invoice"]}).passed


def recipe(title):
    """Runs the commands under this heading of the docs."""
    [commands] = re.findall(rf"### {title}\n.*?```sh\n(.*?)```", (ROOT / "docs/gates.md").read_text(), re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return lambda: (
        subprocess.run(["sh", "-ec", commands], env=os.environ | {"PATH": path}, capture_output=True).returncode
    )


def test_the_recipe_for_an_existing_registry(registry):
    data = table(1500)
    data.rename(columns={"y": "churned"}).to_csv("all.csv", index=False)
    for model in (HistGradientBoostingRegressor(), Ridge(), ExtraTreesRegressor(10)):
        registry.add(model, data, "churn")
    registry.client.set_registered_model_alias("churn", "champion", "1")
    assert (recipe("Adopting the gate on an existing registry")(), registry.aliases("churn")) == (3, {"champion": 2})


def test_the_recipe_for_every_week(registry):
    data = days(1200, 0)
    for week in (1, 2, 3):
        data = pd.concat([data[70:], days(70, 113 + 7 * week)])
        data.rename(columns={"y": "sold"}).to_csv("sales.csv", index=False)
        registry.add(HistGradientBoostingRegressor(max_iter=40), data[COLUMNS], "demand")
        assert (recipe("Retraining every week")(), registry.aliases("demand")) == (0, {"champion": week})
    assert bv_mlflow.pinned_test_set("demand").day.astype(str).max() == f"{data.day.max():%Y-%m-%d}"
