import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from bv_mlflow import bias_variance
from bv_mlflow.stats.tails import ROWS_LACKED, lacked_share

ROWS, COLUMNS = 1200, 30
NOISES = {
    "student": lambda rng, rows: rng.standard_t(3, rows) / np.sqrt(3),
    "log-normal": lambda rng, rows: (rng.lognormal(size=rows) - np.sqrt(np.e)) / np.sqrt(np.e * (np.e - 1)),
}


def decomposed(noise, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROWS + 500, COLUMNS))
    y = X[:, 0] + noise(rng, len(X))
    return bias_variance(LinearRegression(), X[:ROWS], y[:ROWS], X_test=X[ROWS:], y_test=y[ROWS:], workers=1)


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_hold_the_populations_terms_under_heavy_tails(noise):
    variance = (1 + 1 / ROWS) * (ROWS - 2) / (ROWS - COLUMNS - 2) - 1
    results = [decomposed(NOISES[noise], seed) for seed in range(50)]
    for term, truth in {"expected_loss": 1 + variance, "bias_squared": 1, "variance": variance}.items():
        assert np.mean([low <= truth <= high for low, high in (r.interval(term) for r in results)]) >= 0.88


def test_normal_noise_hardly_widens_them():
    result = decomposed(lambda rng, rows: rng.normal(size=rows), 0)
    for name, term in result.evidence.terms()._asdict().items():
        assert 1 <= np.ptp(result.interval(name)) / np.ptp(term.positive_interval()) < 1.15


def test_what_is_lacked_of_a_pareto_tail_is_known():
    losses = np.linspace(0, 1, 100_001)[1:] ** -0.5 / 2  # one in 10,000 exceeds 50, and those have a mean of 100
    assert lacked_share(losses, 10_000) == pytest.approx(ROWS_LACKED * (100 - 2 * np.log(10_000)) / 10_000, rel=0.05)


def test_a_perfect_model_lacks_nothing():
    assert lacked_share(np.zeros(50), 50) == 0
