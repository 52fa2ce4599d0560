"""The core's passes over rows (x, v, a), each of which stands for a f(x) + v . grad f(x)."""

import numpy as np
import pytest

from ogive import _core
from ogive._network.graph import ONE, Builder

SMOOTH = "identity", "logistic", "tanh", "sine", "exp", "softplus", "asinh", "log", "box_cox"
LAYERS = [*((name, 0) for name in SMOOTH), ("matern", 0), ("hinge", 3), ("power", 2), ("limit", 1)]


def network(activation, shape, rng, width=3):
    """Two layers of one activation after a frozen one, with a product and a sum."""
    builder = Builder(3)

    def add(name, sources, count, own_shape=0):
        weights = rng.normal(0, 0.6, (count, 1 + len(sources) + (name == "box_cox")))
        weights[:, 0] -= 4 * (name == "matern")
        return builder.add(name, [ONE, *sources], weights / (1 + (name == "exp")), own_shape)

    frozen = add("tanh", builder.inputs, 2)
    first = add(activation, builder.inputs + frozen, width, shape)
    pooled = builder.add("product", frozen[:1] + first[:2]) + builder.add("sum", first[:3])
    second = add(activation, pooled, 2, shape)
    return builder.build(add("identity", first + second, 1), n_frozen=1)


def observed(graph, weights, rows):
    X, v, a = rows[:, :3], rows[:, 3:6], rows[:, 6]
    values, slopes = (
        graph.core.predict(weights, X, 1)[0][0],
        graph.core.input_gradient(weights, X, 1)[0],
    )
    return a * values + np.sum(v * slopes, axis=1)


@pytest.mark.parametrize(("activation", "shape"), LAYERS)
def test_observations_and_their_jacobian(activation, shape, instruction_set):
    rng = np.random.default_rng(0)
    graph, rows = network(activation, shape, rng), rng.normal(0, 0.5, (37, 7))
    w = graph.weights
    values = _core.observe(graph.core, w, rows, 1)[0]
    np.testing.assert_allclose(values, observed(graph, w, rows), 1e-10, 1e-12)
    steps = 1e-6 * np.eye(len(w))[8:]
    expected = [(observed(graph, w + h, rows) - observed(graph, w - h, rows)) / 2e-6 for h in steps]
    np.testing.assert_allclose(
        _core.observed_jacobian(graph.core, w, rows, 1), expected, 1e-5, 1e-6
    )


@pytest.mark.parametrize(("activation", "width"), [("box_cox", 3), ("logistic", 48)])
def test_a_problem_descends_on_observations(activation, width, instruction_set):
    rng = np.random.default_rng(0)
    graph, rows, y = (
        network(activation, 0, rng, width),
        rng.normal(0, 0.5, (300, 7)),
        rng.random(300),
    )
    w, jacobian = graph.weights, _core.observed_jacobian(graph.core, graph.weights, rows, 1)
    problem = _core.Problem(graph.core, rows, y, np.ones(300), np.ones(len(w) - 8), ridge=0.0)
    start, errors = problem.minimise(w, 0, 0.0), observed(graph, w, rows) - y
    assert start["fun"] == pytest.approx(errors @ errors)
    np.testing.assert_allclose(start["jac"][8:], 2 * jacobian @ errors, 1e-9, 1e-9)
    assert problem.minimise(w, 3, 0.0)["fun"] < start["fun"]


def test_a_lookup_cannot_be_observed():
    builder = Builder(1)
    graph = builder.build(builder.add_lookup(1, [[1.0, 2.0]]))
    with pytest.raises(ValueError, match="trees and lookups"):
        _core.observe(graph.core, graph.weights, np.ones((2, 3)), 1)
