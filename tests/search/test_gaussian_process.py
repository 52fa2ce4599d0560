import numpy as np
import pytest
from scipy.optimize import approx_fprime

from ogive import Space
from ogive._search.acquisition import Aim, Improvement, is_undominated, log_improvement
from ogive._search.gaussian_process import STRUCTURES, fit_process
from ogive._search.kernel import Evidence, Pairs
from ogive._search.polynomial_trend import chosen_terms
from ogive._search.warp import Warp

CUBE = Space(dict.fromkeys("abc", (0, 1))).region


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_evidences_gradient_is_that_of_its_value(structure):
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(12)
    U, t = rng.random((3, 12)) - 0.5, np.r_[0, 1, rng.random(10)]
    pairs = Pairs((U[:, i] - U[:, j]) ** 2, U[:, i] * U[:, j], U[0, i] * U[0, j])
    evidence = Evidence(structure, pairs, t)
    vector = rng.normal(size=len(evidence.centres))
    expected = approx_fprime(vector, lambda v: evidence.cost(v)[0], 1e-7)
    assert evidence.cost(vector)[1] == pytest.approx(expected, abs=1e-4)


def test_a_process_passes_through_its_runs_and_a_pending_one_removes_doubt():
    rng = np.random.default_rng(0)
    X, new = rng.random((2, 25, 3))
    y = np.exp(3 * np.sin(3 * X[:, 0] * X[:, 1]))
    process = fit_process(CUBE, X, y, rng)
    assert process.warp.inverse(process.at(X)[0]) == pytest.approx(y, rel=0.02)
    (mean, std), (later_mean, later_std) = process.at(new), process.given(new).at(new)
    assert later_mean == pytest.approx(mean, abs=1e-6)
    assert later_std.mean() < std.mean() / 3


def test_a_sparse_polynomial_is_found():
    U = np.random.default_rng(0).random((30, 6))
    assert len(chosen_terms(U, (U[:, 0] - 0.5) * (U[:, 3] - 0.5) + U[:, 4] ** 3)[0]) == 4


@pytest.mark.parametrize("bend", [-5, 0, 8])
def test_a_warp_is_undone_within_the_data_and_beyond(bend):
    warp, y = Warp(2, 3, bend, 0.4, 0.2), np.linspace(0, 7, 15)
    assert warp.inverse(warp(y)) == pytest.approx(y)


def test_the_improvement_keeps_falling_far_into_the_tail():
    values = log_improvement(np.geomspace(1e-3, 1e6, 200), np.ones(200), 0.0)
    assert np.isfinite(values).all()
    assert (np.diff(values) < 0).all()
    assert values[0] == pytest.approx(np.log(0.3984), abs=1e-3)


class Sure:
    """A target that is one of the axes."""

    warp, noise = Warp(0, 1), 0.0

    def __init__(self, axis):
        self.axis = axis

    def at(self, points):
        return points[:, self.axis], np.full(len(points), 1e-4)


def test_the_gain_with_three_aims_is_the_volume_that_is_newly_dominated():
    rng = np.random.default_rng(0)
    front, new = rng.dirichlet([2, 2, 2], 8), np.full((1, 3), 0.2)
    assert is_undominated(np.vstack([front, front[0] + 0.1])).tolist() == [True] * 8 + [False]
    corner = front.max(axis=0) + 0.3 * np.ptp(front, axis=0)
    probes = rng.uniform(new, corner, (40_000, 3))
    expected = np.prod(corner - new) * np.mean(~(front <= probes[:, None]).all(axis=2).any(axis=1))
    gain = Improvement([Aim(Sure(k), 1) for k in range(3)], front)(new)
    assert np.exp(gain) == pytest.approx(expected, rel=0.05)
