import pickle

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, error, table
from scipy.special import expit

from ogive import GreedyRegressor

RIDGES = [
    "auto",
    "step",
    "sign",
    "logistic",
    "tanh",
    "cosine",
    "hinge",
    "quadratic",
    "cubic",
    "power",
]
DICTIONARIES = [
    *(("ridge", activation) for activation in RIDGES),
    *(("product", activation) for activation in ["auto", "power", "cosine", "step", "hinge"]),
    *(("basis", activation) for activation in ["power", "cosine", "step"]),
]
FUNCTIONS = {
    "step": lambda z: 1.0 * (z > 0),
    "sign": np.sign,
    "logistic": expit,
    "tanh": np.tanh,
    "cosine": np.cos,
    "hinge": lambda z: z.clip(0),
    "power": lambda z: z,
}
X, y, X_test, y_test = table(400, 3, noise=0.05)
FREQUENCIES, AMPLITUDES = (
    np.array([[2.0, 1, 0], [0, -1.5, 2.5], [1, 0.5, -1]]),
    np.array([1, -0.7, 0.5]),
)


def sinusoids(X):
    return np.cos(X @ FREQUENCIES.T + [0.3, 1, 2]) @ AMPLITUDES


def factor_values(factor, frame):
    z = factor.intercept + sum(
        slope * frame[name].to_numpy() for name, slope in factor.slopes.items()
    )
    return factor.gain * FUNCTIONS[factor.function](z) ** factor.exponent


@pytest.mark.parametrize(("dictionary", "activation"), DICTIONARIES)
def test_each_dictionary_fits_and_its_terms_are_the_model(dictionary, activation):
    frame = pd.DataFrame(X * [1, 30, 0.01] + [0, 100, -5], columns=["a", "b", "c"])
    model = GreedyRegressor(dictionary, activation).fit(frame, 9 * y + 4)
    assert model.errors_[-1] < (0.12 if activation in ("step", "sign") else 0.02) * model.errors_[0]
    columns = np.array(
        [np.prod([factor_values(f, frame) for f in t.factors], 0) for t in model.terms_]
    )
    coefficients = np.array([term.coefficient for term in model.terms_])
    assert_close(model.intercept_ + coefficients @ columns, model.predict(frame), 1e-6)
    assert np.mean(columns**2, axis=1).max() < 1 + 1e-5
    assert model.variation_ == pytest.approx(np.abs(coefficients).sum())
    assert str(model.terms_[0]) in model.summary()


@pytest.mark.parametrize("update", ["relaxed", "correlation", "forward", "refit"])
def test_the_error_falls_at_each_step_and_matches_the_staged_predictions(update):
    model = pickle.loads(pickle.dumps(GreedyRegressor(update=update, n_terms=6).fit(X, y)))
    stages = list(model.staged_predict(X))
    assert (np.diff(model.errors_) < 0).all()
    assert_close(np.mean((stages - y) ** 2, axis=1), model.errors_[1:], 1e-7)
    np.testing.assert_array_equal(stages[-1], model.predict(X))


@pytest.mark.parametrize("update", ["relaxed", "correlation", "forward"])
@pytest.mark.parametrize(
    ("activation", "power"),
    [("cosine", 0), ("step", 1), ("hinge", 2), ("quadratic", 3), ("cubic", 4)],
)
def test_the_error_is_under_the_bound_from_the_spectral_norm(activation, power, update):
    X = table(600, 3)[0] / 2 + 0.5
    variation = np.abs(AMPLITUDES) @ np.abs(FREQUENCIES).sum(axis=1) ** power
    errors = (
        GreedyRegressor("ridge", activation, update=update, n_terms=25).fit(X, sinusoids(X)).errors_
    )
    assert (errors[1:] <= variation**2 / np.arange(1, len(errors))).all()
    assert errors[-1] < 0.15 * errors[0]


@pytest.mark.parametrize("update", ["relaxed", "correlation", "forward"])
@pytest.mark.parametrize("activation", ["sign", "tanh"])
def test_the_error_is_under_the_bound_for_a_sum_of_known_variation(activation, update):
    thetas = 3 * np.random.default_rng(0).normal(size=(4, 4))
    y = FUNCTIONS[activation](thetas[0] / 3 + X @ thetas[1:]).mean(axis=1)  # its variation is 1
    errors = GreedyRegressor("ridge", activation, update=update, n_terms=30).fit(X, y).errors_
    assert (errors[1:] <= 1 / np.arange(1, len(errors))).all()


@pytest.mark.parametrize("seed", range(3))
def test_it_recovers_the_frequencies_of_sinusoids_on_gaussian_inputs(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 6))
    model = GreedyRegressor("ridge", "cosine").fit(
        X, sinusoids(X[:, :3]) + 0.1 * rng.normal(size=1500)
    )
    found = np.array([list(term.factors[0].slopes.values()) for term in model.terms_])
    assert len(found) == 3
    for frequency in np.pad(FREQUENCIES, ((0, 0), (0, 3))):
        assert np.abs(np.r_[found, -found] - frequency).max(axis=1).min() < 0.03


def test_it_recovers_the_powers_of_a_product():
    model = GreedyRegressor("product", "power").fit(X + 2, 3 * (X[:, 0] + 2) ** 1.5 / (X[:, 2] + 2))
    term = max(model.terms_, key=lambda term: abs(term.coefficient))
    powers = {next(iter(factor.slopes)): factor.exponent for factor in term.factors}
    assert (powers["x0"], powers["x2"]) == pytest.approx((1.5, -1), abs=0.01)


def test_a_threshold_is_exact():
    model = GreedyRegressor("product", "step").fit(X, X[:, 1] > 0.3)
    assert model.n_terms_ == 1
    assert model.errors_[-1] < 1e-20


@pytest.mark.parametrize("update", ["relaxed", "forward", "refit"])
def test_the_l1_bound_holds(update):
    model = GreedyRegressor(update=update, l1_bound=5, n_terms=8).fit(X, 10 * y)
    assert model.variation_ == pytest.approx(5)
    assert (np.diff(model.errors_) < 1e-9).all()
    longer = GreedyRegressor(l1_bound=5, n_terms=20).fit(X, 10 * y)
    assert model.errors_[-1] < 1.05 * longer.errors_[-1] < 0.5 * model.errors_[0]


@pytest.mark.parametrize("n_terms", ["auto", "cv"])
def test_the_number_of_terms_follows_the_signal(n_terms):
    model = GreedyRegressor(n_terms=n_terms)
    assert model.fit(X, np.random.default_rng(5).normal(size=len(X))).n_terms_ == 0
    assert 2 <= model.fit(X, y).n_terms_ <= 8
    assert error(model, X_test, y_test) < 0.001


@pytest.mark.parametrize(("n_terms", "constant"), [("auto", 2 * 0.25), (8, 0.25)])
def test_the_bounds_are_those_on_the_slides(n_terms, constant):
    model = GreedyRegressor(n_terms=n_terms).fit(X, y)
    bounds, m = model.bounds_, np.arange(1, 10_000)
    risk = model.variation_**2 / m + constant * bounds.noise_variance * m * 5 * np.log(400) / 400
    assert bounds.noise_variance == pytest.approx(0.05**2, rel=0.25)
    assert_close(bounds.risk(m), risk, 1e-12)
    assert bounds.best_n_terms == m[risk.argmin()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "elu"}, "'step', 'sign', 'logistic'"),
        ({"dictionary": "tree"}, "'ridge', 'product', 'basis'"),
        ({"dictionary": "product", "activation": "tanh"}, "'power', 'cosine', 'step', 'hinge'"),
        ({"activation": "step", "update": "refit"}, "'relaxed', 'correlation', 'forward'$"),
        ({"n_terms": "all"}, "'auto', 'cv'"),
        ({"l1_bound": -1}, "l1_bound is -1"),
    ],
)
def test_an_unsuitable_option_lists_what_would_work(options, message):
    with pytest.raises(ValueError, match=message):
        GreedyRegressor(**options).fit(X, y)


def test_a_product_is_found_among_many_idle_inputs():
    X, y, X_test, y_test = table(1000, 120, truth=lambda X: np.exp(X[:, 7]) * np.sin(3 * X[:, 90]))
    assert error(GreedyRegressor("product").fit(X, y), X_test, y_test) < 0.005
