from dataclasses import replace

import numpy as np
import pytest
from reference import assert_close, covered, error, sample_of, table
from scipy.stats import multivariate_normal

from ogive import HierarchicalRegressor, _core
from ogive._ensemble.shared_noise import SharedNoise
from ogive._network.graph import Builder
from ogive._util.runner import Runner


@pytest.mark.parametrize(("n", "p"), [(300, 7), (20, 45)])
def test_a_linear_member_with_groups_has_the_mixed_models_posterior(n, p):
    rng = np.random.default_rng(0)
    X, y, groups, ones = (
        rng.normal(size=(n, p)),
        rng.normal(size=n),
        rng.integers(6, size=n),
        np.ones(p),
    )
    builder = Builder(p)
    graph = builder.build(builder.add("identity", builder.inputs, 0 * ones))
    problem = _core.Problem(graph.core, X, y, np.ones(n), ones, groups=groups, group_variance=3)
    prior = ones, *np.empty((2, 0, p))
    out = problem.fit_by_evidence(_core.Gaussian(), graph.weights, *prior, 0, 1, 1, 1.0, 0.0, n)
    noise = np.eye(n) + 3 * (groups[:, None] == groups)
    covariance = np.linalg.inv(X.T @ np.linalg.solve(noise, X) + np.eye(p))
    assert_close(out["weights"], covariance @ X.T @ np.linalg.solve(noise, y), 1e-9)
    marginal = multivariate_normal(cov=X @ X.T + noise).logpdf(y)
    assert out["evidence"] == pytest.approx(marginal + n / 2 * np.log(2 * np.pi))
    factor = problem.laplace(out["weights"], np.eye(p))
    assert_close(factor.T @ factor, covariance, 1e-9)


@pytest.mark.parametrize(("shared", "ratios"), [(0, [0, 0.03]), (0.3, [3, 10, 30])])
def test_the_share_of_the_noise_that_groups_have_in_common_is_found(shared, ratios):
    sample, units = sample_of(*table(400)[:2])
    groups = np.arange(400) % 40
    offsets = np.random.default_rng(1).normal(0, shared / units.scale, 40)[groups]
    sample = replace(sample, y=sample.y + offsets, groups=groups)
    assert SharedNoise().of_groups(sample, Runner(1), np.random.default_rng(0)) in ratios


def test_batch_offsets_are_not_learned_as_effects_and_intervals_are_for_a_new_batch():
    rng = np.random.default_rng(0)

    def batches(count):
        X = np.c_[np.repeat(rng.random((count, 3)), 15, axis=0), rng.random(15 * count)]
        mean = X[:, 0] + np.sin(4 * X[:, 3])
        return X, mean, mean + np.repeat(rng.normal(0, 0.4, count), 15) + rng.normal(0, 0.1, len(X))

    (X, _, y), (X_new, mean, y_new) = batches(35), batches(300)
    model = HierarchicalRegressor().fit(X, y, groups=[f"batch {k // 15}" for k in range(len(y))])
    assert error(model, X_new, mean) < min(
        0.04, error(HierarchicalRegressor().fit(X, y), X_new, mean) / 3
    )
    assert 0.82 < covered(model, X_new, y_new) < 0.99
