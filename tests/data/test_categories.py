import numpy as np
import pandas as pd
import pytest

import ogive
from ogive._data.categories import Shrinkage
from ogive._data.rows import distinct_rows
from ogive._tables import frames

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenCategoryWarning")
NOISE = 0.3


def stores(level, seed=0, effect=1.0):
    """A frame, its true mean and a noisy target, where each store adds an effect of its own."""
    rng = np.random.default_rng(seed)
    x, effects = rng.uniform(-1, 1, len(level)), np.random.default_rng(9).normal(0, effect, 2000)
    mean = np.sin(3 * x) + effects[level]
    X = pd.DataFrame({"x": x, "store": [f"s{k}" for k in level]})
    return X, mean, mean + rng.normal(0, NOISE, len(level))


def fit(X, y, **options):
    return ogive.HierarchicalRegressor("fast", **options).fit(X, y)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


# 150 stores with one row, and 100 with eight.
LEVELS = np.r_[np.arange(150), np.repeat(np.arange(150, 250), 8)]
X, MEAN, y = stores(LEVELS)


@pytest.fixture(scope="module")
def model():
    return fit(X, y)


@pytest.mark.parametrize(
    ("levels", "least_error"),
    [(range(150), 0.29), (range(150, 250), 0.11), (range(1000, 1500), 1)],
    ids=["seen once", "seen eight times", "unseen"],
)
def test_errors_are_near_the_least_possible_and_intervals_hold(model, levels, least_error):
    new, mean, observed = stores(np.resize(levels, 1500), seed=1)
    assert rms(model.predict(new) - mean) < 1.25 * least_error
    for kind, values in ("mean", mean), ("observation", observed):
        low, high = model.predict_interval(new, 0.9, kind)
        assert 0.83 < np.mean((low < values) & (values < high)) < 0.97


def test_the_noise_is_not_mistaken_for_effects(model):
    assert model.noise_std_ == pytest.approx(NOISE, 0.1)
    assert model.feature_importances_[1] == pytest.approx(2 / 3, abs=0.12)
    _, mean, idle = stores(LEVELS, effect=0)
    assert rms(fit(X, idle).predict(X) - mean) < NOISE / 4


def test_the_order_of_rows_and_the_threads_make_no_difference(model):
    np.testing.assert_array_equal(fit(X[::-1], y[::-1], n_jobs=1).predict(X), model.predict(X))


def test_a_saved_model_keeps_the_effects_and_their_uncertainty(model):
    copy = ogive.loads(ogive.dumps(model))
    np.testing.assert_array_equal(copy.predict(X, True), model.predict(X, True))


def test_a_gross_error_does_not_hide_the_effects():
    spoiled = np.where(np.arange(len(y)) == 500, 1e6, y)
    assert rms(fit(X, spoiled, outliers="drop").predict(X) - MEAN) < 0.25


def test_missing_values_are_one_more_level():
    blank = (LEVELS >= 150) & (LEVELS < 155)
    gaps = X.assign(store=X.store.where(~blank))
    model = fit(gaps, np.where(blank, 5 + np.sin(3 * X.x), y))
    answers = model.predict(pd.DataFrame({"x": 0.0, "store": [None, "new"]}))
    np.testing.assert_allclose(answers, [5, 0], atol=0.3)


def test_a_greedy_formula_names_the_effects_and_its_stages_read_them():
    model = ogive.GreedyRegressor().fit(X, y)
    effects = X.store.map(model.category_effects_["store"])
    assert np.corrcoef(effects, MEAN - np.sin(3 * X.x))[0, 1] > 0.95
    assert "[effect of store]" in str(model.terms_)
    np.testing.assert_allclose([*model.staged_predict(X)][-1], model.predict(X))


def test_an_input_that_is_constant_within_each_category_keeps_its_own_effect():
    size = np.random.default_rng(1).normal(size=250)[LEVELS]
    columns, values = frames.describe(X.assign(size=size), np.ones(len(y), bool))
    _, _, target = stores(LEVELS, effect=0)
    rng = np.random.default_rng(0)
    rows, _ = distinct_rows(values, target + 3 * size, np.ones(len(y)), None, None, rng)
    (effects,) = Shrinkage()(rows, columns).first_estimate()
    assert effects.prior_std < 0.05


def test_an_unseen_category_does_not_get_the_effect_of_those_seen_once():
    frame = pd.DataFrame({"site": [*"ab" * 30, "c", "d"], "x": np.linspace(0, 1, 62)})
    model = fit(frame, frame.x + 3 * (frame.site > "b") + 0.3 * np.sin(np.arange(62) ** 2))
    assert model.predict(pd.DataFrame({"site": ["e"], "x": 0.5})) == pytest.approx(0.5, abs=0.3)


def test_text_is_an_identifier_only_if_it_is_not_declared_and_nothing_repeats():
    names = pd.Series([f"name {k}" for k in range(60)])
    frame = pd.DataFrame({"id": names, "some": names.where(names.index > 19, "ours")})
    columns, _ = frames.describe(frame.assign(declared=names.astype("category")), np.ones(60, bool))
    assert [len(column.categories) for column in columns] == [0, 1, 60]
    frame["x"] = X.x[:60]
    model = fit(frame, 5.0 * (frame.some == "ours") + y[:60] / 10)
    np.testing.assert_allclose(model.predict(frame)[[0, -1]], [5, 0], atol=0.2)
    assert b"name 30" not in ogive.dumps(model)
