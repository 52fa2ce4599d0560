import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from ogive import HierarchicalRegressor, Space

SQUARE = Space({"a": (0, 1), "b": (0, 1)})


def fitted(runs, noise=0.0):
    X = pd.DataFrame(runs)
    height = (
        -((X.a - 0.7) ** 2) - (X.b - 0.4) ** 2 + np.random.default_rng(0).normal(0, noise, len(X))
    )
    return HierarchicalRegressor("fast").fit(X, pd.DataFrame({"height": height, "mass": X.a + X.b}))


@pytest.fixture(scope="module", params=["estimator", "saved"])
def model(request):
    estimator = fitted(SQUARE.design(14), noise=0.003)
    return estimator if request.param == "estimator" else pickle.loads(pickle.dumps(estimator))


def test_a_batch_differs_from_itself_and_from_pending_runs(model):
    first = pd.DataFrame(model.suggest(2, space=SQUARE))
    assert first.iloc[0].tolist() == pytest.approx([0.7, 0.4], abs=0.05)
    assert pdist(np.vstack([first, pd.DataFrame(model.suggest(2, pending=first))])).min() > 0.005


def test_a_limit_on_another_target_is_kept(model):
    (run,) = model.suggest(limits="mass <= 0.7", space=SQUARE)
    assert run == pytest.approx({"a": 0.5, "b": 0.2}, abs=0.05)


def test_runs_that_hit_a_value_are_far_apart(model):
    runs = pd.DataFrame(model.suggest(3, 0.9, target="mass"))
    assert runs.sum(axis=1).tolist() == pytest.approx([0.9] * 3, abs=0.02)
    assert pdist(runs).min() > 0.2


def test_two_goals_get_runs_on_their_front(model):
    runs = pd.DataFrame(model.suggest(2, {"height": "max", "mass": "min"}, space=SQUARE))
    assert np.allclose(runs.b, (runs.a - 0.3).clip(0), atol=0.08)


def test_exploring_goes_where_there_are_no_runs():
    model = fitted(Space({"a": (0, 0.5), "b": (0, 1)}).design(20), noise=0.01).model_
    runs = pd.DataFrame(model.suggest(4, "explore", space=SQUARE))
    assert (runs.a > 0.5).all()
    assert pdist(runs).min() > 0.15


def test_a_loop_from_two_noisy_runs_finds_the_peak():
    runs = SQUARE.design(2)
    while len(runs) < 17:
        runs += fitted(runs, noise=0.01).suggest(3, space=SQUARE)
    assert cdist(pd.DataFrame(runs), [[0.7, 0.4]]).min() < 0.07
    assert pdist(pd.DataFrame(runs)).min() > 0


def test_new_categories_are_tried_and_runs_are_not_repeated():
    X = pd.DataFrame({"kind": list("ppqq"), "k": [0, 1, 0, 2]})
    model = HierarchicalRegressor("fast").fit(X, [1.0, 2.0, 1.5, 2.2])
    space = Space({"kind": list("rqp"), "k": range(3)})
    runs = pd.concat([X, pd.DataFrame(model.suggest(5, space=space))])
    assert not runs.duplicated().any()
    assert "r" in {run["kind"] for run in model.model_.suggest(7, space=space)}


def test_a_pickle_holds_none_of_the_runs():
    runs = SQUARE.design(14)
    data = pickle.dumps(fitted(runs))
    assert sum(np.float64(run["a"]).tobytes() in data for run in runs) <= 3  # the range and median


def test_wrong_arguments_are_named(model):
    with pytest.raises(ValueError, match="goal is 'best'"):
        model.suggest(1, "best")
    with pytest.raises(ValueError, match="run 0 of pending lacks the column 'b'"):
        model.suggest(pending=[{"a": 1}])


def test_a_space_that_holds_none_of_the_runs_is_still_optimised(model):
    (run,) = model.suggest(space={"a": (0, 1), "b": 0.123456})
    assert run == pytest.approx({"a": 0.7, "b": 0.123456}, abs=0.05)


def test_once_a_peak_is_found_most_runs_look_elsewhere():
    near = [{"a": 0.7 + step, "b": 0.4} for step in (-1e-3, 0, 1e-3)]
    X = pd.DataFrame(SQUARE.design(8) + near)
    model = HierarchicalRegressor("fast").fit(X, np.exp(-30 * cdist(X, [[0.7, 0.4]])[:, 0] ** 2))
    runs = pd.DataFrame(model.suggest(6, space=SQUARE))
    assert np.sum(cdist(runs, [[0.7, 0.4]]) > 0.1) >= 3
