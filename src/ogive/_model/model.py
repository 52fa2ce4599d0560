"""The fitted model that every estimator produces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from ogive import _core
from ogive._analysis.optimum import Optimum, optimum
from ogive._analysis.sensitivity import SobolIndices, sobol_indices
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._tables.frames import encode
from ogive._util import checks
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState

from .summary import summary
from .target import Target

N_GUESSES = 12  # at a missing value
FEW_ROWS = 8  # one vector's worth, which is never worth asking how many threads there are


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model: plain data that needs no scikit-learn, and holds none of the training rows.

    Its methods take a data frame, matched by column name if the model was fitted on names, or
    an array with the columns in order, NaN for a missing value and a code for each category.
    With several targets, each result has an axis for them after that of the rows.

    Attributes
    ----------
    columns : sequence of Column
    targets : sequence of Target
    named : bool
        Whether the columns' names came from the data.
    flat : bool
        Whether y was one-dimensional.
    reading : tuple of str
        The flags with which `ogive fit` read its file, for `ogive predict`.
    """

    columns: Sequence[Column]
    targets: Sequence[Target]
    named: bool
    flat: bool
    reading: tuple[str, ...] = ()

    def predict(self, X: Any, return_std: bool = False, *, n_jobs: int | None = None) -> Any:
        """The conditional mean and, if asked, the standard deviation of a new observation."""
        X = self.encode(X)
        means = self._each("predict", X, n_jobs)
        if not return_std:
            return self._stacked(means)
        return self._stacked(means), self._stacked(self._stds(X, means, True, n_jobs))

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str = "observation", *, n_jobs: int | None = None
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`."""
        if not checks.positive(level, "level") < 1:
            raise ValueError(f"level is {level}, but it must be between 0 and 1, such as 0.9")
        noisy = checks.one_of(kind, "kind", ("observation", "mean")) == "observation"
        X = self.encode(X)
        means = self._each("predict", X, n_jobs)
        stds = self._stacked(self._stds(X, means, noisy, n_jobs))

        def bound(score: float) -> Array:
            scores = [t.noise.quantile(score) if noisy else score for t in self.targets]
            return self._stacked(means) + stds * scores

        score = NormalDist().inv_cdf((1 - level) / 2)
        return bound(score), bound(-score)

    def gradient(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        return self._stacked(self._each("input_gradient", self.encode(X), n_jobs))

    def encode(self, X: Any) -> Array:
        """X as the numeric array that the model and its exports read."""
        return encode(X, self.columns, self.named)

    def sobol_indices(
        self, X: Any = None, *, n_samples: int = 4096, random_state: RandomState = 0
    ) -> SobolIndices:
        """Each column's share of the prediction's variance, alone and with its interactions.

        The columns vary independently: uniformly over their training range, categories or two
        values or, if X is given, as they do in X. `n_samples` must be a power of two.
        """
        return sobol_indices(self, X, n_samples, random_state)

    def optimum(
        self, goal: str = "max", *, target: int | str = 0, random_state: RandomState = 0
    ) -> Optimum:
        """Where the prediction is at its "max" or "min", within each column's training range.

        A column that had just two values is held to those. The result may be a corner far from
        any row, so look at its standard deviation.
        """
        return optimum(self.only(target), goal, random_state)

    def only(self, target: int | str) -> "Model":
        """The model of one target, given by position or name."""
        options = {key: t for k, t in enumerate(self.targets) for key in (k, t.name)}
        chosen = options[checks.one_of(target, "target", options)]
        return self if self.flat else replace(self, targets=[chosen], flat=True)

    def summary(self) -> str:
        """The members, noise and inputs' importance, as text."""
        return summary(self.targets, self.columns)

    @cached_property
    def graphs(self) -> list[Graph]:
        """Each target's prediction as one graph of the numeric array."""
        return [target.graph(self.columns) for target in self.targets]

    @cached_property
    def _predictors(self) -> list[_core.Predictor]:
        return [_core.Predictor(graph.core, graph.weights) for graph in self.graphs]

    def __repr__(self) -> str:
        return f"<ogive.Model of {[t.name for t in self.targets]} on {len(self.columns)} columns>"

    def _each(self, method: str, X: Array, n_jobs: int | None) -> list[Array]:
        threads = 1 if len(X) <= FEW_ROWS else n_threads(n_jobs)
        results = []
        for predictor in self._predictors:
            result, finite = getattr(predictor, method)(X, threads)
            if not finite:
                checks.require_finite(X, "X", allow_nan=True)
            results.append(result)
        return results

    def _stds(self, X: Array, means: list[Array], noisy: bool, n_jobs: int | None) -> list[Array]:
        stds = [
            np.hypot(target.uncertainty(X, mean, n_threads(n_jobs)), noisy * target.noise.at(mean))
            for target, mean in zip(self.targets, means, strict=True)
        ]
        # If the fit never met a missing value, it could be anywhere in the column's range.
        missing, shares = np.isnan(X), (np.arange(N_GUESSES) + 0.5) / N_GUESSES
        for j in np.flatnonzero(missing.any(axis=0)).tolist():
            rows = missing[:, j]
            if self.columns[j].categories == () or all(t.saw_missing(j) for t in self.targets):
                continue
            filled = np.repeat(X[rows], N_GUESSES, axis=0)
            filled[:, j] = np.resize(self.columns[j].spread(shares), len(filled))
            guesses = self._each("predict", filled, n_jobs)
            for mean, std, own in zip(means, stds, guesses, strict=True):
                changes = own.reshape(-1, N_GUESSES) - mean[rows, None]
                std[rows] = np.hypot(std[rows], np.hypot.reduce(changes, axis=1) / N_GUESSES**0.5)
        return stds

    def _stacked(self, results: list[Array]) -> Array:
        return results[0] if self.flat else np.stack(results, axis=1)


def model_of(model: Any) -> Model:
    """A Model, or the one behind a fitted estimator."""
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise TypeError(f"expected an ogive.Model or a fitted ogive estimator, but got {model!r}")
    return found
