import numpy as np
import pytest
from mlxtend.evaluate import bias_variance_decomp
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import linear, ring, sine, split

from bv_mlflow import bias_variance, simulate


def least_squares_variance(n, p):
    return (1 + 1 / n) * (n - 2) / (n - p - 2) - 1


def test_on_linear_data_a_line_beats_a_tree_on_both_terms():
    line, tree = (
        bias_variance(model, **split(linear), true_values=linear(1000, 999)[2])
        for model in (LinearRegression(), DecisionTreeRegressor(max_depth=3))
    )
    assert line.bias_squared < tree.bias_squared / 10
    assert line.variance < tree.variance / 10


def test_a_deeper_tree_has_less_bias_and_more_variance():
    stump, deep = (bias_variance(DecisionTreeRegressor(max_depth=depth), **split(sine)) for depth in (2, None))
    assert deep.bias_squared < stump.bias_squared
    assert deep.variance > stump.variance


def test_a_forest_has_under_half_the_variance_of_a_tree():
    tree, forest = (
        bias_variance(m, **split(linear), n_resamples=3) for m in (DecisionTreeRegressor(), RandomForestRegressor(20))
    )
    assert forest.variance < tree.variance / 2


@pytest.mark.parametrize("resampler", ["disjoint", "strat_boot"])
def test_observed_outcomes_add_the_noise_to_bias(resampler):
    model, data = DecisionTreeRegressor(max_depth=2), split(linear, test_rows=20_000)
    observed = bias_variance(model, **data, resampler=resampler, n_resamples=10)
    known = bias_variance(model, **data, resampler=resampler, n_resamples=10, true_values=linear(20_000, 999)[2])
    assert observed.bias_squared - known.bias_squared == pytest.approx(1, abs=0.06)
    assert known.noise == pytest.approx(1, abs=0.03)
    assert (known.variance, known.expected_loss) == (observed.variance, observed.expected_loss)
    assert (observed.bias_label, known.bias_label) == ("bias² + noise", "bias²")


@pytest.mark.parametrize(("n", "p"), [(400, 20), (200, 100)])
def test_least_squares_has_its_known_variance(n, p):
    def world(rows, seed):
        return linear(rows, seed, columns=p)

    variances = [bias_variance(LinearRegression(), **split(world, n, seed=seed)).variance for seed in range(6)]
    assert np.mean(variances) == pytest.approx(least_squares_variance(n, p), rel=0.15)


def test_one_neighbour_has_the_noise_as_variance_where_the_bootstrap_sees_less():
    ours, bootstrap = (
        bias_variance(KNeighborsRegressor(1), **split(sine, 1000), resampler=r) for r in ("disjoint", "bootstrap")
    )
    low, high = ours.interval("variance")
    assert ours.variance == pytest.approx(0.09, rel=0.2)
    assert bootstrap.variance < low < 0.09 < high
    assert any("share rows" in note for note in bootstrap.notes)


def test_simulation_gives_the_exact_terms_of_least_squares():
    result = simulate(
        LinearRegression(), lambda rows, rng: linear(rows, rng), n_train=30, n_test=5000, n_training_sets=800
    )
    assert result.variance == pytest.approx(least_squares_variance(30, 4), rel=0.06)
    assert result.bias_squared < 0.002
    assert result.noise == pytest.approx(1, abs=0.05)


def test_scikit_learns_single_estimator_versus_bagging_example():
    """It prints 0.0255 = 0.0003 + 0.0152 + 0.0098 for a tree, and 0.0196 = 0.0004 + 0.0092 + 0.0098 for bagging."""

    def draw(rows, rng):
        x = rng.uniform(-5, 5, rows)
        f = np.exp(-(x**2)) + 1.5 * np.exp(-((x - 2) ** 2))
        return x[:, None], f + 0.1 * rng.normal(size=rows), f

    tree, bag = (simulate(m, draw, n_train=50, n_test=3000) for m in (DecisionTreeRegressor(), BaggingRegressor()))
    assert (tree.expected_loss, tree.variance, tree.noise) == pytest.approx((0.0255, 0.0152, 0.0098), rel=0.15)
    assert (bag.expected_loss, bag.variance) == pytest.approx((0.0196, 0.0092), rel=0.15)
    assert tree.bias_squared < bag.bias_squared < 0.001


@pytest.mark.parametrize(
    ("model", "world", "ours", "theirs", "divisor"),
    [
        (KNeighborsRegressor(3), sine, "squared", "mse", 19 / 20),
        (KNeighborsClassifier(3), ring, "zero_one", "0-1_loss", 1),
    ],
)
def test_the_same_rows_give_mlxtends_terms(model, world, ours, theirs, divisor):
    data, rng = split(world, 150, 200), np.random.RandomState(1)
    rows = [rng.choice(150, 150) for _ in range(20)]
    result = bias_variance(model, **data, loss=ours, resampler=rows)
    expected = bias_variance_decomp(model, *data.values(), loss=theirs, num_rounds=20, random_seed=1)
    assert (result.expected_loss, result.bias_squared, result.variance * divisor) == pytest.approx(expected)
    if ours == "zero_one":
        assert result.bias_squared + result.net_variance == pytest.approx(result.expected_loss)


def counts(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, rng.poisson(rate := np.exp(1.5 + 0.5 * X[:, 0])), rate


@pytest.mark.parametrize(
    ("loss", "model", "world"),
    [
        ("log", KNeighborsClassifier(1), ring),
        ("log", DecisionTreeClassifier(), ring),
        ("log", LogisticRegression(), ring),
        ("poisson", KNeighborsRegressor(5), counts),
    ],
)
def test_other_losses_match_fresh_training_sets(loss, model, world):
    fresh = np.arange(60 * 600).reshape(60, 600)
    truth = bias_variance(model, **split(world, fresh.size, 2000, 77), loss=loss, resampler=fresh)
    shares = [bias_variance(model, **split(world, 600, 2000, seed), loss=loss).variance_share for seed in range(3)]
    assert np.mean(shares) == pytest.approx(truth.variance_share, rel=0.2, abs=0.005)


def test_grouped_rows_need_their_groups_to_match_the_truth():
    def world(n_groups, seed, size=10):
        X, y, f = (np.repeat(values, size, axis=0) for values in linear(n_groups, seed, columns=8))
        return X + 0.05 * np.random.default_rng(seed).normal(size=X.shape), y, f

    groups = np.repeat(np.arange(120), 10)
    truth = least_squares_variance(120, 8)
    with_groups, without = (
        np.mean(
            [bias_variance(LinearRegression(), **split(world, 120, 300, seed), groups=g).variance for seed in range(5)]
        )
        for g in (groups, None)
    )
    assert with_groups == pytest.approx(truth, rel=0.2)
    assert without < truth / 5


@pytest.mark.parametrize("columns", [4, 64])
def test_one_split_shows_its_own_error(columns):
    """The variance of least squares is a chi-square with as many degrees as the model has weights."""
    errors = []
    for seed in range(20):
        result = bias_variance(LinearRegression(), *linear(6000, seed, columns)[:2], workers=1)
        errors.append(result.evidence.lone_error)
    assert result.n_refits == 6
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1.36 * np.sqrt(2 / (columns + 1)), rel=0.3)


def test_one_split_is_not_trusted_for_a_model_that_varies_in_few_ways():
    X, y = make_friedman1(6000, noise=1, random_state=0)
    counts = [bias_variance(DecisionTreeRegressor(max_depth=3), X, y, seed=seed).n_refits for seed in range(10)]
    assert counts.count(6) <= 2
