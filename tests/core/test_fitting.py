"""The core's posterior against numpy, and its bindings against bad arguments."""

import numpy as np
import pytest
from reference import assert_close
from scipy.stats import multivariate_normal

from ogive import _core
from ogive._network.graph import Builder


@pytest.mark.parametrize(("n", "p"), [(1, 1), (300, 37), (70, 69), (33, 75), (140, 290)])
def test_a_linear_members_posterior_is_exact(n, p, instruction_set):
    rng = np.random.default_rng(0)
    X, y, scales = rng.normal(size=(n, p)), rng.normal(size=n), rng.uniform(0.5, 2, p)
    builder = Builder(p)
    graph = builder.build(builder.add("identity", builder.inputs, np.zeros(p)))
    problem = _core.Problem(graph.core, X, y, np.ones(n), scales)
    options = {"rounds": 0, "warm_up": 1, "steps": 1, "noise": 1, "damping": 0, "count": n}
    options["leverage_rows"] = n
    out = problem.fit_by_evidence(
        _core.Gaussian(), graph.weights, scales**2, *np.empty((2, 0, p)), **options
    )

    covariance = np.linalg.inv(X.T @ X + np.diag(scales**-2))
    marginal = multivariate_normal(cov=X * scales**2 @ X.T + np.eye(n))
    assert_close(out["weights"], covariance @ X.T @ y, 1e-9)
    assert_close(out["gamma"], 1 - np.diag(covariance) / scales**2, 1e-9)
    assert out["evidence"] == pytest.approx(marginal.logpdf(y) + n / 2 * np.log(2 * np.pi))
    factor = problem.laplace(out["weights"], np.eye(p))
    assert_close(factor.T @ factor, covariance, 1e-9)
    assert_close(out["leverages"], np.sum(X @ covariance * X, axis=1), 1e-9)


def test_a_linear_member_reuses_its_curvature_only_where_that_is_exact():
    """A weightless last layer hides that the graph is linear."""
    rng, n, p = np.random.default_rng(0), 400, 9
    X, ones = rng.normal(size=(n, p)), np.ones(p)
    for spread in 1, np.exp(X[:, 0]):
        y, outs = 3 * X[:, 0] + 0.2 * spread * rng.normal(size=n), []
        for hidden in False, True:
            builder = Builder(p)
            line = builder.add("identity", builder.inputs, 0 * ones)
            graph = builder.build(builder.add("sum", line) if hidden else line)
            prior = ones, np.arange(p)[None], ones[None]
            problem = _core.Problem(graph.core, X, y, np.ones(n), ones)
            outs.append(
                problem.fit_by_evidence(
                    _core.Gaussian(), graph.weights, *prior, 8, 1, 1, 1.0, 0.0, n
                )
            )
        for key in "weights", "gamma", "evidence":
            assert_close(outs[0][key], outs[1][key], 1e-7)


def test_no_arguments_crash_the_bindings():
    """Each call starts valid, and then has some of its arguments replaced at random."""
    rng, builder, ones = np.random.default_rng(0), Builder(3), np.ones
    graph = builder.build(
        builder.add("box_cox", builder.add("tanh", [0, 1, 3], ones((2, 3))), ones(3))
    )
    core, w, X, y = graph.core, graph.weights, rng.normal(size=(9, 3)), ones(9)
    problem, predictor = _core.Problem(core, X, y, y, w), _core.Predictor(core, w)

    def fit(*arguments):
        return _core.Problem(*arguments).minimise(w, 2, 0)

    search = ones((5, 4)), X.T, y, y, y[None] / 3, "tanh", 0, 0, (1, 2), [(2, 2)], 2
    labels = np.arange(3)
    network = labels, labels, ones(3), 1, 2, "tanh", 2, 1, 1, 2, 0, 4, "output", ones(4), 1, 1
    kernel = "matern", 2, X.T, X.T, labels * 0, np.zeros(1), y, y, np.arange(9) % 2, 0.5
    settings = 1, 1, 1, 1, (0, 0, 0), 5, 2, 3, 0.1, True
    calls = [
        (core.predict, w, X, 2),
        (core.loss_and_gradient, w, X, 2, y, y),
        (core.jacobian, w, X, 2),
        (core.jacobian_times, w, X, 2, w[None]),
        (core.transposed_times, w, X, 2, y),
        (core.input_gradient, w, X, 2),
        (predictor.predict, X, 2),
        (predictor.input_gradient, X, 2),
        (_core.Predictor, core, w),
        (_core.Graph, 3, graph.layers, [4], 0),
        (fit, core, X, y, y, w, 1.0, 5, 2),
        (
            problem.fit_by_evidence,
            _core.Student(3),
            w,
            w,
            np.zeros((1, 9), int),
            w[None],
            2,
            1,
            1,
            0.1,
            1.0,
            9.0,
        ),
        (problem.laplace, w, ones((2, 9))),
        (_core.whiten, y, y, np.arange(9) % 3, 0.5),
        (_core.Student(3).terms, y, y, y),
        (_core.noise_shape, X[:, 0], y, 9.0),
        (_core.swap_effects, core, w, X, np.arange(3), 2),
        (_core.find_boxes, np.abs(X).astype("u1"), 8, 2, 1.0, 0.5),
        (_core.build_network, *network),
        (lambda *a: _core.Polynomials(*a).up_to(2), X.T, 3),
        (_core.Polynomials(X.T, 3).select, X[:, 0], y, 2, 30, 5, 0.8, 3, 1e-9),
        (lambda *a: _core.KernelProblem(*a).search(0 * ones(13), *settings), *kernel),
        (_core.KernelProblem(*kernel).search, 0 * ones(13), *settings),
        (_core.inducing_points, "exp", X, 7, 0, 1e-3),
        (_core.whitened_covariances, "exp", X[:2], np.eye(2), X, ones((2, 9)), 2),
        (
            _core.screen_factors,
            X.T,
            [(1, "sine", 0, 0, ones((3, 2)))],
            X.T,
            ones((3, 1)),
            y,
            X.T,
            2,
        ),
        (_core.search_terms, *search),
        (_core.Soap, core, w),
        (_core.Soap(core, w).descend, X, y, y, ones(2), w, 0.1, 2),
    ]

    def spoiled(value):
        if isinstance(value, np.ndarray) and rng.random() < 0.85:
            shape = [n if rng.random() < 0.6 else rng.choice([0, 1, 20]) for n in value.shape]
            dtype = rng.choice(["f8", "f4", "i8", "O"])
            cells = [0, 1, -1, 2**31 - 1] + [np.nan, np.inf, 1e38] * (dtype != "i8")
            return rng.choice(cells, shape[: rng.choice([len(shape)] * 5 + [1])]).astype(dtype)
        return [None, -1, 0, 3, -(2**62), np.nan, "sum", [], X][rng.integers(9)]

    refused = 0
    for call, *arguments in calls:
        call(*arguments)
        for _ in range(400):
            try:
                with np.errstate(all="ignore"):
                    call(*(spoiled(a) if rng.random() < 0.3 else a for a in arguments))
            except (ValueError, TypeError, ArithmeticError):
                refused += 1
    assert 0.2 < refused / (400 * len(calls)) < 0.9
