import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bv_mlflow.stats import classic, disjoint, units
from bv_mlflow.stats.losses import make_loss
from bv_mlflow.stats.terms import Scoring
from bv_mlflow.stats.uncertain import Blocks, Uncertain
from bv_mlflow.stats.units import Units

seeds = st.integers(0, 10**6)


def scoring(loss, y, true_values=None):
    blocks = Blocks(np.arange(len(y)) % 100, np.ones(len(y)))
    return Scoring(make_loss(loss, [y.shape[2]]), y, true_values, blocks)


def classic_terms(scored, predictions):
    tally = classic.Tally(scored)
    for prediction in predictions:
        tally.add(prediction)
    return [term.value for term in tally.terms(tally.per_case())[:3]]


def column(values):
    return np.asarray(values, float).reshape(-1, 1, 1)


def drawn(loss, rng, count):
    if loss == "log":
        return np.eye(3)[rng.integers(3, size=(40, 1))], rng.dirichlet([1, 1, 1], (count, 40, 1))
    return column(rng.poisson(3, 40)), rng.gamma(3, size=(count, 40, 1, 1))


def test_predictions_of_1_or_3_around_2():
    predictions = [column([1, 1]), column([3, 3])] * 500
    loss, bias, variance = classic_terms(scoring("squared", column([1, 3]), column([2, 2])), predictions)
    assert (loss, bias, variance) == pytest.approx((2, 0, 1000 / 999))


def test_mean_4_and_variance_2_against_5_with_noise_3():
    predictions = [column([4 + sign * 2**0.5] * 2) for sign in (-1, 1)] * 500
    y = column([5 - 3**0.5, 5 + 3**0.5])
    assert classic_terms(scoring("squared", y, column([5, 5])), predictions) == pytest.approx((6, 1, 2 * 1000 / 999))


@pytest.mark.parametrize(("members", "rho"), [(1, 0.3), (5, 0.0), (5, 0.3), (20, 0.8)])
def test_variance_of_a_mean_of_correlated_models(members, rho):
    rng = np.random.default_rng(0)
    each = rho**0.5 * rng.normal(size=(200, 300, 1)) + (1 - rho) ** 0.5 * rng.normal(size=(200, 300, members))
    variance = classic_terms(scoring("squared", column(np.zeros(300))), map(column, 2 * each.mean(2)))[2]
    assert variance == pytest.approx(4 * (rho + (1 - rho) / members), rel=0.02)


@given(seeds, st.sampled_from(["squared", "log", "poisson"]), st.integers(2, 9))
def test_the_terms_add_up_to_the_loss(seed, loss, count):
    y, predictions = drawn(loss, np.random.default_rng(seed), count)
    total, bias, variance = classic_terms(scoring(loss, y), predictions)
    assert total == pytest.approx(bias + variance * (count - 1) / count, rel=1e-6)


@given(seeds, st.floats(0.01, 100), st.floats(-1e6, 1e6))
def test_squared_terms_scale_with_the_unit_and_ignore_the_origin(seed, scale, shift):
    y, predictions = drawn("squared", np.random.default_rng(seed), 5)
    moved = classic_terms(scoring("squared", y * scale + shift), predictions * scale + shift)
    assert moved == pytest.approx(np.multiply(classic_terms(scoring("squared", y), predictions), scale**2), rel=1e-5)


@given(seeds, st.sampled_from(["squared", "log", "poisson"]), st.integers(1, 4))
def test_disjoint_rows_are_not_negative_and_average_to_totals_inside_their_intervals(seed, loss, splits):
    y, predictions = drawn(loss, np.random.default_rng(seed), 6 * splits)
    tally = disjoint.Tally(scoring(loss, y), 3, 100)
    for six in predictions.reshape(splits, 6, *y.shape):
        tally.add(disjoint.Split(*six))
    terms = tally.evidence().terms()
    assert terms.bias_squared.value + terms.variance.value == pytest.approx(terms.expected_loss.value)
    for rows, term in zip(tally.per_case(terms)[:3], terms, strict=False):
        low, high = term.positive_interval()
        assert rows.min() >= 0
        assert rows.mean() == pytest.approx(term.value)
        assert 0 <= low <= term.value <= high


@given(seeds, st.integers(6, 60), st.integers(1, 5))
def test_halves_are_disjoint_nested_and_keep_groups_whole(seed, n_groups, size):
    groups = np.repeat(np.arange(n_groups), size)
    plan = disjoint.plan(Units(groups), 3, np.random.default_rng(seed))
    assert sorted([*plan.half_a, *plan.half_b]) == list(plan.whole) == list(range(len(groups)))
    assert set(plan.thin_a) < set(plan.half_a)
    assert set(plan.thin_whole) == {*plan.thin_a, *plan.thin_b}
    assert all(set(np.bincount(groups[rows])) <= {0, size} for rows in plan)


@given(seeds, st.integers(1, 7))
def test_every_fit_sees_a_rare_class_and_halves_share_it_only_if_they_must(seed, rare):
    classes = np.repeat([0, 1, 2], [50, 40, rare])
    plan = disjoint.plan(Units(np.arange(len(classes)), classes), 3, np.random.default_rng(seed))
    assert all(set(classes[rows]) == {0, 1, 2} for rows in plan)
    assert len(np.intersect1d(plan.half_a, plan.half_b)) == (rare == 1)


@given(seeds, st.floats(0.1, 0.5))
def test_the_hold_out_is_stratified(seed, share):
    strata = np.repeat([0, 1, 2], [700, 250, 50])
    held = units.hold_out(Units(np.arange(1000)), strata, share, np.random.default_rng(seed))
    assert np.bincount(strata[held]) == pytest.approx(share * np.array([700, 250, 50]), abs=1)


def test_block_errors_match_the_standard_error_and_cancel_in_a_difference():
    values = np.random.default_rng(0).normal(size=100)
    blocks = Blocks(np.arange(100), np.ones(100))
    assert blocks.mean(values).error == pytest.approx(values.std(ddof=1) / 10)
    assert (blocks.mean(values + 1) - blocks.mean(values)).interval() == pytest.approx((1, 1))
    assert (Uncertain(1, own=3) - Uncertain(1, own=4)).error == 5
