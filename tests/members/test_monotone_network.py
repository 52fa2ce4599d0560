from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from ogive import _core
from ogive._data.features import Features
from ogive._data.sample import Sample
from ogive._ensemble.monotone_projection import Projection
from ogive._network.graph import Builder, chained, selected
from ogive._util.runner import Control


def test_the_solver_finds_the_least_squares_fit_with_signs():
    rng, signs = np.random.default_rng(0), np.array([1, 1, 1, -1, -1, -1, 0, 0.0])
    X = rng.normal(size=(40, 8)) + rng.normal(size=(40, 1))
    y, builder = X @ rng.normal(size=8), Builder(8)
    graph = builder.build(builder.add("identity", builder.inputs, np.zeros(8)))
    found = _core.Problem(graph.core, X, y, np.ones(40), np.ones(8)).fit_by_evidence(
        _core.Gaussian(),
        graph.weights,
        np.ones(8),
        np.full((1, 8), -1, np.int32),
        np.ones((1, 8)),
        rounds=0,
        warm_up=10,
        steps=3,
        noise=1.0,
        damping=0.0,
        count=40,
        signs=signs,
    )["weights"]
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    expected = lsq_linear(np.r_[X, np.eye(8)], np.r_[y, np.zeros(8)], bounds, "bvls").x
    assert (expected == 0).any()
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("network", Projection().networks, ids=lambda network: network.name)
def test_it_keeps_its_directions_everywhere_whatever_the_rows_say(network):
    rng, ones = np.random.default_rng(0), np.ones(200)
    X = np.c_[rng.normal(size=(200, 2)), rng.lognormal(size=200)]
    basis = Features().basis(X, np.array([X.min(axis=0), X.max(axis=0)]), 200)
    y, features = np.sin(2 * X).sum(axis=1), basis.graph(X)
    sample = Sample(features, y, ones, ones, None, basis.column, basis.kind, features)
    fit = replace(network, directions=(1, 0, -1)).fit(sample, rng, Control())
    whole = chained(selected(basis.graph, fit.reads), fit.graph)
    slopes = whole.core.input_gradient(whole.weights, 3 * rng.standard_t(2, (3000, 3)), 1)[0]
    assert slopes[:, 0].min() >= 0 >= slopes[:, 2].max()
    assert slopes[:, 1].min() < 0 < slopes[:, 1].max()
