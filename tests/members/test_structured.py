"""Each member that is made for one kind of truth finds it."""

import numpy as np
import pytest
from reference import error, table, with_members

from ogive import _core
from ogive._ensemble.candidates import CONSTANT, RESPONSE_SURFACE
from ogive._members.additive import Additive
from ogive._members.cycles import Cycles
from ogive._members.peaks import Peaks
from ogive._members.polynomial import Polynomial
from ogive._members.sparse_polynomial import SparsePolynomial
from ogive._network.graph import Graph, Layer

CASES = {  # the member, rows, inputs, noise, truth and greatest error
    "quadratic": (RESPONSE_SURFACE, 25, 4, 0, lambda X: X[:, 0] * X[:, 3] - X[:, 1] ** 2, 1e-8),
    "dense": (Polynomial(), 100, 2, 0, lambda X: np.exp(X[:, 0] - X[:, 1]), 1e-7),
    "sparse": (
        SparsePolynomial(),
        150,
        12,
        0,
        lambda X: X[:, 2] ** 4 * X[:, 7] ** 2 + X[:, 1],
        1e-8,
    ),
    "additive": (Additive(), 700, 40, 0.1, lambda X: np.sin(3 * X).sum(axis=1) / 5, 0.01),
    "cycle": (Cycles(), 200, 3, 0.1, lambda X: X[:, 0] + np.sin(70 * X[:, 1]), 0.002),
    "oblique": (Cycles(), 200, 2, 0.1, lambda X: np.sin(14 * X[:, 0] - 9 * X[:, 1]), 0.003),
    "peak": (Peaks(), 400, 2, 0.02, lambda X: 3 / (1 + (40 * X[:, 1] - 9) ** 2), 0.001),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_member_finds_its_own_kind_of_truth(case):
    member, n, d, noise, truth, most = case
    X, y, X_test, y_test = table(n, d, noise, truth=truth)
    assert error(with_members(member).fit(X, y), X_test, y_test) < most


@pytest.mark.parametrize("member", [Cycles(), Peaks(), SparsePolynomial()], ids=type)
def test_a_search_finds_nothing_in_pure_noise(member):
    X, y, _, _ = table(300, 3, 1, truth=lambda X: 0 * X[:, 0])
    assert [m.name for m in with_members(CONSTANT, member).fit(X, y).members_] == ["constant"]


def test_polynomials_are_orthonormal_and_stop_at_the_number_of_levels():
    x = np.resize([0.0, 1, 5, 6], 30)
    degrees, layers, weights, last = _core.Polynomials(x[None], 8).up_to(8)
    assert degrees.ravel().tolist() == [0, 1, 2, 3]
    terms = Graph(1, [*map(Layer._make, layers)], [0, last - 2, last - 1, last], weights)
    values = terms(x[:, None])
    np.testing.assert_allclose(values.T @ values / 30, np.eye(4), atol=1e-9)
