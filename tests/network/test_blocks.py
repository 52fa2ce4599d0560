"""The block-diagonal Jacobian's Gauss-Newton matrices, and the preconditioner made from them."""

from dataclasses import replace

import numpy as np
import pytest
from reference import assert_close
from scipy.linalg import block_diag

from ogive import Network, _core
from ogive._network import solvers

NET = Network(3, level=1, order=2, n_terms=2, n_units=2)
W = NET.initial_weights(0)


def rows(n):
    return np.random.default_rng(0).normal(size=(n, 3))


def diagonal_blocks(J, sizes, precisions):
    parts = np.split(J, np.cumsum(sizes)[:-1], axis=1)
    return block_diag(*(part.T * precisions @ part for part in parts))


@pytest.mark.parametrize("n", [1, 13, 600])
def test_the_matrices_are_the_diagonal_blocks_of_the_dense_one(n, instruction_set):
    X, share = rows(n), np.linspace(3, 0, n)
    B = NET.block_jacobian(W, X)
    assert_close(block_diag(*NET.gauss_newton_blocks(W, X)), (B.T @ B).toarray(), 1e-13)
    expected = diagonal_blocks(NET.jacobian(W, X), NET.block_sizes, share)
    assert_close(block_diag(*NET.gauss_newton_blocks(W, X, share)), expected, 1e-13)


def test_the_matrices_do_not_depend_on_the_thread_count():
    net, X = Network(3, order=5, n_units=3), rows(700)
    w = net.initial_weights(0)
    one, *others = (net._blocks.gauss_newton(w, X, threads, None)[0] for threads in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(block_diag(*other), block_diag(*one))


def test_the_blocks_keep_the_precision_of_the_weights():
    single = NET.block_jacobian(W.astype(np.float32), rows(9))
    assert single.dtype == np.float32
    assert_close(single.toarray(), NET.block_jacobian(W, rows(9)).toarray(), 1e-5)


def test_frozen_weights_and_those_with_no_scale_are_left_out():
    graph, X = replace(NET._graph, n_frozen=1), rows(40)
    J = graph.core.jacobian(W, X, 1)[0].T
    scales = np.arange(NET.n_weights) % 3.0
    own = scales[-J.shape[1] :]
    J = (J * own)[:, own != 0]
    sizes = [5, 1, J.shape[1] - 6]
    grams, _ = _core.BlockJacobian(graph.core, sizes, scales).gauss_newton(W, X, 1, None)
    assert_close(block_diag(*grams), diagonal_blocks(J, sizes, 1.0), 1e-13)


@pytest.mark.parametrize(
    "sizes", [[], [3], [0, NET.n_weights], [-1, NET.n_weights + 1], [2**62] * 4]
)
def test_sizes_that_do_not_cover_the_weights_are_refused(sizes):
    with pytest.raises(ValueError, match="add up to the live weights"):
        _core.BlockJacobian(NET._graph.core, sizes)


@pytest.mark.parametrize("method", [NET.block_jacobian, NET.gauss_newton_blocks])
def test_values_that_are_not_finite_are_named(method):
    with pytest.raises(ValueError, match="X"):
        method(W, rows(5) * np.nan)
    with pytest.raises(ValueError, match="weights"):
        method(W * np.nan, rows(5))


def test_matrices_too_large_for_memory_are_refused():
    with pytest.raises(MemoryError, match="jacobian_operator"):
        Network(5000, order=4).gauss_newton_blocks([], [])


def test_the_preconditioner_turns_each_block_into_the_identity(monkeypatch):
    monkeypatch.setattr(solvers, "BLOCK_DAMPING", 0.0)
    monkeypatch.setattr(solvers, "MAX_BLOCK", 20)
    X, precisions, scales = rows(50), np.linspace(1, 2, 50), np.arange(NET.n_weights) % 4.0
    data = NET._graph.core, X, X[:, 0], precisions, scales
    search = solvers._Search(solvers.Squares(*data, 0.5, NET.block_sizes), W, 1, 0, None)
    P, sizes = search.preconditioner().toarray(), search.block_sizes()
    H = diagonal_blocks((NET.jacobian(W, X) * scales)[:, scales != 0], sizes, precisions)
    assert max(sizes) == 20
    assert_close(P.T @ (H + 0.5 * np.eye(len(H))) @ P, np.eye(len(H)), 1e-9)
