"""The pieces of a fit to gradients, each against a direct calculation."""

from dataclasses import replace

import numpy as np
import pytest
from reference import central_difference

from ogive._data.gradient_sample import SlopedSample
from ogive._data.rows import Rows
from ogive._data.units import plain_units
from ogive._gradients.coordinates import ActiveDirections, InsideLink, View
from ogive._gradients.joint_fit import JointFitting, Trait
from ogive._gradients.kernel_search import KernelEvidence, SlopeKernel
from ogive._gradients.leave_run_out import leave_runs_out
from ogive._gradients.members import Resumed
from ogive._gradients.polynomials import SlopePolynomial
from ogive._members.polynomial import Polynomial
from ogive._members.sparse_polynomial import SparsePolynomial
from ogive._tables.columns import Column
from ogive._util.runner import Control


def sloped(function, n=20, d=4):
    X = np.random.default_rng(0).random((n, d))
    rows = Rows(X, function(X), np.ones(n), np.ones(n), gradients=central_difference(function, X))
    units = plain_units(rows, [Column(f"x{j}") for j in range(d)])
    return SlopedSample.of(rows, units, units.sample(rows))


def test_leaving_a_run_out_equals_fitting_without_it():
    rng, run = np.random.default_rng(0), np.repeat(np.arange(6), [3, 1, 3, 2, 3, 1])
    J, y, precisions, scales = (
        rng.normal(size=(13, 5)),
        rng.normal(size=13),
        rng.random(13),
        rng.random(5),
    )

    def fit(kept):
        covariance = np.linalg.inv(J[kept].T * precisions[kept] @ J[kept] + np.diag(scales**-2))
        return covariance @ J[kept].T @ (precisions * y)[kept], covariance

    weights, covariance = fit(run >= 0)
    out = leave_runs_out(J.T, weights, scales, y - J @ weights, precisions, run)
    np.testing.assert_allclose(out.root.T @ out.root, covariance)
    for k, row in enumerate(J):
        weights, covariance = fit(run != run[k])
        assert out.residuals[k] == pytest.approx(y[k] - row @ weights)
        assert out.variances[k] == pytest.approx(row @ covariance @ row + 1 / precisions[k])


def test_the_kernels_evidence_has_the_right_gradient():
    data = sloped(lambda X: np.sin(X @ [1, 2, 3]), 8, 3)
    evidence = KernelEvidence(data, data.observations(8, np.arange(5), np.arange(2)), np.arange(3))
    theta = np.random.default_rng(1).normal(0, 0.3, 14)
    theta[3] = 0  # a warp that is straight
    expected = central_difference(lambda t: np.array(evidence(SlopeKernel.of(t))[0]), theta, 1e-5)
    np.testing.assert_allclose(evidence(SlopeKernel.of(theta))[1], expected, 1e-5, 1e-6)


def test_the_first_active_direction_is_that_of_a_ridge():
    data = sloped(lambda X: np.sin(X @ [1, -2, 0.5, 1]))
    view = ActiveDirections.of(data, np.arange(20), 64)
    np.testing.assert_allclose(view.axes.T @ view.axes, np.eye(4), atol=1e-12)
    assert np.abs(view.data.slopes[:, 1:]).max() < 1e-6 < np.abs(view.data.slopes[:, 0]).max()


def test_a_link_is_found_for_a_product_and_not_for_a_sum():
    view = InsideLink.of(View(product := sloped(lambda X: np.exp(X.sum(axis=1))), 64))
    assert np.all(
        view.data.variances / view.data.mean_squares
        < 0.1 * product.variances / product.mean_squares
    )
    assert InsideLink.of(View(sloped(lambda X: np.sum((X - 0.5) ** 2, axis=1)), 64)) is None


@pytest.mark.parametrize(
    "make",
    [
        lambda view: view,
        lambda view: ActiveDirections.of(view.data, np.arange(20), 64),
        InsideLink.of,
    ],
)
def test_a_fit_in_any_view_predicts_the_data_as_given(make):
    data = sloped(lambda X: np.exp(X[:, 0] + 0.5 * X[:, 1]) * (2 + X[:, 2]), d=3)
    view = make(View(data, 64))
    start = SlopePolynomial().start(view, np.random.default_rng(0), Control())
    fit = view.undone(JointFitting()(start, view.data, 20, np.arange(20), Control()))
    np.testing.assert_allclose(
        fit.graph(data.values.read(fit.reads))[:, 0], data.values.y, atol=1e-3
    )
    np.testing.assert_allclose(fit.left_out_values, data.values.y, atol=0.02)
    np.testing.assert_allclose(fit.left_out_slopes, data.slopes, atol=0.1)
    n_live = sum(weights.size for *_, weights in list(fit.graph.walk())[fit.graph.n_frozen :])
    assert fit.posterior.deviations(np.eye(fit.posterior.dimension), 1).shape[1] == n_live


def test_forward_selection_finds_the_terms_of_a_sparse_polynomial():
    view = View(sloped(lambda X: X[:, 0] * X[:, 5] * X[:, 9] + X[:, 2] ** 4, 12, 12), 64)
    member = SlopePolynomial(n_terms=700, n_chosen=40)
    start = member.start(view, np.random.default_rng(0), Control())
    fit = JointFitting()(start, view.data, 12, np.arange(12), Control())
    assert len(start.scales) < 16
    np.testing.assert_allclose(fit.left_out_values, view.data.values.y, atol=1e-3)


def test_a_members_traits_do_not_come_from_its_name():
    data, rng = sloped(lambda X: np.exp(X[:, 0] + X[:, 1] * X[:, 2]), 40), np.random.default_rng(0)
    for candidate, traits in [
        (Polynomial(degree=2), Trait.POLYNOMIAL),
        (Polynomial(link=True), Trait.POLYNOMIAL | Trait.LINK),
        (SparsePolynomial(), Trait.POLYNOMIAL | Trait.SPARSE),
    ]:
        fit = replace(candidate.fit(data.values, rng, Control()), name="Gaussian process")
        assert Resumed(fit).start(View(data, 64), rng, Control()).traits == traits
    view = ActiveDirections.of(data, runs := np.arange(40), 64)
    start = SlopePolynomial().start(view, rng, Control())
    fit = view.undone(JointFitting()(start, view.data, 40, runs, Control()))
    assert fit.traits == Trait.POLYNOMIAL | Trait.ACTIVE_DIRECTIONS
