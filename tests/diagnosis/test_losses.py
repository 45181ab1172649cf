import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor, LogisticRegression, QuantileRegressor, Ridge, TweedieRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from support import linear, ring, split

from bv_mlflow import bias_variance, diagnose
from bv_mlflow.errors import BadInput

HIGH = QuantileRegressor(quantile=0.9, alpha=0)


def amounts(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    mean = np.exp(1 + 0.5 * X[:, 0])
    return X, mean * rng.gamma(4, 1 / 4, rows), mean


def counts(rows, seed=0):
    X, y, mean = amounts(rows, seed)
    return X, np.floor(y), mean


@pytest.mark.parametrize(
    ("model", "asked", "loss"),
    [
        (Ridge(), None, "squared"),
        (HIGH, None, "pinball:0.9"),
        (HIGH, "pinball", "pinball:0.9"),
        (HIGH, "pinball:.25", "pinball:0.25"),
        (HIGH, "squared", "squared"),
        (QuantileRegressor(), None, "absolute"),
        (GammaRegressor(), None, "gamma"),
        (TweedieRegressor(power=1.2), "tweedie", "tweedie:1.2"),
        (Ridge(), "tweedie", "tweedie:1.5"),
        (Ridge(), "tweedie:1", "poisson"),
    ],
)
def test_the_loss_is_the_one_asked_for_or_the_models_own(model, asked, loss):
    assert bias_variance(model, **split(amounts, 60, 60), loss=asked, n_resamples=2).loss == loss


@pytest.mark.parametrize(
    ("model", "world", "loss", "message"),
    [
        (Ridge(), linear, "pinball", "not trained for a quantile"),
        (Ridge(), linear, "pinball:90", "between 0 and 1"),
        (Ridge(), linear, "pinball:high", "cannot be read"),
        (Ridge(), linear, "squared:2", "cannot be read"),
        (Ridge(), linear, "gama", "gamma"),
        (Ridge(), linear, "tweedie", "not negative"),
        (Ridge(), counts, "gamma", "positive"),
        (Ridge(), counts, "tweedie:0.5", "at least 1"),
        (LogisticRegression(), ring, "absolute", "for regressors"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(model, world, loss, message):
    with pytest.raises(BadInput, match=message):
        bias_variance(model, **split(world), loss=loss)


def test_test_outcomes_outside_the_objectives_domain_fall_back_to_squared_error():
    data = split(amounts)
    data["y_test"][0] = 0
    result = bias_variance(GammaRegressor(), **data, n_resamples=2)
    assert result.loss == "squared"
    assert any("trained for the gamma loss" in note for note in result.notes)


@pytest.mark.parametrize(
    ("loss", "model", "world"),
    [
        ("absolute", KNeighborsRegressor(1), linear),
        ("pinball:0.8", DecisionTreeRegressor(min_samples_leaf=5), linear),
        ("gamma", KNeighborsRegressor(3), amounts),
        ("tweedie:1.5", KNeighborsRegressor(3), amounts),
    ],
)
def test_the_terms_match_those_of_fresh_training_sets(loss, model, world):
    fresh = np.arange(60 * 600).reshape(60, 600)
    truth = bias_variance(model, **split(world, fresh.size, 2000, 77), loss=loss, resampler=fresh)
    assert truth.bias_squared + truth.variance - truth.bias_inflation == pytest.approx(truth.expected_loss)
    results = [bias_variance(model, **split(world, 600, 2000, seed), loss=loss) for seed in range(3)]
    assert np.mean([result.variance_share for result in results]) == pytest.approx(truth.variance_share, abs=0.04)


@pytest.mark.parametrize("resampler", ["disjoint", "bootstrap"])
def test_the_absolute_loss_adds_up_with_its_noise(resampler):
    model, true_values = DecisionTreeRegressor(max_depth=3), linear(1000, 999)[2]
    result = bias_variance(model, **split(linear), loss="absolute", true_values=true_values, resampler=resampler)
    assert result.noise == pytest.approx(np.sqrt(2 / np.pi), abs=0.05)
    assert result.bias_squared + result.variance + result.noise == pytest.approx(result.expected_loss, rel=0.005)
    assert result.bias_label == "bias"


def test_a_good_quantile_model_is_not_called_underfit():
    diagnosis = diagnose(HIGH, **split(linear, 300), remedy_fits=0, n_resamples=3)
    assert (diagnosis.verdict, diagnosis.decomposition.loss_parameter) == ("balanced", 0.9)
    assert "pinball loss at 0.9" in str(diagnosis)
    assert not any("0-1" in finding for finding in diagnosis.findings)
