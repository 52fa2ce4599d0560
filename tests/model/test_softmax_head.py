import pickle

import numpy as np
import pytest
from reference import as_classifier, assert_close
from scipy import special, stats

import ogive

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-1, 1, (80, 3)), rng.uniform(-1, 1, (20, 3))
Z = np.c_[3 * X[:, 0], 3 * X[:, 1] ** 2, -2 * X[:, 0]] + rng.normal(0, 0.5, (80, 3))


@pytest.fixture(scope="module")
def logits():
    return ogive.HierarchicalRegressor("fast").fit(X, Z).model_


@pytest.fixture(scope="module", params=[2, 3])
def model(request, logits):
    if request.param == 2:
        return as_classifier(logits.only(0), np.array([7, 0]))
    return as_classifier(logits, np.array([7, 0, 1]))


def test_probabilities_are_the_softmax_of_the_logits(logits):
    z = logits.predict(NEW)
    assert_close(as_classifier(logits, "abc").predict(NEW), special.softmax(z, axis=1), 1e-14)
    two = as_classifier(logits.only(0), "ab").predict(NEW)
    assert_close(two, special.expit(np.c_[-z[:, 0], z[:, 0]]), 1e-14)


def test_huge_logits_give_finite_answers():
    model = as_classifier(ogive.GreedyRegressor().fit(X, 1e12 * Z).model_, "abc")
    assert_close(model.predict(NEW).sum(axis=1), np.ones(20), 1e-14)
    for values in *model.predict_interval(NEW), *model.predict(NEW, True), model.sample_y(NEW):
        assert ((values >= 0) & (values <= 1)).all()
    assert np.isfinite(model.gradient(NEW)).all()


def test_intervals_spreads_and_draws_agree(model):
    draws, (mean, std) = model.sample_y(NEW, 4000), model.predict(NEW, return_std=True)
    assert_close(draws.sum(axis=1), np.ones((20, 4000)), 1e-14)
    np.testing.assert_allclose(std, draws.std(axis=2), 0.15)
    lower, upper = model.predict_interval(NEW, 0.8)
    held = (lower[..., None] < draws) & (draws < upper[..., None])
    np.testing.assert_allclose(held.mean(axis=2), 0.8, atol=0.04)
    assert_close(model.predict_quantiles(NEW, [0.1, 0.5]), np.stack([lower, mean], 2), 1e-12)
    assert_close(model.predict(NEW, return_cov=True)[1].diagonal().T, std**2, 1e-12)
    with pytest.raises(ValueError, match="observes a label"):
        model.sample_y(NEW, kind="observation")


def test_gradients_match_differences(model):
    changes = [model.predict(NEW + h) - model.predict(NEW - h) for h in 1e-5 * np.eye(3)]
    assert_close(model.gradient(NEW), np.stack(changes, 2) / 2e-5, 1e-6)


def test_a_class_is_picked_by_its_label_and_not_its_position(model):
    own = model.only(0)
    assert own.classes == (0,)
    np.testing.assert_array_equal(own.predict(NEW), model.predict(NEW)[:, 1])
    np.testing.assert_array_equal(own.sample_y(NEW, 3), model.sample_y(NEW, 3)[:, 1])
    assert_close(own.gradient(NEW), model.gradient(NEW)[:, 1], 1e-14)
    with pytest.raises(ValueError, match=r"the classes are \[7, 0"):
        model.only(2)


def test_analyses_are_of_the_probabilities(logits):
    model = as_classifier(logits.only(0), [1, 0])
    assert model.sobol_indices(level=0.9, n_samples=256).first_order[:, 0].min() > 0.9
    assert 0.9 < model.optimum().predictions["0"] < 1
    assert model.optimum(target=1).inputs["x0"] < -0.8
    assert model.optimum(target=1, limits={0: (0.5, None)}).prediction == pytest.approx(0.45, 0.1)
    assert model.suggest(1, {1: "max"})[0]["x0"] < -0.5
    found = model.propagate({"x0": stats.uniform(0, 1)}, n_samples=256).mean
    assert found.lower < special.expit(np.linspace(0, 3)).mean() < found.upper
    assert model.summary().startswith("Model of the probability of 1, 0")


@pytest.mark.parametrize("labels", [("no", "1"), (0, 1), (0.0, 1.5), (False, True)])
def test_labels_keep_their_type_when_saved(logits, labels):
    model = as_classifier(logits.only(0), np.array(labels))
    loaded = pickle.loads(pickle.dumps(model))
    assert [(type(label), label) for label in loaded.classes] == [(type(x), x) for x in labels]
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    assert ogive.loads(ogive.dumps(model.only(labels[0]))).classes == labels[:1]
