from itertools import product

import numpy as np
import pytest
from scipy import stats

from ogive import HierarchicalRegressor
from ogive._ensemble.noise_measurement import Residuals, measure_noise, measure_rare_outcomes
from ogive._likelihoods.gaussian import Gaussian

FITTED, ONES = np.linspace(1, 10, 5000), np.ones(5000)
ERRORS = np.random.default_rng(0).normal(size=5000)


def noise_of(errors, leverage=0.0):
    return measure_noise(
        Residuals(FITTED + errors, FITTED, leverage * ONES, ONES), Gaussian(), 0, 1
    )


def test_residuals_are_corrected_for_their_leverage():
    assert noise_of(ERRORS, 0.75).std == pytest.approx(2, rel=0.03)


def test_noise_that_grows_with_the_prediction_is_followed():
    np.testing.assert_allclose(noise_of(0.1 * FITTED * ERRORS).at([4, 8]), [0.4, 0.8], rtol=0.15)


def test_skewed_errors_keep_their_quantiles():
    noise = noise_of(np.random.default_rng(0).gamma(2, size=5000) - 2)
    quantiles = noise.at(5) * noise.errors(stats.norm.ppf([0.05, 0.5, 0.95]))
    np.testing.assert_allclose(quantiles, stats.gamma(2).ppf([0.05, 0.5, 0.95]) - 2, atol=0.15)


def test_rare_outcomes_take_the_ends_of_the_distribution():
    rare = measure_rare_outcomes(np.r_[[100] * 8, -20, -20, np.zeros(90)], np.ones(100))
    scores, excess = rare.split(stats.norm.ppf([0.01, 0.47, 0.95]), rare.shares)
    np.testing.assert_allclose(excess, [-20, 0, 100])
    assert scores[1] == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(rare.shares_at(np.array([3, 12])) @ rare.means, [3, 12])


def test_intervals_hold_on_an_unreplicated_factorial():
    X, held = np.array([*product([-1.0, 1.0], repeat=3)]), []
    for rng in np.random.default_rng(0).spawn(40):
        y, *new = X @ [3, 2, 0] + rng.normal(size=(50, 8))
        low, high = HierarchicalRegressor().fit(X, y).predict_interval(X)
        held.append(np.mean((low < new) & (new < high)))
    assert np.mean(held) > 0.8
