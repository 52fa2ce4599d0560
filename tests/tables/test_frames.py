import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import messy

from ogive import HierarchicalRegressor

COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS)


def fit(X, y=y):
    return HierarchicalRegressor("fast").fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit(FRAME)


def test_text_and_missing_values_are_learned_and_identifiers_are_ignored(model):
    columns, y = messy(seed=1)
    assert model.score(pd.DataFrame(columns), y) > 0.95
    assert model.model_.columns[4].categories == ()
    assert "Ignored, as text that hardly repeats: id" in model.summary()


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(COLUMNS).fill_nan(None),
        pl.DataFrame(COLUMNS).with_columns(pl.col("colour").cast(pl.Categorical)),
        FRAME.astype({"colour": "category", "b": "Float64"}),
        FRAME.astype(object),
        FRAME.set_axis(range(len(y), 0, -1)),
    ],
    ids=["polars", "polars categories", "pandas extension types", "objects", "an index"],
)
def test_any_frame_with_the_same_values_gives_the_same_fit(model, frame):
    np.testing.assert_array_equal(fit(frame).predict(frame), model.predict(FRAME))


def test_columns_are_matched_by_name_or_refused(model):
    shuffled = FRAME[FRAME.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(FRAME))
    with pytest.raises(ValueError, match=r"lacks the column\(s\) \['a'\]"):
        model.predict(FRAME.rename(columns={"a": "A"}))
    with pytest.raises(ValueError, match="a name of its own"):
        fit(FRAME[["a", "a"]])


def test_an_unseen_category_or_a_new_missing_value_gets_a_middling_answer(model):
    known = [model.predict(FRAME.assign(colour=c)).mean() for c in ("red", "green", "blue")]
    for unknown in "purple", None:
        assert model.predict(FRAME.assign(colour=unknown)).mean() == pytest.approx(
            np.mean(known), abs=0.3
        )
    at_mean = model.predict(FRAME.assign(a=FRAME.a.mean()))
    np.testing.assert_allclose(model.predict(FRAME.assign(a=None)), at_mean, atol=1e-9)


def test_the_gradient_is_nan_for_a_category_or_a_missing_value(model):
    undefined = FRAME.isna().assign(colour=True, id=True)
    np.testing.assert_array_equal(np.isnan(model.gradient(FRAME)), undefined)


def test_a_stray_word_among_numbers_is_refused():
    cells = FRAME.a.astype(object).where(FRAME.index != 7, "broken")
    with pytest.raises(ValueError, match="column 'a' holds numbers, but row 7 has 'broken'"):
        fit(FRAME.assign(a=cells))


def test_numeric_categories_match_whether_integer_or_float():
    codes = np.arange(60) % 4
    model = fit(pd.DataFrame({"k": pd.Categorical(codes)}), codes % 2)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"k": [2.0, 3.0]})), [0, 1], atol=0.03)


def test_dates_count_in_days_and_targets_keep_their_names():
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40)})
    model = fit(frame, pd.DataFrame({"up": 2.0 * np.arange(40), "down": -np.arange(40)}))
    np.testing.assert_allclose(model.gradient(frame)[20, :, 0], [2, -1], rtol=1e-3)
    assert model.model_.only("down").predict(frame).shape == (40,)


def test_a_missing_value_that_the_fit_never_met_widens_the_interval(model):
    for column in "a", "colour":
        low, high = model.predict_interval(FRAME.assign(**{column: None}))
        assert np.mean((low < y) & (y < high)) > 0.8


def test_names_that_are_not_all_text_are_still_matched():
    frame = FRAME[["a", "c"]].rename(columns={"c": 20})
    model = fit(frame)
    np.testing.assert_array_equal(model.predict(frame[[20, "a"]]), model.predict(frame))


def test_relevance_agrees_with_sobol_indices_for_categories(model):
    total = model.sobol_indices(FRAME).total_order
    np.testing.assert_allclose(model.feature_importances_, total / total.sum(), atol=0.08)


@pytest.mark.parametrize("library", [pd, pl])
def test_times_count_in_days_however_short_and_in_whatever_container(library):
    k = np.arange(1, 41)
    days, spans = np.datetime64("2024-01-01", "us") + k * 10**11, k.astype("m8[us]")
    model = fit(library.DataFrame({"span": spans}), library.Series(spans * 2))
    np.testing.assert_allclose(model.predict(spans[:, None]), 2 * k / 86_400e6, 1e-3)
    model = fit(library.DataFrame({"day": days}), k)
    np.testing.assert_allclose(model.predict(days[:, None]), k, 1e-3)
    spans[3] = "NaT"
    with pytest.raises(ValueError, match="y contains NaN at index 3"):
        fit(k[:, None], library.Series(spans))


def test_dates_after_many_missing_values_are_still_dates():
    cells = [None] * 120 + list(pd.date_range("2024-01-01", periods=30).date)
    assert fit(pd.DataFrame({"day": cells})).model_.columns[0].dated
