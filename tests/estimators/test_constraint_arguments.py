"""What the user states of a target: its bounds, its noise and its monotonic inputs."""

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import HierarchicalRegressor

RNG = np.random.default_rng(0)
X, X_NEW, NOISE = RNG.random((200, 3)), RNG.random((2000, 3)), RNG.normal(size=200)
ANYWHERE = 0.5 + RNG.standard_t(1.5, (5000, 3))


def truth(X):
    return np.sqrt(X[:, 0] + 0.05) * (2 + np.sin(5 * X[:, 2])) - X[:, 1] ** 2


def fitted(X, y, **options):
    """After a round trip, which must keep all that was stated."""
    return ogive.loads(ogive.dumps(HierarchicalRegressor("fast", **options).fit(X, y)))


@pytest.mark.parametrize("bounds", [(0.1, 1.7), (0.1, None), (None, 1.7), (-1e300, 1.7)])
def test_nothing_passes_the_bounds(bounds):
    model = fitted(X, (truth(X) + 0.1 * NOISE).clip(0.1, 1.7), target_bounds=bounds)
    low, high = bounds[0] or -np.inf, bounds[1] or np.inf
    for kind in "mean", "observation":
        answers = [model.predict(ANYWHERE), *model.predict_interval(ANYWHERE, 0.999, kind)]
        answers += [model.sample_y(ANYWHERE, 5, kind=kind).ravel()]
        answers += [[model.optimum(goal).prediction for goal in ("min", "max")]]
        assert low <= np.concatenate(answers).min() < np.concatenate(answers).max() <= high
    assert np.mean((model.predict(X_NEW) - truth(X_NEW).clip(0.1, 1.7)) ** 2) < 0.015


def test_quantiles_never_cross_and_agree_with_the_interval():
    model = fitted(X, truth(X) + 0.2 * NOISE)
    quantiles = model.predict_quantiles(ANYWHERE, [1e-6, 0.05, 0.3, 0.5, 0.95, 0.999])
    assert (np.diff(quantiles) >= 0).all()
    np.testing.assert_allclose(quantiles[:, [1, 4]].T, model.predict_interval(ANYWHERE))
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_quantiles(X, [5, 95])


def test_intervals_follow_an_input_that_moves_only_the_noise():
    def draw(X, seed):
        sizes = 0.03 + 0.5 * X[:, 1]
        return np.sin(5 * X[:, 0]) + sizes * np.random.default_rng(seed).normal(size=len(X))

    model, y_new = fitted(X_NEW[:700], draw(X_NEW[:700], 1)), draw(X_NEW[::-1], 2)
    low, high = model.predict_interval(X_NEW[::-1])
    held, level = (low < y_new) & (y_new < high), X_NEW[::-1, 1]
    assert 0.85 < held[level < 0.2].mean() < 0.97
    assert 0.84 < held[level > 0.8].mean() < 0.96
    assert fitted(X, truth(X) + 0.2 * NOISE).targets[0].noise.variation is None


def test_a_known_noise_is_used_as_it_is():
    model = HierarchicalRegressor("fast", noise=0.25).fit(X[:30], truth(X[:30]) + 0.25 * NOISE[:30])
    assert model.noise_std_ == 0.25
    assert model.predict(X_NEW, return_std=True)[1].min() > 0.25


def test_with_no_noise_the_model_passes_through_its_runs_and_its_intervals_close_there():
    def rough(X):
        return truth(X) + np.abs(X[:, 0] - X[:, 1]) ** 0.3

    runs = X[:60].copy()
    runs[:3, 2], y = np.nan, rough(X[:60])
    model = fitted(runs, y, noise=0)
    for values in model.predict(runs), *model.predict_interval(runs), *model.sample_y(runs, 3).T:
        np.testing.assert_allclose(values, y, atol=1e-6)
    low, high = model.predict_interval(X_NEW)
    assert np.mean((low < rough(X_NEW)) & (rough(X_NEW) < high)) > 0.8


def test_with_no_noise_a_run_may_be_listed_in_two_groups():
    runs, groups = np.r_[X[:20], X[:1]], np.arange(21) // 3
    model = HierarchicalRegressor("fast", noise=0).fit(runs, truth(runs), groups=groups)
    np.testing.assert_allclose(model.predict(runs), truth(runs), atol=1e-6)


def test_a_true_constraint_holds_everywhere_and_costs_no_accuracy():
    y = truth(X) + 0.2 * NOISE
    y[7] += 30  # which makes a tail, whose slopes count too
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    for outliers in "keep", "drop":
        model = fitted(frame, y, monotonic_cst={"a": 1, "b": -1}, outliers=outliers)
        assert (model.gradient(ANYWHERE)[:, :2] * [1, -1]).min() >= 0
    free = fitted(X, y, outliers="drop")
    own, other = (np.mean((m.predict(X_NEW) - truth(X_NEW)) ** 2) for m in (model, free))
    assert own < 1.1 * other


def test_a_false_constraint_still_holds_and_the_interval_shows_the_conflict():
    with pytest.warns(ogive.DataWarning, match="contradict monotonic_cst, most of all for 'x0'"):
        model = fitted(X, 3 * X[:, 0] + X[:, 1] / 9 + 0.05 * NOISE, monotonic_cst=[-1, 1, 0])
    assert "no better than the mean" in model.summary()
    assert model.gradient(ANYWHERE)[:, 0].max() <= 0
    low, high = model.predict_interval(X_NEW, kind="mean")
    mean = 3 * X_NEW[:, 0] + X_NEW[:, 1] / 9
    assert np.mean((low < mean) & (mean < high)) > 0.9


def test_a_named_likelihood_needs_a_target_that_varies():
    with pytest.raises(ValueError, match="y is always 0, but likelihood='binary' needs"):
        HierarchicalRegressor(likelihood="binary").fit(X, np.zeros(200))


FRAME = pd.DataFrame({"dose": [1.0, 2, 3, 3], "site": ["a", "b", "a", "a"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_bounds": (0, None)}, "y is -1 at row 1, but target_bounds allows only 0 to inf"),
        ({"target_bounds": (2, 1)}, "low below high"),
        ({"target_bounds": 0}, r"must be \(low, high\)"),
        ({"likelihood": "count"}, "y is -1 at row 1, but a count cannot be negative"),
        ({"likelihood": "positive"}, "needs values of zero or more"),
        ({"likelihood": "share"}, "needs values from 0 to 1"),
        ({"likelihood": "binary"}, "only two values"),
        ({"likelihood": "poisson"}, "count"),
        ({"likelihood": "count", "noise": 1}, "Leave one of them unset"),
        ({"noise": -1}, "noise"),
        ({"noise": 0}, "the same inputs have y = 2.0 and 5.0"),
        ({"noise": 0, "monotonic_cst": [1, 0]}, "cannot both be promised"),
        ({"monotonic_cst": {"age": 1}}, "'age'"),
        ({"monotonic_cst": {"site": 1}}, "categories have no order"),
        ({"monotonic_cst": {"dose": 2}}, "is 2 for dose"),
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
    ],
)
def test_a_statement_that_cannot_hold_is_refused_by_cause(options, message):
    with pytest.raises(ValueError, match=message):
        HierarchicalRegressor(**options).fit(FRAME, [0, -1, 2, 5])
