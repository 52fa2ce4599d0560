import numpy as np
import pandas as pd
import pytest
from reference import assert_close, estimators, messy, table, with_members

import ogive
from ogive._ensemble.candidates import RESPONSE_SURFACE, SOFTPLUS
from ogive._members.gaussian_process import GaussianProcess
from ogive._model import posterior
from ogive._model.noise import NORMAL_SCORES, Noise

X, y, X_test, _ = table()
X_test = X_test[:12]


@pytest.fixture(scope="module", params=["plain", "rare outcomes", "greedy", "Bauer-Kohler"])
def model(request):
    estimator = estimators()[{"greedy": 1, "Bauer-Kohler": 2}.get(request.param, 0)]
    rare = 30 * (np.arange(len(y)) % 14 == 0) * (request.param == "rare outcomes")
    return ogive.loads(ogive.dumps(estimator.fit(X, y + rare)))


def test_draws_covariances_and_standard_deviations_agree(model):
    mean, std = model.predict(X_test, return_std=True)
    same_mean, covariance = model.predict(X_test, return_cov=True)
    np.testing.assert_array_equal(same_mean, mean)
    np.testing.assert_allclose(np.diag(covariance), std**2)
    assert np.linalg.eigvalsh(covariance).min() > 0
    draws = model.sample_y(X_test, 40_000)
    assert_close((draws.mean(axis=1) - mean) / std, np.zeros(12), 0.03)
    assert_close(np.cov(draws) / np.outer(std, std), covariance / np.outer(std, std), 0.06)


@pytest.mark.parametrize("kind", ["observation", "mean"])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_share_of_the_draws(model, kind, level):
    low, high = model.predict_interval(X_test, level, kind)
    draws = model.sample_y(X_test, 20_000, kind=kind).T
    assert_close(np.mean((low < draws) & (draws < high), axis=0), np.full(12, level), 0.02)


def test_a_draw_of_the_mean_is_one_smooth_function_at_any_rows(model):
    whole = model.sample_y(np.r_[X_test, X_test + 1e-5], 5, 3, kind="mean")
    np.testing.assert_allclose(model.sample_y(X_test[4:7], 5, 3, kind="mean"), whole[4:7], 1e-9)
    assert np.abs(whole[:12] - whole[12:]).max() < 1e-3
    assert not np.allclose(model.sample_y(X_test, 5, 4, kind="mean"), whole[:12])


def test_several_targets_have_the_axes_of_scikit_learns_gaussian_process():
    columns, y = messy()
    frame = pd.DataFrame(columns).drop(columns="id")
    model = ogive.HierarchicalRegressor("fast").fit(frame, np.c_[y, -y])
    assert model.predict(frame[:7], return_cov=True)[1].shape == (7, 7, 2)
    assert model.sample_y(frame[:7], 3).shape == (7, 2, 3)
    with pytest.raises(ValueError, match="at most one"):
        model.predict(frame, return_std=True, return_cov=True)
    with pytest.raises(MemoryError, match="sample_y"):
        model.predict(np.zeros((40_000, 5)), return_cov=True)


@pytest.mark.parametrize("member", [GaussianProcess(), SOFTPLUS, RESPONSE_SURFACE], ids=type)
def test_far_from_the_data_the_variance_returns_to_at_least_the_targets_own(member):
    draws = with_members(member).fit(X, y).sample_y(np.r_[X_test, 30 + X_test], 2000, kind="mean")
    near, far = np.split(draws.std(axis=1), 2)
    assert near.max() < 0.4 * y.std()
    assert far.min() > 0.9 * y.std()


def test_one_pass_gives_the_changes_of_a_member_that_is_linear_in_its_weights():
    target = with_members(GaussianProcess()).fit(X, y).model_.targets[0]
    member = target.members[0]
    features = target.basis(X_test)[:, member.reads]
    output, *changes = posterior._widened(member)(features).T
    np.testing.assert_array_equal(output, member.graph(features)[:, 0])
    assert_close(np.array(changes), member.changes(features, 1), 1e-9)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 7.1)])
def test_the_mean_of_a_target_with_two_values_stays_between_them(low, high):
    model = ogive.HierarchicalRegressor("fast").fit(X, np.where(y > np.quantile(y, 0.7), high, low))
    rows = np.r_[X, 3 * X]
    lower, upper = model.predict_interval(rows, 0.99, "mean")
    mean, draws = model.predict(rows), model.sample_y(rows, 20, kind="mean")
    assert np.all((low <= lower) & (lower < mean) & (mean < upper) & (upper <= high))
    assert low <= draws.min() < draws.max() <= high


def test_the_errors_quantiles_are_interpolated_and_grow_in_proportion_beyond_their_table():
    quantiles = np.sinh(NORMAL_SCORES + 0.3)
    noise, scores = Noise(1.0, np.zeros(1), np.ones(1), quantiles), np.linspace(-4, 4, 129)
    assert_close(noise.errors(scores), np.interp(scores, NORMAL_SCORES, quantiles), 1e-12)
    assert_close(noise.errors(np.array([-8.0, 6.0])), quantiles[[0, -1]] * [2, 1.5], 1e-12)


@pytest.mark.parametrize("start", [3, 4])
def test_a_gaussian_process_is_unsure_in_a_hole_between_its_rows(start):
    x = np.r_[np.linspace(0, 1, 60), np.linspace(start, start + 1, 60)][:, None]
    y = np.sin(12 * x[:, 0])
    draws = with_members(GaussianProcess()).fit(x, y).sample_y([[0.5], [2]], 2000, kind="mean")
    assert draws[0].std() < 0.02
    assert draws[1].std() > 0.7 * y.std()
