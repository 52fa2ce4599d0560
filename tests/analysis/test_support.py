import numpy as np
import pytest

from ogive._analysis.support import N_BINS, measure_support
from ogive._tables.columns import Column


def support_of(X):
    columns = [Column(str(j)).measured(x) for j, x in enumerate(X.T)]
    return measure_support(X, np.ones(len(X), bool), columns, np.ones(X.shape[1]))


@pytest.mark.parametrize(
    ("n", "d"), [(4, 3), (8, 5), (12, 8), (30, 4), (40, 30), (300, 6), (3000, 20)]
)
def test_nothing_is_cut_from_independent_columns_of_any_shape(n, d):
    for seed in range(5):
        X = np.random.default_rng(seed).random((n, d))
        X[:, 0], X[:, 1] = np.exp(6 * X[:, 0]), np.rint(2 * X[:, 1])
        support = support_of(np.tile(X, (3, 1)))
        assert (len(support.relations), len(support.boxes)) == (0, 0)


def test_every_row_lies_in_a_box_that_many_share_whatever_their_order():
    rng = np.random.default_rng(0)
    X = rng.random((500, 3))
    X[:, 1] = np.sin(6 * X[:, 0]) + 0.3 * X[:, 1]
    support = support_of(X)
    U, (first, last) = (X - X.min(axis=0)) / np.ptp(X, axis=0), np.split(support.boxes, 2, axis=1)
    inside = ((U[:, None] >= first / N_BINS) & (U[:, None] <= (last + 1) / N_BINS)).all(axis=2)
    assert inside.any(axis=1).all()
    assert inside.sum(axis=0).min() >= 20
    assert np.prod((last + 1 - first) / N_BINS, axis=1).sum() < 0.35
    assert np.array_equal(support_of(rng.permutation(X)).boxes, support.boxes)


def test_a_sum_that_is_never_exceeded_is_found():
    X = np.random.default_rng(0).dirichlet([1] * 4, 100)[:, :3]
    *weights, _, high = support_of(X).relations[0]
    assert weights / np.ptp(X, axis=0) / high == pytest.approx(np.ones(3), rel=0.05)
