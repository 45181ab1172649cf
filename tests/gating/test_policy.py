from pathlib import Path

import pytest
from support import ROOT

from bv_mlflow import BadInput, Policy
from bv_mlflow.gating.policy_file import read_policy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_loss_increse: 1", "Did you mean 'max_loss_increase'"),
        ("metrics: {varience: {max: 1}}", "Did you mean 'variance'"),
        ("metrics: {variance: {maxx: 1}}", "Did you mean 'max'"),
        ("max_loss_increase: .nan", "finite"),
        ("max_loss_increase: 5", "Write 5% or 500%"),
        ("slices: [{column: zone, max_increase: 10}]", "Write 10% or 1000%"),
        ("forbidden_verdicts: [overfitted]", "'overfit'"),
        ("beat_constant: true\nbeat_constant: false", "twice"),
        ("metrics: {variance_share: {max: 10}}", "Write 10%"),
        ("metrics: {variance: {max: }}", "'max' is blank"),
        ("metrics: {variance: {}}", "has no limit"),
        ("slices: [{column: zone}]", "have no limit"),
        ("max_variance_increase:", "is blank"),
        ("[unclosed", "cannot be read"),
    ],
)
def test_a_faulty_policy_is_refused(text, message):
    Path("policy.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_policy("policy.yaml")


def test_a_large_increase_is_stored_and_read_again():
    policy = read_policy({"max_loss_increase": "500%"})
    assert Policy.model_validate(policy.model_dump()).max_loss_increase == 5


def test_the_example_policy_is_valid():
    assert read_policy(ROOT / "pipelines/policy.yaml").metrics


def test_a_policy_made_in_python_is_as_strict_as_a_file():
    with pytest.raises(ValueError, match="Write 5% or 500%"):
        Policy(max_loss_increase=5)
