import numpy as np
import pandas as pd
import pytest

import ogive
from ogive._estimators.fit_arguments import Training

X = pd.DataFrame({"span": [1.0, 2, 3, 4], "seal": list("abab"), "chord": [5.0, 7, 6, 9]})
Y = pd.DataFrame({"lift": [1.0, 3, 2, 5], "drag": [2.0, 1, 4, 3]})
G = np.arange(12.0).reshape(4, 3) * [1, np.nan, 1]


def read(gradients, y=Y.lift, inputs=X, groups=None):
    return Training.of(inputs, y, None, None, groups, (), gradients)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def test_a_frame_is_matched_by_name_and_may_omit_columns():
    frame = pd.DataFrame({"chord": pd.array([2, None, 8, 11], "Int64")})
    expected = changed(G * [np.nan, 1, 1], 1, np.nan)
    np.testing.assert_array_equal(read(frame).gradients[:, 0], expected)


def test_several_targets_take_a_dict_or_a_middle_axis():
    both = np.stack([np.nan * G, G], axis=1)
    np.testing.assert_array_equal(read({"drag": G}, Y).gradients, both)
    np.testing.assert_array_equal(read(both, Y).gradients, both)


def test_one_column_needs_no_axis():
    assert read([1, 2, 3, 4], inputs=X[["span"]]).gradients.shape == (4, 1, 1)


def test_equal_rows_share_the_mean_of_their_known_slopes():
    slopes = [[1, np.nan], [3, 4], [np.nan, np.nan]]
    table = read(slopes, [1, 1, 2], [[0, 0], [0, 0], [1, 1]])
    rows, position = table.rows(0, np.random.default_rng(0))
    np.testing.assert_array_equal(rows.gradients[position], [[2, 4], [2, 4], [np.nan] * 2])


@pytest.mark.parametrize(
    ("gradients", "y", "message"),
    [
        (G.T, Y.lift, r"shape \(3, 4\), but it must have shape \(4, 3\): rows by columns"),
        (G, Y, r"shape \(4, 2, 3\): rows by targets by columns"),
        (changed(G, (2, 2), -np.inf), Y.lift, "-inf at row 2 for column 'chord'"),
        ({"drag": changed(G, (1, 0), np.inf)}, Y, "row 1 of target 'drag' for column 'span'"),
        (
            changed(G, (3, 1), 0),
            Y.lift,
            "row 3 for column 'seal', but that column holds categories",
        ),
        (pd.DataFrame({"dspan": Y.lift}), Y.lift, r"column\(s\) \['dspan'\]"),
        (pd.DataFrame({"span": [1.0]}), Y.lift, "1 rows and X has 4"),
        (X[["span"]], Y, "one data frame, but y has 2 targets"),
        ({"thrust": G}, Y, r"key\(s\) \['thrust'\]"),
        (
            pd.DataFrame({"span": X.seal}),
            Y.lift,
            "column 'span' of gradients must hold only numbers",
        ),
    ],
)
def test_errors_name_the_place(gradients, y, message):
    with pytest.raises(ValueError, match=message):
        read(gradients, y)


def test_a_slope_at_a_missing_value_is_left_out_with_a_warning():
    with pytest.warns(
        ogive.GradientWarning, match="row 1 for column 'span', whose value is missing"
    ):
        table = read(G, inputs=X.assign(span=[1, np.nan, 3, 4]))
    np.testing.assert_array_equal(table.gradients[:, 0], changed(G, (1, 0), np.nan))


def test_groups_are_refused():
    with pytest.raises(ValueError, match="gradients and groups"):
        read(G, groups=[0, 0, 1, 1])


@pytest.mark.parametrize("estimator", [ogive.BauerKohlerRegressor, ogive.GreedyRegressor])
def test_the_other_regressors_refuse_gradients(estimator):
    with pytest.raises(ValueError, match="cannot use gradients"):
        estimator().fit(X, Y.lift, gradients=G)
