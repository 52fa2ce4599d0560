import numpy as np
import pytest

from ogive._curves.anchor_selection import AnchorSelection
from ogive._curves.components import Components
from ogive._curves.imputation import filled
from ogive._tables.columns import Column

rng = np.random.default_rng(0)
X, T = rng.random((60, 3)), np.linspace(0, 1, 80)
SHAPES = np.sin(np.outer([3, 7, 11], T))
Y = np.sin(3 * X) @ SHAPES


def plan(Y, error=1e-3, weights=None, X=X):
    weights, columns = np.ones(len(Y)) if weights is None else weights, list(map(Column, "abc"))
    return AnchorSelection()(X[: len(Y)], Y, weights, columns, lambda *_: error)


def test_three_shapes_need_three_anchors_which_give_back_every_output():
    found = plan(Y)
    np.testing.assert_allclose(found.values, Y[:, found.anchors], atol=1e-12)
    np.testing.assert_allclose(np.c_[np.ones(60), found.values] @ found.weights.T, Y, atol=1e-12)
    assert len(found.anchors) == 3


def test_noise_gets_no_anchors_and_is_measured():
    found = plan(Y + np.random.default_rng(1).normal(0, 0.05, Y.shape), error=0.05)
    assert len(found.anchors) == 3
    assert np.median(found.leftovers[1]) == pytest.approx(0.05, 0.1)


def test_a_product_of_factors_is_fitted_by_its_logarithm():
    assert plan(np.exp(3 * X @ SHAPES)).transform.shift == 0
    assert plan(5 + X @ SHAPES).transform.shift is None


def test_an_output_in_small_units_is_not_lost():
    small = 1e-9 * np.cos(5 * X[:, 0] * X[:, 1])
    found = plan(np.c_[Y, small])
    rebuilt = np.c_[np.ones(60), found.values] @ found.weights[-1]
    np.testing.assert_allclose(rebuilt, small, atol=1e-12)


def test_the_loadings_do_not_hold_a_shape_that_one_row_has():
    secret, marked = np.random.default_rng(1).normal(size=80), Y.copy()
    secret -= np.linalg.lstsq(SHAPES.T, secret)[0] @ SHAPES
    marked[7] += secret
    found = plan(marked)
    assert np.flatnonzero(found.unlike).tolist() == [7]
    assert np.abs(secret @ found.weights).max() < 1e-9
    assert found.leftovers.max() < 1e-9


def test_there_are_at_most_half_as_many_components_as_rows():
    assert Components(np.random.default_rng(1).normal(size=(12, 500)), np.ones(12), 64).most == 6
    assert plan(Y[:9]) is None


def test_holes_are_filled_from_the_rest_of_their_curve():
    known = np.random.default_rng(1).random(Y.shape) > 0.1
    np.testing.assert_allclose(filled(np.where(known, Y, -999), known, np.ones(60)), Y, atol=1e-3)


def test_rows_of_next_to_no_weight_shape_nothing():
    other, weights = Y.copy(), np.where(np.arange(60) < 20, 1e-9, 1)
    other[:20] += np.outer(X[:20, 0], np.cos(20 * T))
    found = plan(other, weights=weights)
    assert len(found.anchors) == 3
    rebuilt = np.c_[np.ones(60), found.values] @ found.weights.T
    np.testing.assert_allclose(rebuilt[20:], Y[20:], atol=1e-6)
    known = np.random.default_rng(1).random(Y.shape) > 0.1
    np.testing.assert_allclose(filled(other * known, known, weights)[20:], Y[20:], atol=1e-3)


def test_one_heavy_row_does_not_set_the_shapes():
    assert len(plan(Y, weights=np.r_[1, np.full(59, 1e-6)]).anchors) == 3


def test_spikes_are_found_in_every_row_of_a_long_table():
    inputs = np.random.default_rng(1).random((3000, 3))
    spiked = np.sin(3 * inputs) @ SHAPES
    spiked[np.arange(12), 5 * np.arange(12)] += 30
    assert np.flatnonzero(plan(spiked, X=inputs).unlike).tolist() == list(range(12))
