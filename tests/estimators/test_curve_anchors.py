import pickle
import re

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, curves
from scipy import stats

import ogive

X, Y = curves(60)
NEW, TRUTH = curves(200, seed=1)
SPREAD = np.sqrt(TRUTH.var(axis=0).mean())


def fitted(X, Y, settings=(), **arguments):
    return ogive.HierarchicalRegressor("fast", **dict(settings)).fit(X, Y, **arguments)


def error(model, truth=TRUTH):
    return np.sqrt(np.mean((model.predict(NEW) - truth) ** 2)) / SPREAD


@pytest.fixture(scope="module")
def plain():
    return fitted(X, Y)


@pytest.fixture(scope="module", params=["identity", "exp"])
def model(request, plain):
    found = (plain if request.param == "identity" else fitted(X, np.exp(4 * Y))).model_
    assert found.head.readout.link == request.param
    assert found.graphs[-1].n_inputs > 3  # it reads other anchors
    return found


def test_a_few_anchors_do_as_well_as_separate_fits(plain):
    apart = fitted(X, Y, {"multi_output": "separate"})
    assert len(plain.model_.targets) < 10 < len(apart.model_.targets)
    assert error(plain) < 1.2 * error(apart)
    assert len(ogive.dumps(plain)) < len(ogive.dumps(apart)) / 5
    assert len(plain.summary().splitlines()) < 20


def test_attributes_have_an_entry_for_each_output(plain):
    for name in "members_", "noise_std_", "suspects_", "outliers_", "category_effects_":
        assert len(getattr(plain, name)) == Y.shape[1]
    assert plain.feature_importances_.sum() == pytest.approx(1)
    assert plain.model_.outputs[0].relevance[0] > 0.99  # only the amplitude acts at the start


def test_few_or_unrelated_or_binary_targets_are_fitted_apart():
    wide = np.random.default_rng(0).random((60, 16))
    for inputs, targets in (X, Y[:, ::4]), (wide, wide**2), (X, Y[:, 14:30] > Y[:, 14:30].mean(0)):
        assert len(fitted(inputs, targets).model_.targets) == targets.shape[1]


def test_intervals_hold_noisy_curves():
    rng = np.random.default_rng(0)
    model = fitted(X, rng.normal(Y, 0.03))
    for kind, values in ("observation", rng.normal(TRUTH, 0.03)), ("mean", TRUTH):
        lower, upper = model.predict_interval(NEW, 0.9, kind)
        assert 0.82 < np.mean((lower < values) & (values < upper)) < 0.98
    assert np.median(model.noise_std_) == pytest.approx(0.03, 0.15)


def test_spreads_covariances_and_draws_agree(model):
    draws, (mean, std) = model.sample_y(NEW[:6], 4000), model.predict(NEW[:6], return_std=True)
    np.testing.assert_array_equal(mean, model.predict(NEW[:6]))
    np.testing.assert_allclose(draws.std(axis=2), std, 0.1)
    covariance = model.predict(NEW[:6], return_cov=True)[1][:, :, 20]
    assert_close(np.cov(draws[:, 20]), covariance, 0.1)
    alone = model.sample_y(NEW[2:3], 5, kind="mean")
    assert_close(alone, model.sample_y(NEW[:6], 5, kind="mean")[2:3], 1e-9)


def test_gradients_match_differences(model):
    changes = [model.predict(NEW + h) - model.predict(NEW - h) for h in 1e-5 * np.eye(3)]
    assert_close(model.gradient(NEW), np.stack(changes, 2) / 2e-5, 1e-5)


def test_one_output_and_a_saved_copy_answer_as_the_whole_does(model):
    lower, own = model.predict_interval(NEW)[0], model.only("y20")
    assert_close(own.predict_interval(NEW)[0], lower[:, 20], 1e-12)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(NEW)[0], lower)
    np.testing.assert_array_equal(ogive.loads(ogive.dumps(own)).predict(NEW), own.predict(NEW))
    np.testing.assert_array_equal(model.predict(NEW[:1]), model.predict(NEW)[:1])
    with pytest.raises(ValueError, match="from 'y0' to 'y39'"):
        model.only("z")


def test_analyses_work_along_the_curve(plain, monkeypatch):
    found = plain.sobol_indices(level=0.9, n_samples=256)
    assert found.first_order[0, 0] > 0.97 > 0.5 > found.total_order_interval[1][-1, 0]
    monkeypatch.setattr("ogive._analysis.sensitivity.CHUNK_VALUES", 1000)
    assert_close(plain.sobol_indices(n_samples=256).total_order, found.total_order, 1e-9)
    assert plain.optimum(target="y0").prediction == pytest.approx(2, abs=0.03)
    assert plain.model_.suggest(1, "min", target=0)[0]["x0"] < 0.1
    start = plain.propagate({"x0": stats.uniform(0.2, 0.2)}, n_samples=256)
    assert start.mean.value == pytest.approx(1.3, abs=0.01)


def test_bounds_hold_for_every_answer():
    model = fitted(X, Y.clip(0), {"target_bounds": (0, None)})
    assert len(model.model_.targets) < Y.shape[1]
    for values in model.predict(NEW), model.predict_interval(NEW)[0], model.sample_y(NEW):
        assert values.min() == 0
    assert not model.gradient(NEW)[model.predict(NEW) == 0].any()


def test_the_order_of_rows_and_unused_rows_change_nothing(plain):
    model = fitted(
        np.r_[X[::-1], X[:3]], np.r_[Y[::-1], 9 * Y[:3]], sample_weight=np.arange(63) < 60
    )
    assert_close(model.predict(NEW), plain.predict(NEW), 1e-9)


def test_a_coded_value_is_left_out_of_its_own_output_alone(plain):
    coded = Y.copy()
    coded[3, 30:] = coded[8, 5] = -999
    with pytest.warns(UserWarning, match="-999"):
        model = fitted(X, coded)
    assert [model.outliers_[k].tolist() for k in (0, 5, 30)] == [[], [8], [3]]
    assert len(model.model_.targets) < 10
    assert error(model) < 2 * error(plain)


def test_a_spike_is_reported_and_does_not_spread_along_the_curve(plain):
    spiked = Y.copy()
    spiked[7, 12] = 30
    model = fitted(X, spiked)
    assert model.suspects_[12].tolist() == [7]
    assert error(model) < 2 * error(plain)


def test_weights_that_differ_along_the_curve_are_honoured_by_separate_fits():
    weights = np.random.default_rng(0).uniform(1, 2, (60, 16))
    assert len(fitted(X, Y[:, :16], sample_weight=weights).model_.targets) == 16


def test_gradients_of_a_curve_lower_its_error():
    slopes = np.stack([curves(14, step=h)[1] - curves(14, step=-h)[1] for h in 1e-6 * np.eye(3)], 2)
    model = fitted(*curves(14), gradients=slopes / 2e-6)
    assert len(model.model_.targets) < 10
    assert error(model) < error(fitted(*curves(14))) / 2


def test_categories_and_missing_inputs_work_as_elsewhere():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "kind": ["p", "q"] * 30})
    model = fitted(frame, Y + np.outer(frame.kind == "q", np.linspace(0, 1, 40)))
    new = frame[:2].assign(a=[0.5, np.nan])
    assert np.isnan(model.gradient(new)).all(axis=1).tolist() == [[0, 0, 0, 1], [1, 0, 0, 1]]
    known, unknown = model.predict(new, return_std=True)[1][:, 0]
    assert known < 0.03 < 0.2 < unknown


def with_a_highest_run(inputs, sizes):
    """A model of sums of three bumps, where one more run has these sizes; and its curve."""
    bumps = np.exp(-4 * (np.linspace(0, 2, 40) - np.arange(3)[:, None]) ** 2)
    values = np.random.default_rng(0).normal(np.r_[X, [sizes]] @ bumps - 5, 1e-4)
    return fitted(np.r_[X, [inputs]], values).model_, values[-1]


def test_the_highest_run_cannot_be_rebuilt_from_the_anchors():
    model, curve = with_a_highest_run([1.2, 1.5, 1.3], [1.2, 1.5, 1.3])
    by_limits = [target.limits.middle + target.limits.half / 5 for target in model.targets]
    by_noise = [target.noise.levels[-1] for target in model.targets]
    for greatest in by_limits, by_noise:
        assert np.abs(model.head.readout(np.array([greatest])) - curve).max() > 0.1


def test_a_lone_suspect_is_listed_but_its_distance_is_not_kept():
    model, _ = with_a_highest_run([0.5, 0.5, 0.5], [30, 40, 25])
    for target in model.targets:
        assert 60 in target.suspects
        assert target.tail is target.noise.rare is None


def test_curves_that_come_down_to_zero_are_not_predicted_below_it():
    model = fitted(X, Y.clip(0))
    assert len(model.model_.targets) < Y.shape[1]
    assert model.predict(NEW).min() == model.predict_interval(NEW)[0].min() == 0
    for table in Y, Y - Y.min():  # which pass zero, or touch it only once
        assert fitted(X, table).model_.head.readout.bounds[0] == -np.inf


def test_the_share_that_is_claimed_counts_what_the_anchors_leave_out():
    rng = np.random.default_rng(0)
    model, observed = fitted(X, rng.normal(Y, SPREAD / 3)), rng.normal(TRUTH, SPREAD / 3)
    found = 1 - np.mean((model.predict(NEW) - observed) ** 2) / observed.var(axis=0).mean()
    claimed = re.search(r"it explains ([\d.]+)%", model.summary())[1]
    assert float(claimed) / 100 == pytest.approx(found, abs=0.03)


def test_no_anchor_keeps_a_median_or_the_extremes_of_its_parents():
    model = fitted(X[:59], Y[:59]).model_
    values, extended = model._chain(X[:59], 1)
    last = model.targets[-1]
    assert last.basis.n_inputs > 3
    # The last feature is the squared distance beyond the ranges, so it shows where they end.
    beyond = extended.copy()
    beyond[:, 3:] += (
        0.01 * np.sign(beyond[:, 3:] - beyond[:, 3:].mean(axis=0)) * beyond[:, 3:].std(axis=0)
    )
    assert last.basis(beyond)[:, -1].max() < 1e-12
    for target, own in zip(model.targets, values, strict=True):
        assert abs(target.centre - np.median(own)) > 1e-3 * own.std()
