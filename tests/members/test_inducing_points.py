"""A saved model must not give its rows away."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from reference import survey, with_members

import ogive
from ogive import _core
from ogive._members.gaussian_process import GaussianProcess


def guessed_rows(model):
    """For each kernel in a model, the answers from 1 to 6 at which it is greatest."""
    (target,), guesses, d = model.targets, set(), len(model.columns)
    # From the middle, each question in turn takes each answer.
    rows = 3 + np.kron(np.eye(d), np.arange(-2, 4)[:, None])
    for member in (m for m in target.members if "Gaussian" in m.name):
        for layer, first, _ in member.graph.walk():
            if layer.activation in ("exp", "matern"):
                kernels = replace(member.graph, outputs=range(first, first + layer.width))
                values = kernels(target.basis(rows)[:, member.reads]).reshape(d, 6, -1)
                guesses |= set(map(tuple, 1 + values.argmax(axis=1).T))
    return guesses


def n_recovered(model, X):
    return len(guessed_rows(model) & set(map(tuple, X)))


def test_rows_can_be_recovered_from_a_file_of_version_1():
    model = ogive.load(Path(__file__).with_name("survey-v1.ogive"))
    assert n_recovered(model, survey(150, 0)[0]) > 100


@pytest.mark.parametrize("n_replicates", [1, 4])
@pytest.mark.parametrize(
    "estimator",
    [ogive.HierarchicalRegressor(), with_members(GaussianProcess())],
    ids=["default", "one process"],
)
def test_they_cannot_be_recovered_now(estimator, n_replicates):
    X, y = survey(150, 0)
    X, y = np.tile(X, (n_replicates, 1)), np.tile(y, n_replicates)
    saved = ogive.dumps(estimator.fit(X, y + np.random.default_rng(0).normal(0, 0.05, len(y))))
    assert n_recovered(ogive.loads(saved), X) <= 2
    assert estimator.effort == "balanced" or len(guessed_rows(ogive.loads(saved))) > 100


def test_no_value_of_a_row_is_in_the_saved_bytes():
    X = np.random.default_rng(0).random((100, 3))
    saved = ogive.dumps(ogive.HierarchicalRegressor().fit(X, np.sin(5 * X).prod(axis=1)))
    assert not any(value.tobytes() in saved for value in X.ravel())


def test_points_do_not_lie_in_the_span_of_the_rows():
    rng = np.random.default_rng(0)
    points, _ = _core.inducing_points("exp", rng.normal(size=(25, 60)), 100, 0, 1e-3)
    assert np.linalg.matrix_rank(points, 0.1) == 60
