"""The pickles in saved/ were made by release 0.1.0."""

import copy
import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, estimators, table
from sklearn.base import clone

import ogive

DATA = Path(__file__).with_name("saved")
RECORDED = json.loads((DATA / "pickles-v1.json").read_text())
X, y, _, _ = table(30, 3)


def released(name):
    return pickle.loads((DATA / f"{name}-v1.pickle").read_bytes())


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_a_released_estimator_gives_its_answers_and_can_be_fitted_again(name):
    estimator, rows = released(name), pd.DataFrame(RECORDED["X"])
    actual = [*estimator.predict(rows, return_std=True), *estimator.predict_interval(rows)]
    assert_close(np.array(actual), np.array(RECORDED["answers"][name]), 1e-8)
    assert "colour" in estimator.summary()
    np.testing.assert_array_equal(
        clone(estimator).fit(X, y).predict(X), estimator.fit(X, y).predict(X)
    )


def test_a_released_network_and_results_load():
    network, result, optimum, indices = released("results")
    fresh = ogive.Network(2, n_units=1)
    assert network == fresh
    np.testing.assert_array_equal(network.initial_weights(0), fresh.initial_weights(0))
    assert isinstance(result, ogive.FitResult)
    assert (result.key, str(result.error)) == ("a", "bad")
    assert optimum.inputs["colour"] == "red"
    assert indices.names == ["a", "b", "colour"]


@pytest.mark.parametrize("estimator", estimators(), ids=repr)
def test_a_parameter_that_a_pickle_lacks_gets_its_default(estimator):
    state = estimator.__getstate__() | {"n_jobs": 7}
    del state["random_state"]
    loaded = object.__new__(type(estimator))
    loaded.__setstate__(state)
    assert loaded.get_params() == estimator.get_params() | {"n_jobs": 7, "random_state": 0}


@pytest.mark.parametrize("estimator", estimators(), ids=repr)
def test_an_estimator_has_source_and_can_be_copied(estimator):
    cls = type(estimator)
    assert inspect.getsource(cls).startswith(f"class {cls.__name__}(")
    for other in copy.copy(estimator), copy.deepcopy(estimator):
        assert (type(other), other.get_params()) == (cls, estimator.get_params())


def test_a_subclass_stays_itself():
    class Own(ogive.GreedyRegressor):
        def __init__(self, n_terms):
            super().__init__(n_terms=n_terms)

    other = copy.deepcopy(Own(3))
    assert (type(other), other.n_terms) == (Own, 3)


def test_a_networks_pickle_holds_only_its_parameters():
    used = ogive.Network(3)
    used.initial_weights(0)
    assert pickle.dumps(used) == pickle.dumps(ogive.Network(3))
    assert b"ogive._" not in pickle.dumps(used)


def test_a_result_of_fit_many_names_nothing_private():
    data = pickle.dumps(ogive.FitResult("a", ogive.GreedyRegressor(), None))
    assert b"ogive._" not in data
    assert isinstance(pickle.loads(data), ogive.FitResult)
