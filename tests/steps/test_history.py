"""A registry has a past: earlier champions, rollbacks, stages and copies."""

import pytest
from sklearn.linear_model import Ridge
from support import QUICK, cli, cli_json, table

import bv_mlflow

TRAIN, TEST = table(), table(1500, 1)


def gate(uri, **options):
    return bv_mlflow.gate(uri, TRAIN, test_data=TEST, **QUICK | {"promote": "champion"} | options)


def pending(name="m"):
    return bv_mlflow.gate_pending(name, TRAIN, test_data=TEST, promote="champion", **QUICK)


def test_small_steps_cannot_walk_the_champion_down(registry):
    policy = {"max_loss_increase": "8%"}
    gated = [gate(registry.add(Ridge(alpha), TRAIN), policy=policy) for alpha in (1, 28, 43)]
    assert [analysis.passed for analysis in gated] == [True, True, False]
    assert {check.against for check in gated[2].gate.deciding} == {"m v1"}
    assert gate("models:/m/3", policy=policy | {"waive": ["earlier champion"]}).passed


def test_pending_never_undoes_a_rollback_even_on_a_new_pin(registry):
    for alpha in (80, 1):
        registry.add(Ridge(alpha), TRAIN)
    assert [analysis.passed for analysis in pending()] == [True, True]
    registry.client.set_registered_model_alias("m", "champion", "1")
    assert pending() == []
    bv_mlflow.pin("m", test_data=table(500, 2), target="y", replace=True)
    assert bv_mlflow.gate_pending("m", TRAIN, promote="champion", **QUICK) == []


def test_a_copys_tags_are_no_decision(registry):
    assert gate(registry.add(Ridge(200), TRAIN, "staging")).passed
    assert gate(registry.add(Ridge(), TRAIN)).passed
    registry.client.copy_model_version("models:/staging/1", "m")
    assert [analysis.passed for analysis in pending()] == [False]


def test_a_decision_is_recorded_and_no_later_command_erases_it(registry):
    gate(registry.add(Ridge(), TRAIN))
    rejected = gate(uri := registry.add(Ridge(900), TRAIN))
    description = registry.client.get_model_version("m", "2").description
    registry.client.update_model_version("m", "2", f"{description} Do not ship.")
    bv_mlflow.pin("m", test_data=table(500, 2), target="y", replace=True)
    bv_mlflow.run(uri, TRAIN, **QUICK)

    version = registry.client.get_model_version("m", "2")
    assert (version.tags["bv.gate"], version.tags["bv.gate_test_set"]) == ("rejected", rejected.pin.hash)
    assert version.description.startswith(description.partition("\n")[0])
    assert version.description.endswith(" Do not ship.")
    tags = registry.runs("bv-mlflow decisions")[0].data.tags
    recorded = [tags[f"bv.decision.{name}"] for name in ("version", "against", "alias", "test_set", "outcome")]
    assert recorded == ["2", "1", "champion", rejected.pin.hash, "rejected"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_way_of_naming_a_rival_skips_the_champion(registry):
    good, worse, worst = (registry.add(Ridge(alpha), TRAIN) for alpha in (1, 200, 900))
    registry.client.transition_model_version_stage("m", "1", "Production")
    assert gate(worse).gate.against == "1"
    for against in (3, "v3", worst):
        assert gate(worse, against=against, promote=None).passed
    assert not gate(worse, against="Production", promote=None).passed

    registry.client.transition_model_version_stage("m", "1", "Archived")
    registry.client.set_registered_model_alias("m", "live", "1")
    for options in ({"promote": "lvie"}, {"promote": "champion"}, {"promote": "live", "against": 3}):
        assert not gate(worse, **options).passed
    assert registry.aliases() == {"live": int(good[-1])}


def test_the_history_shows_every_version_from_what_is_stored(registry, monkeypatch):
    first, second = gate(registry.add(Ridge(), TRAIN)), gate(registry.add(Ridge(900), TRAIN))
    bv_mlflow.run("models:/m/1", TRAIN, loss="absolute", **QUICK)
    bv_mlflow.pin("m", test_data=table(500, 2), target="y", replace=True)
    third = bv_mlflow.run(registry.add(Ridge(2), TRAIN), TRAIN, **QUICK)
    registry.client.copy_model_version("models:/m/2", "m")

    monkeypatch.setattr("bv_mlflow.tracking.models.download", None)
    history = bv_mlflow.history("m")
    assert [version.figures and version.figures.variance for version in history.versions] == [
        *(analysis.metrics["bv/variance"] for analysis in (first, second, third)),
        None,
    ]
    decided = [[(entry.outcome, entry.promoted) for entry in version.decisions] for version in history.versions]
    assert decided == [[("passed", True)], [("rejected", False)], [], []]
    assert [pin.hash for pin in history.pins] == [first.pin.hash, third.pin.hash]
    assert "v1 is the 'champion'. At the gate: 1 promoted, 1 rejected. The test set changed once." in str(history)
    assert cli_json("history", "m")["versions"][1]["decisions"][0]["reason"].startswith("Squared error as served is")
    assert "Did you mean" in cli("history", "mm", expect=2).stderr


def test_a_loss_that_is_not_the_usual_one_is_named_wherever_versions_stand_side_by_side(registry):
    analysis = bv_mlflow.run(registry.add(Ridge(), TRAIN), TRAIN, loss="absolute", log_to_source_run=True, **QUICK)
    client = registry.client
    assert client.get_run(analysis.run_id).info.run_name == "m v1 (absolute loss)"
    assert "Absolute error" in client.get_model_version("m", "1").description
    assert all(name.startswith("bv_absolute/") for name in client.get_run(registry.last.run_id).data.metrics)
    assert {metric.key for metric in client.get_logged_model(registry.last.model_id).metrics} >= {
        "bv_absolute/variance"
    }
