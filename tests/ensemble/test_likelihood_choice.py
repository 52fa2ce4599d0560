"""Which likelihood a target gets, and what its predictions are then like."""

import numpy as np
import pytest
from scipy.special import expit

import ogive
from ogive import HierarchicalRegressor

RNG = np.random.default_rng(0)
X, X_NEW = RNG.random((500, 3)), RNG.random((3000, 3))


def shape(X):
    return np.sin(4 * X[:, 0]) + 2 * X[:, 1] - 1


def rate(X):
    return np.exp(shape(X))


# For each family's label: the mean, and a draw around it.
TARGETS = {
    "Bernoulli": (lambda X: expit(2 * shape(X)), lambda m, rng: 1.0 * (rng.random(len(m)) < m)),
    "Poisson": (rate, lambda m, rng: rng.poisson(m)),
    "negative binomial": (
        lambda X: 8 * rate(X),
        lambda m, rng: rng.poisson(m * rng.gamma(2, 0.5, len(m))),
    ),
    "gamma": (rate, lambda m, rng: m * rng.exponential(size=len(m))),
    "lognormal": (rate, lambda m, rng: m * rng.lognormal(-0.32, 0.8, len(m))),
    "gamma with exact zeros": (rate, lambda m, rng: rng.gamma(rng.poisson(m / 2), 2)),
    "beta": (lambda X: expit(2 * shape(X)), lambda m, rng: rng.beta(12 * m, 12 * (1 - m))),
}


def label(model):
    family = model.model_.targets[0].noise.family
    return family.label if family else "Gaussian"


@pytest.mark.parametrize("name", TARGETS)
def test_the_data_choose_the_family_and_its_intervals_stay_in_range_and_hold(name):
    (mean, draw), rng = TARGETS[name], np.random.default_rng(1)
    fitted = HierarchicalRegressor("fast").fit(X, draw(mean(X), rng))
    assert label(fitted) == name
    assert name in fitted.summary()
    model, truth = ogive.loads(ogive.dumps(fitted)), mean(X_NEW)
    assert np.mean((model.predict(X_NEW) - truth) ** 2) < 0.15 * truth.var()
    (low, high), y_new = model.predict_interval(X_NEW), draw(truth, rng)
    assert low.min() >= 0
    assert np.mean((low <= y_new) & (y_new <= high)) > 0.85
    assert np.mean((low < y_new) & (y_new < high)) < 0.93
    draws, (means, stds) = model.sample_y(X_NEW[:40], 2000), model.predict(X_NEW[:40], True)
    assert np.mean(draws.mean(axis=1) / means) == pytest.approx(1, abs=0.03)
    assert np.mean(draws.std(axis=1) / stds) == pytest.approx(1, abs=0.05)
    assert fitted.noise_std_ == pytest.approx(np.std(y_new - truth), rel=0.3)


@pytest.mark.parametrize(
    "y",
    [
        np.rint(3 + shape(X) + 0.5 * RNG.normal(size=500)).clip(1, 5),
        np.rint(60 + 10 * shape(X) + 8 * RNG.normal(size=500)),
        5 + shape(X) + 0.2 * RNG.normal(size=500),
        rate(X),
    ],
    ids=["ratings", "rounded", "positive", "exact"],
)
def test_a_target_that_only_looks_like_a_count_or_an_amount_stays_gaussian(y):
    assert label(HierarchicalRegressor("fast").fit(X, y)) == "Gaussian"


def test_a_target_that_happens_to_be_positive_goes_below_zero_beyond_the_data():
    y = 1 + 4 * X[:, 0] + 0.1 * np.random.default_rng(0).normal(size=500)
    assert HierarchicalRegressor("fast").fit(X, y).predict([[-1, 0.5, 0.5]]) < -2


def test_a_large_table_is_judged_on_its_first_rows():
    rng = np.random.default_rng(0)
    model = HierarchicalRegressor("fast").fit(X_NEW, rng.poisson(rate(X_NEW)))
    assert label(model) == "Poisson"
    assert np.mean((model.predict(X) - rate(X)) ** 2) < 0.02 * rate(X).var()


def test_a_named_likelihood_is_used_and_a_warm_start_keeps_it():
    y = np.random.default_rng(0).poisson(200 * rate(X))
    model = HierarchicalRegressor("fast", likelihood="count", warm_start=True).fit(X[:450], y[:450])
    assert label(model.fit(X, y)) == "Poisson"
    np.testing.assert_allclose(model.predict(X_NEW), 200 * rate(X_NEW), rtol=0.15)
    assert label(HierarchicalRegressor("fast", likelihood="gaussian").fit(X, y > 200)) == "Gaussian"


def test_two_values_in_any_units_give_the_same_probability():
    y = np.random.default_rng(0).random(500) < expit(2 * shape(X))
    plain, shifted = (HierarchicalRegressor("fast").fit(X, own) for own in (y, 10 * y - 3))
    np.testing.assert_allclose(shifted.predict(X_NEW), 10 * plain.predict(X_NEW) - 3, atol=1e-9)
    assert set(shifted.sample_y(X_NEW[:50], 20).ravel()) == {-3, 7}


@pytest.mark.parametrize("likelihood", ["auto", "count"])
def test_a_gross_error_in_counts_is_listed_and_spoils_neither_shape_nor_family(likelihood):
    y = np.random.default_rng(0).poisson(rate(X) / 2)
    y[3] = 5000
    kept, dropped = (
        HierarchicalRegressor("fast", likelihood=likelihood, outliers=outliers).fit(X, y)
        for outliers in ("keep", "drop")
    )
    assert [label(kept), *kept.suspects_, *kept.outliers_] == ["Poisson", 3]
    assert list(dropped.outliers_) == [3]
    assert np.mean((dropped.predict(X_NEW) - rate(X_NEW) / 2) ** 2) < 0.03
    np.testing.assert_allclose(kept.predict(X_NEW) - dropped.predict(X_NEW), 10, rtol=0.02)
    assert kept.predict_interval(X_NEW)[1].max() < 12


@pytest.mark.parametrize("likelihood", ["auto", "count"])
def test_a_count_that_is_nearly_always_zero_keeps_its_rate(likelihood):
    rng, y = np.random.default_rng(0), np.zeros(12_000)
    y[:4] = 1, 2, 1, 3
    rows = rng.random((len(y), 2))
    model = HierarchicalRegressor("fast", likelihood=likelihood).fit(rows, y)
    assert model.predict(rows).mean() == pytest.approx(y.mean(), rel=0.3)


def test_a_warm_start_begins_afresh_when_the_target_is_no_longer_a_count():
    y = np.random.default_rng(0).poisson(rate(X)) + 0.0
    model = HierarchicalRegressor("fast", warm_start=True).fit(X, y)
    y[0] = -1
    fresh = HierarchicalRegressor("fast").fit(X, y)
    np.testing.assert_array_equal(model.fit(X, y).predict(X_NEW), fresh.predict(X_NEW))
