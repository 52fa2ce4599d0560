"""What holds for all three estimators."""

import pickle

import numpy as np
import pytest
from reference import assert_close, central_difference, error, estimators, table
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ogive import BauerKohlerRegressor, GreedyRegressor, HierarchicalRegressor

X, y, X_test, y_test = table()
X_test, y_test = X_test[:300], y_test[:300]


@pytest.fixture(params=estimators(), ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param)


def predictions(estimator, X=X, y=y, sample_weight=None, at=X_test):
    return clone(estimator).fit(X, y, sample_weight).predict(at)


@parametrize_with_checks([HierarchicalRegressor(), *estimators()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_pickle():
    pipeline = make_pipeline(StandardScaler(), HierarchicalRegressor("fast"))
    search = GridSearchCV(pipeline, {"hierarchicalregressor__random_state": [0, 1]}, cv=2).fit(X, y)
    assert error(search, X_test, y_test) < 0.01
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_follows_a_change_of_units(estimator, seed):
    rng = np.random.default_rng(seed)
    scales, scale = 10.0 ** rng.uniform(-200, 200, 4), 10.0 ** rng.uniform(-200, 200)
    changed = predictions(estimator, (X + 3) * scales, (y - 5) * scale, at=(X_test + 3) * scales)
    assert_close(changed / scale + 5, predictions(estimator), 1e-7)


def test_a_large_offset_costs_no_accuracy(estimator):
    shifted = predictions(estimator, X + 1e9, y + 1e9, at=X_test + 1e9) - 1e9
    assert np.mean((shifted - y_test) ** 2) < 3 * np.mean((predictions(estimator) - y_test) ** 2)


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_rows_does_not_matter(estimator, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    np.testing.assert_array_equal(
        predictions(estimator, X[order], y[order]), predictions(estimator)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_columns_gives_as_good_a_fit(seed):
    order, model = np.random.default_rng(seed).permutation(4), HierarchicalRegressor()
    moved = predictions(model, X[:, order], at=X_test[:, order])
    assert np.mean((moved - y_test) ** 2) < 1.5 * np.mean((predictions(model) - y_test) ** 2)


def test_a_constant_column_has_no_effect_even_if_it_varies_later(estimator):
    nearly = 14.62 + 2e-15 * (np.arange(len(y)) % 2)
    with_it = predictions(estimator, np.c_[X, nearly], at=np.c_[X_test, 1e6 * X_test[:, 0]])
    np.testing.assert_array_equal(with_it, predictions(estimator))


@pytest.mark.parametrize(
    ("inputs", "targets", "expected"),
    [(X, np.full(len(y), 0.1), 0.1), (X[:1], [7], 7), (X[:2], [1, 2], 1.5), (0 * X, y, y.mean())],
    ids=["constant target", "one row", "two rows", "constant inputs"],
)
def test_with_nothing_to_learn_the_model_is_constant(estimator, inputs, targets, expected):
    means, stds = estimator.fit(inputs, targets).predict(X_test, return_std=True)
    np.testing.assert_allclose(means, expected, atol=1e-7)
    assert np.isfinite(stds).all()
    assert not estimator.gradient(X_test).any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(X_test), means)


@pytest.mark.parametrize("n", [3, 4, 7])
def test_very_few_rows_fit(estimator, n):
    assert np.isfinite(estimator.fit(X[:n], y[:n]).predict_interval(X_test)).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, bool])
def test_other_types_equal_the_same_values_in_float64(estimator, dtype):
    cast = (X > 0 if dtype is bool else 5 * X).astype(dtype)
    expected = predictions(estimator, cast.astype(float), at=cast.astype(float))
    np.testing.assert_array_equal(predictions(estimator, cast, at=cast), expected)


def test_mapped_read_only_strided_and_fortran_arrays(estimator, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped, expected = np.load(tmp_path / "X.npy", mmap_mode="r"), predictions(estimator)
    for other in mapped, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]:
        np.testing.assert_array_equal(predictions(estimator, other), expected)
        np.testing.assert_array_equal(other, X)


def test_more_columns_than_rows(estimator):
    wide = np.random.default_rng(0).normal(size=(20, 60))
    assert np.isfinite(predictions(estimator, wide, wide[:, 0], at=wide)).all()


def test_every_target_comes_back(estimator):
    estimator.fit(X, np.c_[y, -3 * X[:, 3]])
    np.testing.assert_array_equal(estimator.predict(X_test)[:, 0], predictions(estimator))
    assert_close(estimator.predict(X_test)[:, 1], -3 * X_test[:, 3], 0.05)
    assert estimator.gradient(X_test).shape == (300, 2, 4)
    assert np.shape(estimator.predict_interval(X_test)) == (2, 300, 2)


def test_the_gradient_matches_finite_differences_inside_and_outside_the_data(estimator):
    estimator.fit(X * [1, 10, 0.1, 1], 7 * y)
    at = 1.5 * X_test[:40] * [1, 10, 0.1, 1]
    assert_close(estimator.gradient(at), central_difference(estimator.predict, at), 1e-5)


@pytest.mark.parametrize(
    "model",
    [
        HierarchicalRegressor("fast", solver="BFGS"),
        GreedyRegressor("product"),
        GreedyRegressor("basis", "cosine"),
        GreedyRegressor("ridge", "cubic", l1_bound=2.0),
        BauerKohlerRegressor({"level": 1, "n_units": 1}, activation="relu", truncation=1.0),
    ],
    ids=repr,
)
def test_the_gradient_matches_finite_differences_under_other_options(model):
    X, y, X_test, _ = table()
    model, rows = clone(model).fit(X, y), X_test[:30]
    assert_close(model.gradient(rows), central_difference(model.predict, rows), 1e-5)


def test_rows_of_weight_zero_are_as_if_removed(estimator):
    padded = np.r_[X, 1e3 + X[:30]], np.r_[y, 1e3 + y[:30]], np.r_[np.ones(len(y)), np.zeros(30)]
    np.testing.assert_array_equal(predictions(estimator, *padded), predictions(estimator))


def test_each_target_can_have_its_own_weights():
    X, y, _, _ = table()
    Y, weights = np.c_[y, y**2], np.c_[np.ones(len(y)), np.arange(len(y)) % 3]
    model = HierarchicalRegressor("fast")
    together = model.fit(X, Y, weights).predict(X)
    alone = [model.fit(X, *own).predict(X) for own in zip(Y.T, weights.T, strict=True)]
    np.testing.assert_array_equal(together.T, alone)


def test_only_the_ratios_of_weights_matter(estimator):
    weight = np.linspace(0.5, 2, len(y))
    scaled = predictions(estimator, sample_weight=1e6 / 3 * weight)
    assert_close(scaled, predictions(estimator, sample_weight=weight), 1e-9)


def test_the_thread_count_does_not_change_the_model(estimator):
    one, two = (predictions(estimator.set_params(n_jobs=n)) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_a_row_alone_equals_the_row_in_a_batch(estimator, instruction_set):
    estimator.fit(X, y)
    alone = [estimator.predict(row[None], return_std=True) for row in X_test[:20]]
    np.testing.assert_array_equal(np.squeeze(alone).T, estimator.predict(X_test[:20], True))


@pytest.mark.parametrize(
    "make", [lambda: None, lambda: np.random.RandomState(1), np.random.default_rng]
)
def test_any_random_state_leaves_the_global_one_alone(estimator, make):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert error(estimator.set_params(random_state=make()).fit(X, y), X_test, y_test) < 0.3
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_fit_writes_and_prints_nothing(estimator, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    estimator.fit(X, y).predict(X)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_huge_inputs_give_bounded_answers(estimator):
    means, stds = estimator.fit(X, y).predict(1e308 * X_test, return_std=True)
    assert np.abs(means).max() < 1e5 * np.ptp(y)  # a line, as far as the inputs level off
    assert np.isfinite(stds).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, y[1:]), "X has 120 rows and y has 119"),
        ((X[:0], y[:0]), "no rows"),
        ((X[:, 0], y), "Reshape your data"),
        ((np.where(X[5, 2] == X, np.inf, X), y), "infinity at row 5, column 2"),
        ((X, np.where(y == y[3], np.nan, y)), "y contains NaN at index 3"),
        ((X, ["a"] * 120), "y must hold only numbers"),
        ((X, y, -np.ones(120)), "must not be negative"),
        ((X, y, None, np.full(120, 1.5)), "counts is 1.5 at row 0"),
        ((X, y, None, np.zeros(120)), "no row has both a count"),
        ((X, y, None, None, [1, 2]), "groups has shape"),
        ((X, y, None, None, [None, *range(119)]), "groups has no label at row 0"),
        ((np.zeros((120, 5001)), y), "the limit is 5,000"),
    ],
)
def test_bad_data_is_named_and_the_old_fit_survives(arguments, message):
    model = HierarchicalRegressor("fast").fit(X, y)
    before = model.model_
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert model.model_ is before
