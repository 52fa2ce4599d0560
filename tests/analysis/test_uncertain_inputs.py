import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ogive import DataWarning, HierarchicalRegressor, Model

NORMAL = {"a": stats.norm(0, 0.5), "b": stats.Normal(mu=1, sigma=0.25), "kind": "p"}


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-4, 4, (120, 2)), columns=["a", "b"]).assign(kind=list("pq") * 60)
    y = 1.6 * X.a + 2.4 * X.b + 2 * (X.kind == "q") + rng.normal(0, 0.05, 120)
    return HierarchicalRegressor("fast").fit(X, y)


def holds(estimate, truth, width):
    return estimate.lower <= truth <= estimate.upper < estimate.lower + width


def test_the_outputs_distribution_is_that_of_a_sum_of_normals(model):
    output, truth = model.propagate(NORMAL, level=0.99), stats.norm(2.4, 1)
    assert holds(output.mean, 2.4, 0.1)
    assert holds(output.std, 1, 0.05)
    assert holds(output.quantile(0.95), truth.ppf(0.95), 0.2)
    assert holds(output.chance_below(2), truth.cdf(2), 0.05)
    assert holds(output.chance_above(7.4), truth.sf(7.4), truth.sf(7.4))
    assert output.chance_above(1e6).upper == 0
    assert "95% quantile" in repr(output)


def test_sobol_indices_follow_the_inputs_and_have_intervals(model):
    indices = model.sobol_indices(inputs=NORMAL | {"kind": {"p": 0.5, "q": 0.5}}, level=0.99)
    for lower, upper in indices.first_order_interval, indices.total_order_interval:
        assert ((lower < [0.32, 0.18, 0.5]) & (upper > [0.32, 0.18, 0.5])).all()
        assert (upper - lower < 0.1).all()
    assert model.sobol_indices().first_order_interval is None


def test_sobol_indices_of_many_columns_need_no_more_rows(monkeypatch):
    X = np.random.default_rng(0).random((200, 300))
    model = HierarchicalRegressor("fast").fit(X, 2 * X[:, 7] + X[:, 200]).model_
    counts, predict = [], Model.predict
    monkeypatch.setattr(Model, "predict", lambda m, X: counts.append(len(X)) or predict(m, X))
    total = model.sobol_indices(n_samples=256).total_order
    assert total[[7, 200]] == pytest.approx([0.8, 0.2], abs=0.03)
    assert sum(counts) <= 34 * 256


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"z": 1}, "inputs has 'z'"),
        ({"a": (0, 1)}, "the input 'a' is"),
        ({"a": stats.norm(0, -1)}, "'a' has no finite quantiles"),
        ({"kind": stats.norm()}, "the input 'kind' is"),
        ({"kind": "r"}, "'kind' has 'r'"),
        ({"kind": {"p": 0.2}}, "add up to one"),
    ],
)
def test_a_wrong_input_is_named(model, inputs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.propagate(inputs)


def test_an_input_far_from_the_data_brings_a_warning(model):
    with pytest.warns(DataWarning, match="'a' has its median at 300, but the model was fitted"):
        model.propagate({"a": stats.norm(300, 1)}, n_samples=64)


def test_a_result_can_be_pickled_unless_it_holds_the_values_of_a_table(model):
    output = model.propagate({"a": stats.norm(0, 0.5)}, n_samples=64)
    assert pickle.loads(pickle.dumps(output)).chance_above(12) == output.chance_above(12)
    X = pd.DataFrame({"a": [0, 1], "b": [1, 2], "kind": ["p", "q"]})
    with pytest.raises(TypeError, match="holds the values of X"):
        pickle.dumps(model.propagate(X=X, n_samples=64))
