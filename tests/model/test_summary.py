from dataclasses import replace

import numpy as np
import pytest

import ogive
from ogive._model.verdict import percent

X = np.random.default_rng(0).uniform(size=(200, 2))
NOISE = np.random.default_rng(1).normal(size=200)


@pytest.mark.parametrize(
    ("noise", "verdict"),
    [(0.01, "an excellent fit"), (0.1, "a good fit"), (0.25, "a fair fit"), (0.6, "a weak fit")],
)
def test_the_summary_opens_with_a_verdict(noise, verdict):
    model = ogive.HierarchicalRegressor("fast").fit(X, X[:, 0] + noise * NOISE).model_
    assert ogive.loads(ogive.dumps(model)).summary().startswith(f"Model of y: {verdict}. ")
    unknown = replace(model, targets=[replace(model.targets[0], explained=None)])
    assert unknown.summary().startswith("Model of y\n")


def test_a_model_of_noise_says_so_and_ranks_no_inputs():
    for estimator, y in (
        (ogive.HierarchicalRegressor, NOISE),
        (ogive.HierarchicalClassifier, NOISE > 0),
    ):
        text = estimator("fast").fit(X, y).summary()
        assert "no better than" in text.splitlines()[0]
        assert "relevance" not in text


def test_a_share_is_never_rounded_to_the_whole():
    shares = 0.5, 0.984, 0.996, 0.9996, 1.0
    assert [*map(percent, shares)] == ["50%", "98%", "99.6%", "99.96%", "over 99.99%"]
