import datetime as dt
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference import messy

import ogive
from ogive import HierarchicalRegressor
from ogive._tables import frames

COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS)


def fit(X, y=y):
    return HierarchicalRegressor("fast").fit(X, y)


def describe(X):
    return frames.describe(X, np.ones(len(X), bool))


@pytest.fixture(scope="module")
def model():
    return fit(FRAME)


def test_text_and_missing_values_are_learned_and_identifiers_are_ignored(model):
    columns, y = messy(seed=1)
    assert model.score(pd.DataFrame(columns), y) > 0.95
    assert model.model_.columns[4].categories == ()
    assert "Ignored, as text that never repeats: id" in model.summary()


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


@pytest.mark.filterwarnings("ignore::ogive.UnseenCategoryWarning")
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
    with pytest.raises(ValueError, match=r"column 'a' must hold numbers, .* row 7 has 'broken'"):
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
    spans = k.astype("m8[us]")
    days = np.datetime64("2024-01-01", "us") + spans * 10**11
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


DAYS = [0, 31, np.nan]
TYPED = {
    "dates": (pd.Series([dt.date(1970, 1, 1), dt.date(1970, 2, 1), None]), DAYS),
    "periods": (pd.Series(pd.PeriodIndex(["1970-01", "1970-02", None], freq="M")), DAYS),
    "dates as text": (pd.Series(["1970-01-01", "1970-02-01", None]), DAYS),
    "times": (pd.Series([dt.time(0), dt.time(18), None]), [0, 0.75, np.nan]),
    "polars times": (pl.Series([dt.time(0), dt.time(18), None]), [0, 0.75, np.nan]),
    "durations as objects": (
        pd.Series([dt.timedelta(0), dt.timedelta(31), None], dtype=object),
        DAYS,
    ),
    "Int128": (pl.Series([0, 2**100, None], dtype=pl.Int128), [0, 2.0**100, np.nan]),
    "decimals": (pl.Series([Decimal("1.234"), Decimal(2), None]), [1.234, 2, np.nan]),
    "string views": (pa.array(["0", "31", None], pa.string_view()), DAYS),
    "decimal commas": (pd.Series(["1,5", "2.000,25", "n/a"]), [1.5, 2000.25, np.nan]),
}


@pytest.mark.parametrize(("cells", "expected"), TYPED.values(), ids=TYPED)
def test_every_type_of_number_date_and_time_is_read(cells, expected):
    X = cells.to_frame("t") if hasattr(cells, "to_frame") else pa.table({"t": cells})
    columns, values = describe(X)
    np.testing.assert_array_equal(values[:, 0], expected)
    np.testing.assert_array_equal(frames.encode(X, columns, True), values)
    np.testing.assert_array_equal(frames.targets(X[:2])[1], values[:2])


def test_an_array_of_months_holds_dates():
    (column,), values = describe(np.array([["1970-01"], ["1970-02"]], "datetime64[M]"))
    assert (column.dated, values.tolist()) == (True, [[0], [31]])


def test_a_duration_beside_another_target_is_in_days():
    y = pl.DataFrame({"cost": [1.5], "wait": [dt.timedelta(hours=36)]})
    assert frames.targets(y)[1].tolist() == [[1.5, 1.5]]


def test_lazy_and_complex_frames_are_refused():
    with pytest.raises(TypeError, match="collect"):
        fit(pl.DataFrame(COLUMNS).lazy())
    for z in FRAME.a * 1j, (FRAME.a * 1j).astype(object):
        with pytest.raises(ValueError, match="Complex data not supported: column 'z'"):
            fit(FRAME.assign(z=z))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
@pytest.mark.filterwarnings("ignore::ogive.IgnoredColumnWarning")
def test_a_float32_column_that_only_rounding_varies_is_constant(container):
    k = np.linspace(0.1, 1, 50, dtype="f4")
    X = np.c_[np.float32(0.1) * k / k, k, np.float32(1e7) + k.round()]
    assert len(set(X[:, 0])) > 1
    assert [len(set(x)) for x in describe(container(X))[1].T] == [1, 50, 2]


@pytest.mark.parametrize(
    ("cells", "reason"), [(list("abcd"), "identifier"), (None, "no values"), (3, "same value")]
)
def test_an_ignored_column_brings_a_warning(cells, reason):
    with pytest.warns(ogive.IgnoredColumnWarning, match=f"'z' is ignored.*{reason}") as caught:
        fit(FRAME[["a"]][:4].assign(z=cells), y[:4])
    assert [warning.filename for warning in caught] == [__file__]


def test_indexes_that_disagree_bring_a_warning():
    shuffled, target = FRAME.sort_values("a"), pd.Series(y)
    with pytest.warns(ogive.IndexMismatchWarning, match=r"y\.loc\[X\.index\]"):
        fit(shuffled, target)
    with pytest.warns(ogive.IndexMismatchWarning, match="sample_weight"):
        HierarchicalRegressor("fast").fit(shuffled, y, target * 0 + 1)
    assert fit(shuffled, target.loc[shuffled.index]).score(FRAME, y) > 0.95


def test_text_in_another_unicode_form_is_equal():
    cities = ["Orléans", unicodedata.normalize("NFD", "Orléans"), "New York", "New\xa0York"]
    columns, values = describe(pd.DataFrame({"cité": cities}))
    assert columns[0].categories == ("New York", "Orléans")
    decomposed = pd.DataFrame({unicodedata.normalize("NFD", "cité"): cities})
    assert (
        values.tolist() == frames.encode(decomposed, columns, True).tolist() == [[1], [1], [0], [0]]
    )


def test_an_unseen_category_brings_a_warning_with_a_near_match(model):
    with pytest.warns(ogive.UnseenCategoryWarning, match=r"'GREN' \(did you mean 'green'\?\)"):
        model.predict(FRAME.assign(colour="GREN"))


def test_an_array_of_the_categories_themselves_is_read_rightly_or_brings_a_warning():
    line = np.repeat([1, 2, 3], [10, 20, 30])
    model = fit(pd.DataFrame({"line": pd.Categorical(line)}), 10 * line + y[:60] / 100)
    np.testing.assert_allclose(model.predict([[1], [2]]), [10, 20], atol=0.1)
    for code in 3, -1, 0.5:
        with pytest.warns(ogive.UnseenCategoryWarning, match=f"'line' has {code}"):
            model.predict(np.array([[code]], float))
