"""The core's parts of single members, against numpy."""

import numpy as np
import pytest
from reference import assert_close, central_difference
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from ogive import _core
from ogive._network.graph import Builder

KERNELS = pytest.mark.parametrize("kernel", ["exp", "matern"])


def correlations(kernel, first, second):
    r = cdist(first, second)
    return np.exp(-(r**2) / 2) if kernel == "exp" else (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


@KERNELS
@pytest.mark.parametrize("n", [5, 75])
def test_a_gaussian_process_has_the_right_evidence_and_derivatives(kernel, n, instruction_set):
    rng, sets = np.random.default_rng(0), [0, 1, 1, 0]
    X, F, y = rng.normal(size=(n, 3)), rng.normal(size=(n, 4)), rng.normal(size=n)
    weights, groups = rng.uniform(0.5, 2, n), rng.integers(4, size=n)
    theta = rng.normal(0, 0.3, 14)

    def covariance(theta):
        scales, lambdas, amplitudes, stds, noise = np.split(theta, [6, 9, 11, 13])
        Z, G = np.expm1(lambdas * X) / lambdas, F * np.exp(stds)[sets]
        parts = [correlations(kernel, Z * s, Z * s) for s in np.exp(scales.reshape(2, 3))]
        shared = np.diag(1 / weights) + 0.4 * (groups[:, None] == groups)
        return np.tensordot(np.exp(amplitudes), parts, 1) + 1 + G @ G.T + np.exp(noise) * shared

    def cost(theta):
        return -multivariate_normal(cov=covariance(theta)).logpdf(y) - n / 2 * np.log(2 * np.pi)

    problem = _core.KernelProblem(kernel, 2, X.T, F.T, sets, [0, 0], y, weights, groups, 0.4)
    value, gradient, roots, left_out = problem.evidence(theta)
    inverse = np.linalg.inv(covariance(theta))
    steps = 1e-5 * np.eye(len(theta))
    moves = np.array([covariance(theta + h) - covariance(theta - h) for h in steps]) / 2e-5
    moves = moves @ inverse @ y
    assert value == pytest.approx(cost(theta))
    assert_close(gradient, central_difference(cost, theta), 1e-6)
    assert_close(roots.T @ roots, moves @ inverse @ moves.T, 1e-6)
    assert_close(left_out, inverse @ y / np.diag(inverse), 1e-6)


def test_the_search_finds_the_noise_and_the_input_that_matters_in_a_few_steps():
    rng, n = np.random.default_rng(0), 300
    X = rng.normal(size=(3, n))
    y = np.sin(2 * X[1]) + 0.05 * rng.normal(size=n)
    problem = _core.KernelProblem("exp", 1, X, X[:0], [], [], y, np.ones(n))
    start = np.r_[-1, -1, -1, 0, 0, 0, 0, -3.0]
    theta, varies = problem.search(start, 0, 0.1, 10, 0, (0, 0, 0), 200, 2, 10, 0.1, True)
    assert np.exp(theta[-1] / 2) == pytest.approx(0.05, rel=0.15)
    assert theta[1] > theta[[0, 2]].max() + 3
    assert not varies


@KERNELS
@pytest.mark.parametrize(("d", "tolerance"), [(1, 1e-10), (3, 1e-2), (8, 1e-3)])
def test_the_kept_points_span_the_others(kernel, d, tolerance, instruction_set):
    rows = np.random.default_rng(0).normal(0, 0.6, (300, d))
    many, _ = _core.inducing_points(kernel, rows, 200, 1, 1e-13)
    points, whitener = _core.inducing_points(kernel, rows, 200, 1, tolerance)
    design = np.empty((len(points), len(many)))
    _core.whitened_covariances(kernel, points, whitener, many, design, 2)
    assert_close(design, whitener @ correlations(kernel, points, many), 1e-6)
    assert np.abs(1 - np.sum(design**2, axis=0)).max() < tolerance + 1e-6
    assert len(points) < len(many) or d == 8 or kernel == "matern"


def test_screened_factors_have_the_gains_of_the_full_search(instruction_set):
    rng, n = np.random.default_rng(0), 3000
    X, multipliers = rng.normal(size=(2, 3, n))
    residual, *spanned = np.linalg.qr(rng.normal(size=(n, 3)))[0].T
    grids = [
        (j, name, 1, 1e-4, rng.normal(size=(7, 2))) for j in range(3) for name in ("sine", "hinge")
    ]
    wanted = rng.random((3, 6)) < 0.7
    best, gains = _core.screen_factors(X, grids, multipliers, wanted, residual, spanned, 2)
    for k, g in np.argwhere(wanted):
        (j, name, _, share, thetas), m = grids[g], multipliers[k]
        data = thetas, X[[j]], m, residual, spanned
        _, own = _core.search_terms(*data, name, 1, share * m @ m, (0, np.inf), [], 1)
        assert (best[k, g], gains[k, g]) == (own.argmax(), pytest.approx(own.max()))


def test_swapped_inputs_take_the_values_of_the_row_before():
    X, builder = np.random.default_rng(0).normal(size=(7, 4)), Builder(4)
    line = builder.build(builder.add("identity", builder.inputs, [1, 2, 3, 4]))
    labels, changes = _core.swap_effects(line.core, line.weights, X, [5, -1, 5, 2], 2)
    moves = np.roll(X, 1, axis=0) - X
    assert labels.tolist() == [2, 5]
    assert_close(changes, np.array([moves @ [0, 0, 0, 4], moves @ [1, 0, 3, 0]]), 1e-12)
