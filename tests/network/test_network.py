import pickle
import subprocess
import sys

import numpy as np
import pytest
import reference
from reference import assert_close, central_difference, complex_step
from scipy.linalg import block_diag

from ogive import Network

NETWORKS = [
    Network(1, n_units=1),
    Network(9, order=2, n_units=2),
    Network(3, level=1, order=2, n_terms=2, n_units=1),
    Network(2, level=2, n_terms=2, n_units=1),
    Network(17, n_units=2, activation="relu"),
]
SMALL = Network(3, level=1, order=1, n_terms=2, n_units=2)


def draw(net, n, scale=1.0):
    rng = np.random.default_rng(n)
    return (
        net.initial_weights(rng),
        scale * rng.normal(size=(n, net.n_features)),
        rng.normal(size=n),
    )


def check_every_pass(net, n, scale=1.0):
    w, X, y = draw(net, n, scale)
    f = reference.network(net, w, X)
    J = complex_step(lambda w: reference.network(net, w, X), w)
    by_input = complex_step(lambda X: reference.network(net, w, X), X)
    share = np.linspace(0, 1, n + 1)[1:]
    for dtype, tolerance in (np.float64, 1e-12), (np.float32, 1e-4):
        weights = w.astype(dtype)
        loss, gradient = net.loss_and_gradient(weights, X, y, share)
        operator = net.jacobian_operator(weights, X)
        for actual, expected in [
            (net.predict(weights, X), f),
            (dtype(loss), np.average((f - y) ** 2, weights=share)),
            (gradient, 2 * (share * (f - y)) @ J / share.sum()),
            (net.jacobian(weights, X), J),
            (operator @ w, J @ w),
            (operator.T @ y, y @ J),
            (net.input_gradient(weights, X), by_input),
        ]:
            assert actual.dtype == dtype
            assert_close(actual, expected, tolerance * scale)


@pytest.mark.parametrize("net", NETWORKS, ids=repr)
def test_every_pass_follows_the_papers_equations(net, instruction_set):
    check_every_pass(net, 21)


@pytest.mark.parametrize("n", [1, 2, 7, 8, 9, 15, 17, 31, 33, 63, 64, 65, 127, 128, 129, 2500])
def test_lengths_around_the_tile(n, instruction_set):
    check_every_pass(Network(3, n_units=2), n)


def test_saturated_inputs(instruction_set):
    check_every_pass(SMALL, 40, scale=300)
    w, X, y = draw(SMALL, 40, scale=1e300)
    assert_close(SMALL.predict(w, X), reference.network(SMALL, w, X), 1e-12)
    assert np.isfinite(SMALL.loss_and_gradient(w, X, y)[0])


def test_derivatives_match_finite_differences():
    w, X, y = draw(SMALL, 30)
    objective = SMALL.objective(X, y)
    assert_close(objective(w)[1], central_difference(lambda w: objective(w)[0], w), 1e-7)
    assert_close(SMALL.jacobian(w, X), central_difference(lambda w: SMALL.predict(w, X), w), 1e-7)
    by_input = central_difference(lambda X: SMALL.predict(w, X), X)
    assert_close(SMALL.input_gradient(w, X), by_input, 1e-7)


def test_weights_and_modules_are_counted_as_in_the_paper():
    assert Network(7, order=1, n_units=4).n_weights == 4 * (4 * 9 + 2) + 1
    assert Network(7, level=1, order=2, n_terms=2, n_units=4).n_weights == 1462
    assert Network(7, level=2, order=2, n_terms=3).n_modules == 3 + 2 * 9 + 36


def test_block_jacobian_is_block_diagonal_and_adds_up_to_the_dense_one():
    w, X, _ = draw(SMALL, 11)
    J, B = SMALL.jacobian(w, X), SMALL.block_jacobian(w, X)
    assert SMALL.block_sizes.tolist() == [22, 22, 1, 14, 14, 1] * 2
    blocks = np.split(J, np.cumsum(SMALL.block_sizes)[:-1], axis=1)
    np.testing.assert_array_equal(B.toarray(), block_diag(*blocks))
    assert B.nnz == J.size


def test_any_memory_layout_gives_the_same_values(instruction_set):
    net = Network(11)
    w, X, _ = draw(net, 150)
    frozen = X.copy()
    frozen.flags.writeable = False
    unaligned = np.zeros(150, [("pad", "u1"), ("x", "f8", 11)])["x"]
    unaligned[:] = X
    wide = np.repeat(X, 2, axis=1)
    layouts = np.asfortranarray(X), wide[:, ::2], X[::-1].copy()[::-1], np.c_[X, X][:, :11]
    for other in *layouts, frozen, unaligned, X.astype(">f8"), X.tolist():
        np.testing.assert_array_equal(net.predict(w, other), net.predict(w, X))


def test_a_row_alone_equals_the_row_in_a_batch(instruction_set):
    w, X, _ = draw(SMALL, 70)
    alone = [SMALL.predict(w, row[None])[0] for row in X]
    np.testing.assert_array_equal(alone, SMALL.predict(w, X))


def test_results_do_not_depend_on_the_thread_count():
    w, X, y = draw(SMALL, 30_011)
    core = SMALL._graph.core
    (loss, gradient), _ = core.loss_and_gradient(w, X, 1, y, None)
    for threads in 2, 3, 7:
        (other_loss, other_gradient), _ = core.loss_and_gradient(w, X, threads, y, None)
        assert other_loss == loss
        np.testing.assert_array_equal(other_gradient, gradient)


def test_a_used_network_pickles():
    w, X, _ = draw(SMALL, 5)
    f = SMALL.predict(w, X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(SMALL)).predict(w, X), f)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_gradient_memory_does_not_grow_with_the_rows():
    program = """
import resource, numpy as np, ogive
net = ogive.Network(2)
w, X, y = net.initial_weights(0), np.ones((4_000_000, 2)), np.ones(4_000_000)
net.loss_and_gradient(w, X[:100_000], y[:100_000])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
net.loss_and_gradient(w, X, y)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    kibibytes = int(subprocess.check_output([sys.executable, "-c", program]))
    assert kibibytes < 2000  # one byte per row would be 3900


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 64, 99])
def test_a_value_that_is_not_finite_is_located(value, row, instruction_set):
    w, X, _ = draw(SMALL, 100)
    X[row, 2] = value
    with pytest.raises(ValueError, match=f"X contains (NaN|infinity) at row {row}, column 2"):
        SMALL.predict(w, X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w, X, y: SMALL.predict(w[1:], X), r"weights has shape \(147,\).*\(148,\)"),
        (lambda w, X, y: SMALL.objective(X, y)(w[1:]), r"weights has shape \(147,\).*\(148,\)"),
        (lambda w, X, y: SMALL.predict(w * np.nan, X), "weights contains NaN"),
        (lambda w, X, y: SMALL.predict(w, X[:, :2]), "3 columns"),
        (lambda w, X, y: SMALL.predict(w, X[0]), "3 columns"),
        (lambda w, X, y: SMALL.predict(w, X[:0]), "no rows"),
        (lambda w, X, y: SMALL.predict(w, X + 1j), "Complex"),
        (lambda w, X, y: SMALL.predict(w, [["a", "b", "c"]]), "X must hold only numbers"),
        (lambda w, X, y: SMALL.predict(w, np.ma.masked_less(X, 0)), "X contains NaN"),
        (lambda w, X, y: SMALL.loss_and_gradient(w, X, y[1:]), "y has shape"),
        (lambda w, X, y: SMALL.loss_and_gradient(w, X, y, -(y**2)), "must not be negative"),
        (lambda w, X, y: SMALL.loss_and_gradient(w, X, y, 0 * y), "zero for every row"),
        (lambda w, X, y: Network(0), "n_features is 0"),
        (lambda w, X, y: Network(2, order=1.5), "order is 1.5"),
        (lambda w, X, y: Network(2, n_jobs=0), "n_jobs is 0"),
        (lambda w, X, y: Network(2, activation="elu"), "'logistic', 'relu'"),
        (lambda w, X, y: Network(9, level=30, order=9, n_terms=9), "too large"),
        (lambda w, X, y: Network(9, level=10**9), "too large"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(*draw(SMALL, 5))


@pytest.mark.parametrize("method", ["jacobian", "block_jacobian"])
def test_a_jacobian_too_large_for_memory_is_refused(method):
    X = np.broadcast_to(0.0, (10**9, 3))
    with pytest.raises(MemoryError, match="jacobian_operator"):
        getattr(SMALL, method)(SMALL.initial_weights(0), X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_jacobian_too_large_for_the_cache_equals_its_parts(dtype, instruction_set):
    n_rows = 2**22 // SMALL.n_weights | 1  # odd, so that its columns start at every alignment
    w, X, _ = draw(SMALL, n_rows + 2)
    w = w.astype(dtype)
    parts = [SMALL.jacobian(w, rows) for rows in np.array_split(X, 4)]
    assert np.array_equal(SMALL.jacobian(w, X), np.concatenate(parts))
