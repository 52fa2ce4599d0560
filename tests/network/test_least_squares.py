import numpy as np
import pytest
from reference import assert_close, table
from scipy.optimize import OptimizeResult

from ogive import Network, least_squares
from ogive._network.solvers import Squares

METHODS = ["L-BFGS-B", "BFGS", "trust-krylov", "trf", "lm"]
NET = Network(3, n_units=2)
X, y, _, _ = table(n=150, d=3, noise=0)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_fits_and_reports_the_objective(method):
    share = np.linspace(1, 3, len(y))
    result = least_squares(NET, X, y, method, ridge=1e-6, sample_weight=share, max_iter=300)
    loss, gradient = NET.loss_and_gradient(result.x, X, y, share)
    assert isinstance(result, OptimizeResult)
    assert loss < 0.02 * y.var()
    assert result.fun == pytest.approx(loss + 1e-6 * result.x @ result.x)
    assert_close(result.jac, gradient + 2e-6 * result.x, 1e-12)


@pytest.mark.parametrize("n", [10, 150], ids=["more weights", "more rows"])
@pytest.mark.parametrize("method", METHODS[:-1])
def test_methods_agree_on_a_ridge_minimum(method, n):
    native = least_squares(NET, X[:n], y[:n], "lm", ridge=1e-3, tol=1e-14)
    assert native.success
    assert np.abs(native.jac).max() < 1e-6
    other = least_squares(NET, X[:n], y[:n], method, ridge=1e-3, x0=native.x + 0.01)
    assert other.fun == pytest.approx(native.fun, rel=1e-4)


def test_lm_interpolates_with_more_weights_than_rows(instruction_set):
    assert least_squares(Network(3, order=2, n_units=5), X[:70], y[:70], "lm").fun < 1e-12


def test_lm_does_not_depend_on_the_thread_count():
    X, y, _, _ = table(n=3000, d=3)
    one, two = (least_squares(Network(3, n_jobs=n), X, y, "lm", max_iter=5).x for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("method", ["L-BFGS-B", "trf"])
def test_alpha_bounds_every_weight(method):
    weights = least_squares(NET, X, y, method, alpha=1.5, max_iter=60).x
    assert 1.49 < np.abs(weights).max() <= 1.5


def test_a_float32_start_gives_float32_weights():
    result = least_squares(NET, X, y, x0=NET.initial_weights(0).astype(np.float32))
    assert result.x.dtype == np.float32
    assert result.fun < 0.1 * y.var()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "adam"}, "'L-BFGS-B', 'BFGS', 'trust-krylov', 'trf', 'lm'"),
        ({"method": "lm", "alpha": 1}, "with alpha, method is 'lm'.*'L-BFGS-B', 'trf'"),
        ({"alpha": 0}, "alpha is 0"),
        ({"ridge": -1}, "ridge is -1"),
        ({"max_iter": 0}, "max_iter is 0"),
        ({"x0": [1, 2]}, "x0 has shape"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        least_squares(NET, X, y, **options)


def test_a_method_that_needs_too_much_memory_is_refused():
    with pytest.raises(MemoryError, match="L-BFGS-B"):
        least_squares(Network(3, order=3, n_units=1000), X, y, "BFGS")


@pytest.mark.parametrize("method", METHODS)
def test_a_cost_that_blows_up_part_way_leaves_the_best_finite_step(method):
    """Steps of a rectified network on huge inputs soon overflow."""
    net, rng = Network(2, level=3, activation="relu", n_units=1), np.random.default_rng(0)
    X, y, start = (
        1e60 * rng.normal(size=(40, 2)),
        1e60 * rng.normal(size=40),
        net.initial_weights(0),
    )
    result = least_squares(net, X, y, method, x0=start, max_iter=20)
    assert np.isfinite(result.x).all()
    assert result.fun <= net.loss_and_gradient(start, X, y)[0] * (1 + 1e-12)
    assert result.fun == pytest.approx(net.loss_and_gradient(result.x, X, y)[0])


@pytest.mark.parametrize("method", METHODS[:-1])
def test_each_of_scipys_methods_stops_when_it_is_asked_to(method):
    answers = iter([False, False, True])
    data = NET._graph.core, X, y, np.ones(len(y)), np.ones(NET.n_weights)
    problem = Squares(*data, 0.0, NET.block_sizes, should_stop=lambda: next(answers))
    start = NET.initial_weights(0)
    result = problem.minimise(start, method, 1000, 0.0)
    assert not result.success
    assert result.nit <= 3
    assert result.fun < len(y) * NET.loss_and_gradient(start, X, y)[0]
