import numpy as np
import pytest
from reference import assert_close, central_difference, error, table, with_members
from scipy import stats
from scipy.special import expit

import ogive
from ogive._ensemble.candidates import CONSTANT, LINE, SOFTPLUS
from ogive._likelihoods.base import Likelihood, Terms
from ogive._likelihoods.bernoulli import Bernoulli
from ogive._likelihoods.gaussian import Gaussian
from ogive._likelihoods.negative_binomial import NegativeBinomial
from ogive._likelihoods.student import Student
from ogive._likelihoods.tweedie import Tweedie


class Poisson(Likelihood):
    """A likelihood that ogive does not have, defined here alone."""

    link, has_dispersion = "exp", False

    def terms(self, y, f, precisions):
        mean = np.exp(f)
        return Terms(precisions * (mean - y * f), precisions * (mean - y), precisions * mean)


def test_a_new_likelihood_is_fitted_and_its_link_is_part_of_the_model():
    X, log_mean, X_test, truth = table(2000, noise=0, truth=lambda X: 1.5 * X[:, 0] - X[:, 1])
    y = np.random.default_rng(1).poisson(np.exp(log_mean))
    estimator = with_members(CONSTANT, LINE, likelihood=Poisson()).fit(X, y)
    model = ogive.loads(ogive.dumps(estimator))
    slopes = model.gradient(X_test) / model.predict(X_test)[:, None]
    np.testing.assert_allclose(slopes.mean(axis=0), [1.5, -1, 0, 0], atol=0.12)
    assert error(model, X_test, np.exp(truth)) < 0.03
    assert model.predict(3 * X_test).min() > 0


@pytest.mark.parametrize(
    ("likelihood", "family"),
    [(Gaussian(), stats.norm()), (Student(4), stats.t(4))],
    ids=["Gaussian", "Student"],
)
def test_costs_and_slopes_are_those_of_the_density(likelihood, family):
    y, f, precisions = np.random.default_rng(0).uniform(0.2, 4, (3, 30))
    terms = likelihood.terms(y, f, precisions)
    assert_close(terms.costs, family.logpdf(0) - family.logpdf((y - f) * precisions**0.5), 1e-12)
    slopes = central_difference(lambda f: likelihood.terms(y, f, precisions).costs.sum(), f)
    assert_close(terms.slopes, slopes, 1e-7)


def test_students_likelihood_resists_heavy_tails():
    X, y, X_test, y_test = table(300, noise=0)
    y += 0.05 * np.random.default_rng(1).standard_t(1.2, len(y))
    robust = with_members(SOFTPLUS, likelihood=Student()).fit(X, y)
    assert error(robust, X_test, y_test) < 0.003


@pytest.mark.parametrize(
    ("likelihood", "mean", "variance"),
    [
        (Bernoulli(0.3), lambda f: expit(2 * f), lambda m: 0.3 * m * (1 - m)),
        (NegativeBinomial(), np.exp, lambda m: m),
        (NegativeBinomial(0.4), np.exp, lambda m: m + 0.4 * m**2),
        (Tweedie(2.0, 1.7), np.exp, lambda m: 2 * m**1.7),
    ],
    ids=["Bernoulli", "Poisson", "negative binomial", "Tweedie"],
)
def test_a_linked_cost_is_half_the_deviance_of_its_variance_function(likelihood, mean, variance):
    y, f, precisions = np.random.default_rng(0).random((3, 30))
    y[:3] = 0
    terms, rise = likelihood.terms(y, f, precisions), np.diag(central_difference(mean, f))
    assert_close(terms.slopes, precisions * (mean(f) - y) * rise / variance(mean(f)), 1e-6)
    assert_close(terms.weights, precisions * rise**2 / variance(mean(f)), 1e-6)
    slopes = central_difference(lambda f: likelihood.terms(y, f, precisions).costs.sum(), f)
    assert_close(terms.slopes, slopes, 1e-6)
    assert likelihood.terms(mean(f), f, precisions).costs.max() < 1e-12
