"""The core's posterior and the Gaussian process's cost, against numpy."""

import numpy as np
import pytest
from reference import assert_close, central_difference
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


@pytest.mark.parametrize("kernel", ["exp", "matern"])
def test_the_gaussian_process_cost_and_its_slopes(kernel, instruction_set):
    rng, n = np.random.default_rng(0), 41
    Z, amplitudes, F = rng.normal(size=(2, 3, n)), rng.normal(size=2), rng.normal(size=(4, n))
    noise, y = rng.uniform(0.1, 0.3, n), rng.normal(size=n)

    def covariance(Z=Z, amplitudes=amplitudes, F=F, noise=noise):
        squares = np.sum((Z[..., None] - Z[:, :, None]) ** 2, axis=1)
        s = np.sqrt(3 * squares)
        parts = np.exp(-squares / 2) if kernel == "exp" else (1 + s) * np.exp(-s)
        return np.tensordot(np.exp(amplitudes), parts, 1) + F.T @ F + np.diag(noise)

    def cost(**changed):
        return -multivariate_normal(cov=covariance(**changed)).logpdf(y) - n / 2 * np.log(2 * np.pi)

    inverse = np.linalg.inv(covariance())
    expected = [
        cost(),
        central_difference(lambda z: cost(Z=z.reshape(Z.shape)), Z.ravel()).reshape(Z.shape),
        central_difference(lambda a: cost(amplitudes=a), amplitudes),
        central_difference(lambda f: cost(F=F * np.exp(f)[:, None]), np.zeros(4)),
        central_difference(lambda v: cost(noise=np.exp(v)), np.log(noise)),
        inverse @ y / np.diag(inverse),
    ]
    for actual, wanted in zip(
        _core.gaussian_process_cost(Z, amplitudes, F, noise, y, kernel), expected, strict=True
    ):
        assert_close(actual, wanted, 1e-6)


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
        (_core.gaussian_process_cost, X.T[None], ones(1), X.T, y, y, "matern"),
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
