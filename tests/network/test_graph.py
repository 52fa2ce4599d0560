import numpy as np
import pytest
from reference import assert_close, central_difference, random_trees, tree
from scipy.special import expit

from ogive import _core
from ogive._network.graph import ONE, Builder, pruned

Z = np.r_[np.linspace(-9, 9, 200), -200, -1e-9, 1e-9, 30]
ACTIVATIONS = {
    ("logistic", 0): expit,
    ("tanh", 0): np.tanh,
    ("sine", 0): np.sin,
    ("exp", 0): np.exp,
    ("softplus", 0): lambda z: np.logaddexp(0, z),
    ("asinh", 0): np.arcsinh,
    ("matern", 0): lambda z: (1 + (s := np.sqrt(-6 * z.clip(max=0)))) * np.exp(-s),
    ("log", 0): lambda z: np.where(z < 0, z / (1 + abs(z)), np.log1p(abs(z))),
    ("hinge", 0): lambda z: 1.0 * (z > 0),
    ("hinge", 1): lambda z: z.clip(0),
    ("hinge", 3): lambda z: z.clip(0) ** 3,
    ("power", 2): np.square,
    ("limit", 0): lambda z: z.clip(-1, 1),
    ("limit", 1): lambda z: np.where(abs(z) > 1, np.sign(z) * 2 - 1 / z, z),
}


def neuron(activation, weights, shape=0):
    builder = Builder(1)
    return builder.build(builder.add(activation, [1], weights, shape))


@pytest.mark.parametrize(("name", "shape"), ACTIVATIONS)
def test_activations_and_their_slopes(name, shape, instruction_set):
    graph, function = neuron(name, 1.0, shape), ACTIVATIONS[name, shape]
    for dtype, tolerance in (np.float64, 1e-14), (np.float32, 3e-6):
        z = Z.astype(dtype)
        values = graph.core.predict(graph.weights.astype(dtype), z[:, None], 1)[0][0]
        np.testing.assert_allclose(values, function(z.astype(float)), tolerance, tolerance)
    z = Z[:200, None]
    slopes = graph.core.input_gradient(graph.weights, z, 1)[0]
    np.testing.assert_allclose(slopes, central_difference(function, z)[:, 0], 1e-6, 1e-7)


@pytest.mark.parametrize("k", [0, 1e-9, -0.02, 0.6, -0.6])
def test_box_cox_is_accurate_at_any_lambda(k, instruction_set):
    z = Z[:200]
    expected = np.expm1(k * z) / k if k else z
    np.testing.assert_allclose(neuron("box_cox", [1, k])(z[:, None])[:, 0], expected, 1e-13)


def test_derivatives_through_box_cox_neurons_products_and_shared_values(instruction_set):
    rng = np.random.default_rng(0)
    builder = Builder(2)
    first = builder.add("box_cox", [ONE, 1, 2], rng.normal(size=(3, 4)))
    second = builder.add("sine", [1, *first], 0.1 * rng.normal(size=(5, 4)))
    product = builder.add("product", [2, first[0], *second[:2]])
    graph = builder.build(builder.add("box_cox", [ONE, *first, *product], 0.1 * rng.normal(size=6)))
    core, w, X = graph.core, graph.weights, 3 * rng.normal(size=(70, 2))
    J = central_difference(lambda w: core.predict(w, X, 1)[0][0], w)
    assert_close(core.jacobian(w, X, 1)[0].T, J, 1e-6)
    assert_close(core.jacobian_times(w, X, 1, w[None])[0][0], J @ w, 1e-6)
    assert_close(core.transposed_times(w, X, 1, X[:, 0])[0], X[:, 0] @ J, 1e-6)
    by_input = central_difference(lambda X: graph(X)[:, 0], X)
    assert_close(core.input_gradient(w, X, 1)[0], by_input, 1e-6)


def test_a_lookup_gives_its_entry_or_else_zero(instruction_set):
    builder, tables = Builder(2), np.array([[1.0, 0, 3], [4, 0, 6]])
    graph = builder.build(builder.add_lookup(2, tables))
    X = np.c_[np.ones(10), [0, 1, 2, 3, -1, 0.5, np.nan, np.inf, -np.inf, 1e300]]
    expected = np.r_[tables.T, np.zeros((7, 2))]
    np.testing.assert_array_equal(graph(X), expected)
    outer = Builder(2)
    last = pruned(outer.build(outer.graft(graph, [2, 1])[1:]))
    assert last.weights.tolist() == [4, 0, 6]
    predictor = _core.Predictor(last.core, last.weights)
    assert [predictor.predict(x[None, ::-1], 1)[0][0] for x in X] == expected[:, 1].tolist()


def test_derivatives_through_a_lookup(instruction_set):
    rng, builder = np.random.default_rng(0), Builder(2)
    entries = builder.add_lookup(2, rng.normal(size=(3, 5)))
    graph = builder.build(builder.add("tanh", [1, *entries], rng.normal(size=4)))
    core, w, X = graph.core, graph.weights, np.c_[rng.normal(size=70), rng.integers(-1, 7, 70)]
    J = central_difference(lambda w: core.predict(w, X, 1)[0][0], w)
    assert_close(core.jacobian(w, X, 1)[0].T, J, 1e-6)
    assert_close(core.jacobian_times(w, X, 1, w[None])[0][0], J @ w, 1e-6)
    assert_close(core.transposed_times(w, X, 1, X[:, 0])[0], X[:, 0] @ J, 1e-6)
    assert not core.input_gradient(w, X, 1)[0][:, 1].any()


@pytest.mark.parametrize("depth", range(1, 9))
def test_trees_and_their_slopes(depth, instruction_set):
    trees, X = random_trees(3, depth, 3), np.random.default_rng(0).normal(size=(37, 3))
    inner, outer = Builder(3), Builder(3)
    forest = inner.build(inner.add("sum", inner.add("tree", inner.inputs, trees, depth)))
    graph = pruned(outer.build(outer.graft(forest, [2, 3, 1])))
    values = graph(X)[:, 0]
    assert_close(values, sum(tree(weights, depth, X[:, [1, 2, 0]]) for weights in trees), 1e-13)
    predictor = _core.Predictor(graph.core, graph.weights)
    assert [predictor.predict(x[None], 1)[0][0] for x in X] == values.tolist()
    by_input = central_difference(lambda X: graph(X)[:, 0], X)
    assert_close(predictor.input_gradient(X, 1)[0], by_input, 1e-6)
    assert not graph.core.jacobian(graph.weights, X, 1)[0].any()


@pytest.mark.parametrize("position", [-1, 2, 0.5, 1e300])
def test_a_step_with_a_damaged_position_reads_the_first_source(position):
    builder = Builder(2)
    graph = builder.build(builder.add("tree", [1, 2], [position, 0, 1, 0, 1], 1))
    assert graph(np.array([[0.5, 1]])).item() == 0.5


def test_a_grafted_graph_computes_the_same_on_inputs_in_any_order():
    inner = Builder(2)
    graph = inner.build(inner.add("box_cox", [ONE, 1, 2], [0.1, 0.2, 0.3, 0.4]))
    outer = Builder(3)
    X = np.random.default_rng(0).normal(size=(9, 3))
    assert_close(outer.build(outer.graft(graph, [3, 1]))(X), graph(X[:, [2, 0]]), 1e-15)


@pytest.mark.parametrize(
    ("layer", "output"),
    [
        (("tanh", [3], 1, 0), 3),
        (("tanh", [-1], 1, 0), 3),
        (("tanh", [2, 1], 1, 0), 3),
        (("tanh", [], 1, 0), 3),
        (("tanh", [1], 0, 0), 2),
        (("tanh", [1], 2**30, 0), 3),
        (("tanh", [1], 1, 0), 4),
        (("sum", [1], 2, 0), 3),
        (("power", [1], 1, 1e18), 3),
        (("power", [1], 1, np.nan), 3),
        (("lookup", [1, 2], 1, 4), 3),
        (("tree", [1], 1, 0), 3),
        (("tree", [1], 1, 9), 3),
        (("lookup", [1], 1, 0), 3),
        (("lookup", [1], 1, 2.5), 3),
        (("lookup", [1], 1, 1e18), 3),
    ],
)
def test_a_malformed_graph_is_refused(layer, output):
    with pytest.raises(ValueError, match="invalid network"):
        _core.Graph(2, [layer], [output])


@pytest.mark.parametrize("activation", ["logistic", "softplus", "hinge"])
@pytest.mark.parametrize("widths", [(9, 1), (30, 28, 5), (64, 13)])
def test_the_gradient_of_full_layers_is_the_jacobians(widths, activation, instruction_set):
    """Narrow and wide layers sum their gradients in different ways, and the Jacobian in neither."""
    rng, builder = np.random.default_rng(0), Builder(12)
    values = builder.inputs[::2] + builder.inputs[-1:]
    for width in widths:
        weights = rng.normal(size=(width, len(values) + 1)) / len(values) ** 0.5
        values = builder.add(activation, [ONE, *values], weights, activation == "hinge")
    graph = builder.build(builder.add("identity", values, rng.normal(size=len(values))))
    core, X, u = graph.core, rng.normal(size=(613, 12)), rng.normal(size=613)
    J, v = core.jacobian(graph.weights, X, 1)[0], rng.normal(size=len(graph.weights))
    up, down = (core.predict(graph.weights + h * v, X, 1)[0][0] for h in (1e-8, -1e-8))
    assert_close(v @ J, (up - down) / 2e-8, 1e-6)
    for dtype, tolerance in (np.float64, 1e-12), (np.float32, 1e-4):
        gradient, _ = core.transposed_times(graph.weights.astype(dtype), X, 2, u)
        assert_close(gradient, J @ u, tolerance)
