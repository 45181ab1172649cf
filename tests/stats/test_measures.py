"""Measures against scikit-learn's, and their errors against known values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bv_mlflow.stats.losses import make_loss
from bv_mlflow.stats.ranking import auc_error, precision_error
from bv_mlflow.stats.uncertain import Blocks

SEEDS = st.integers(0, 10**6)


def rows(seed, count=300):
    rng = np.random.default_rng(seed)
    is_positive = np.arange(count) % 4 == 0
    return rng, is_positive, Blocks(rng.permutation(count) % 100, rng.uniform(0.5, 2, count))


@given(SEEDS)
def test_ranking_errors_are_scikit_learns_with_ties_and_weights(seed):
    rng, is_positive, blocks = rows(seed)
    scores = np.round(is_positive + rng.normal(size=300), 1)
    for ours, theirs in ((auc_error, metrics.roc_auc_score), (precision_error, metrics.average_precision_score)):
        expected = 1 - theirs(is_positive, scores, sample_weight=blocks.weights)
        assert ours(scores, is_positive, blocks).value == pytest.approx(expected)


@pytest.mark.parametrize("error", [auc_error, precision_error])
def test_their_errors_are_their_spread_over_test_sets(error):
    drawn = [
        error(is_positive + rng.normal(size=600), is_positive, blocks)
        for rng, is_positive, blocks in (rows(s, 600) for s in range(200))
    ]
    assert np.mean([each.error for each in drawn]) == pytest.approx(np.std([each.value for each in drawn]), rel=0.25)


@given(SEEDS)
def test_the_jackknife_of_a_mean_is_its_usual_error(seed):
    values, blocks = np.random.default_rng(seed).normal(size=300), Blocks(np.arange(300) % 100, np.ones(300))
    assert blocks.jackknife(lambda weights: np.average(values, weights=weights)).shared == pytest.approx(
        blocks.mean(values).shared
    )


@given(SEEDS, st.sampled_from([1, 1.5, 2, 3]), st.floats(0.05, 0.45))
def test_deviances_and_the_pinball_loss_are_scikit_learns(seed, power, quantile):
    y, predicted = np.random.default_rng(seed).gamma(2, size=(2, 50, 1, 1))
    flat = y.ravel(), predicted.ravel()
    assert make_loss("tweedie", [1], power).of(y, predicted).mean() == pytest.approx(
        metrics.mean_tweedie_deviance(*flat, power=power)
    )
    assert make_loss("pinball", [1], quantile).of(y, predicted).mean() == pytest.approx(
        metrics.mean_pinball_loss(*flat, alpha=quantile)
    )
    assert make_loss("absolute", [1]).of(y, predicted).mean() == pytest.approx(metrics.mean_absolute_error(*flat))
