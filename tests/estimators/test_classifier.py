import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr, softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

import ogive
from ogive import HierarchicalClassifier


def classes(n, n_classes, seed=0):
    """Rows, their classes, and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, 3))
    logits = np.c_[0 * X[:, 0], 4 * X[:, 0] * X[:, 1] + 2 * X[:, 0], 3 * np.sin(3 * X[:, 1])]
    truth = softmax(logits[:, :n_classes], axis=1)
    return X, (truth.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1), truth


@parametrize_with_checks([HierarchicalClassifier("fast")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_near_the_truth_and_their_intervals_hold_it(n_classes):
    (X, y, _), (X_new, _, truth) = classes(600, n_classes), classes(1000, n_classes, 1)
    model = HierarchicalClassifier().fit(X, y)
    probabilities, (low, high) = model.predict_proba(X_new), model.predict_interval(X_new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert rel_entr(truth, probabilities).sum(axis=1).mean() < 0.015 * n_classes
    assert np.mean((low < truth) & (truth < high)) > 0.75
    assert 0 <= low.min() < high.max() <= 1
    assert model.feature_importances_[2] < 0.05


@pytest.mark.parametrize(
    "labels",
    [["no", "yes"], [False, True], [-1, 7], np.array(["2020", "2021"], "M8[D]")],
    ids=["text", "truths", "numbers", "dates"],
)
def test_labels_come_back_as_they_were_given(labels):
    X, y, _ = classes(80, 2)
    plain = HierarchicalClassifier("fast").fit(X, y)
    model = pickle.loads(pickle.dumps(HierarchicalClassifier("fast").fit(X, np.array(labels)[y])))
    np.testing.assert_array_equal(model.predict(X), np.array(labels)[plain.predict(X)])
    np.testing.assert_array_equal(
        ogive.loads(ogive.dumps(model)).predict(X), plain.predict_proba(X)
    )


def test_the_rate_of_a_rare_event_is_the_observed_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    y = rng.random(1500) < 1 / (1 + np.exp(4.2 - 1.2 * X[:, 0]))
    rate = HierarchicalClassifier("fast").fit(X, y).predict_proba(X)[:, 1].mean()
    assert rate == pytest.approx(y.mean(), rel=0.02)


def test_counts_of_passes_and_fails_give_the_fit_of_the_listed_trials():
    x, passes = np.linspace(0, 1, 8), np.array([2, 5, 11, 30, 52, 80, 93, 99])
    X, y, counts = np.r_[x, x][:, None], np.repeat([1, 0], 8), np.r_[passes, 100 - passes]
    short = HierarchicalClassifier("fast").fit(X, y, counts=counts)
    listed = HierarchicalClassifier("fast").fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(short.predict_proba(X), listed.predict_proba(X))
    np.testing.assert_allclose(short.predict_proba(X[:8])[:, 1], passes / 100, atol=0.06)


def test_many_rare_categories_inform_each_of_three_classes():
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=1200)
    y = np.where(rng.random(1200) < 0.85, shop % 3, rng.integers(3, size=1200))
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "x": rng.random(1200)})
    model = HierarchicalClassifier("fast").fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.8


def test_a_monotonic_probability_never_falls():
    X, y, _ = classes(300, 2)
    model = HierarchicalClassifier("fast", monotonic_cst=[1, 0, 0]).fit(X, y)
    slopes = model.gradient(np.random.default_rng(0).normal(size=(2000, 3)))[:, 1, 0]
    assert slopes.min() >= 0 < slopes.mean()


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 6, {}, "one class only, 'a'"),
        (["a", "b", None] * 2, {}, r"no label \(NaN\) at row 2"),
        (np.array(["a", 1] * 3, object), {}, "mixes labels"),
        (np.linspace(0, 1, 6), {}, "continuous"),
        ([0, 1, 2] * 2, {"monotonic_cst": [1]}, "needs two classes, but y has 3"),
    ],
)
def test_bad_labels_are_refused_by_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        HierarchicalClassifier(**options).fit(np.arange(6.0)[:, None], y)


def test_a_code_for_a_missing_value_is_never_looked_for_among_the_classes():
    X, y, _ = classes(90, 3)
    assert list(HierarchicalClassifier("fast", missing_codes=[0]).fit(X, y).classes_) == [0, 1, 2]


def test_one_stray_label_is_never_the_likeliest():
    X, y, _ = classes(150, 2)
    y[X.sum(axis=1).argmax()] = 2
    assert HierarchicalClassifier().fit(X, y).predict_proba(X)[:, 2].max() < 0.1
