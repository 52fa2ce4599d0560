"""The fitted model that every estimator produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from ogive import _core
from ogive._analysis.cost import Cost
from ogive._analysis.optimum import Optimum, optimum
from ogive._analysis.propagation import Propagation
from ogive._analysis.sensitivity import SobolIndices, checked_level, sobol_indices
from ogive._analysis.support import Support
from ogive._network.graph import Graph
from ogive._search.constraints import Constraints
from ogive._search.goals import GivenLimits, position
from ogive._search.space import Space
from ogive._tables.columns import Column
from ogive._tables.frames import encode
from ogive._tables.missing_codes import without_codes
from ogive._util import checks
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState

from .posterior import Posterior
from .summary import summary
from .target import Target

# How many values are tried in place of an unknown input: the usual number, and the most categories.
N_GUESSES, MOST_GUESSES = 12, 100
FEW_ROWS = 8  # up to this many run on one thread, which saves counting the available cores


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model: plain data that needs no scikit-learn.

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
    support : Support
        Where the table had rows.
    reached : sequence of (float, float)
        Each target's least and greatest value in the table, if they are known.
    """

    columns: Sequence[Column]
    targets: Sequence[Target]
    named: bool
    flat: bool
    reading: tuple[str, ...] = ()
    support: Support = field(default_factory=Support.everywhere)
    reached: Sequence[tuple[float, float]] = ()

    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        n_jobs: int | None = None,
    ) -> Any:
        """The conditional mean and, if asked, the spread of new observations.

        That is their standard deviation, or their covariance. As in scikit-learn's Gaussian
        process, the covariance is rows by rows, with a last axis for several targets.
        """
        if return_std and return_cov:
            raise ValueError("return_std and return_cov are both set, but at most one can be")
        X = self.encode(X)
        if not (return_std or return_cov):
            return self._stacked(self._each("predict", X, n_jobs))
        size = 8 * len(self.targets) * len(X) ** 2 * return_cov
        checks.require_room(
            size, f"The covariance of {len(X):,} rows", "Use sample_y or return_std"
        )
        posteriors = self._posteriors(X, "observation", n_jobs)
        spreads = [own.covariance() if return_cov else own.std for own in posteriors]
        return self._stacked([own.mean for own in posteriors]), self._stacked(spreads, axis=-1)

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str = "observation", *, n_jobs: int | None = None
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`."""
        score = NormalDist().inv_cdf((1 - checked_level(level)) / 2)
        posteriors = self._posteriors(self.encode(X), kind, n_jobs)
        lower, upper = ([own.quantile(end) for own in posteriors] for end in (score, -score))
        return self._stacked(lower), self._stacked(upper)

    def predict_quantiles(
        self, X: Any, quantiles: Any, kind: str = "observation", *, n_jobs: int | None = None
    ) -> Array:
        """Quantiles of a new "observation", or of the conditional "mean", along the last axis.

        Each of `quantiles` is a level between 0 and 1. They never cross.
        """
        levels = np.atleast_1d(checks.numbers(quantiles, "quantiles"))
        if levels.ndim > 1 or not len(levels) or not np.all((levels > 0) & (levels < 1)):
            raise ValueError(f"quantiles is {quantiles!r}, but must list levels between 0 and 1")
        scores = list(map(NormalDist().inv_cdf, levels))
        posteriors = self._posteriors(self.encode(X), kind, n_jobs)
        return self._stacked([np.transpose([*map(own.quantile, scores)]) for own in posteriors])

    def sample_y(
        self,
        X: Any,
        n_samples: int = 1,
        random_state: RandomState = 0,
        *,
        kind: str = "observation",
        n_jobs: int | None = None,
    ) -> Array:
        """Joint posterior draws of new "observation"s, or of the conditional "mean".

        The last axis is the draws. For a given `random_state`, a draw of the mean is the same
        function at whatever rows it is asked for.
        """
        X, count = self.encode(X), checks.integer(n_samples, "n_samples", 1)
        size = 32 * len(self.targets) * len(X) * count
        checks.require_room(size, f"{count:,} draws at {len(X):,} rows", "Ask for fewer at a time")
        seeds = checks.generator(random_state).integers(2**63, size=len(self.targets))
        pairs = zip(self._posteriors(X, kind, n_jobs), seeds, strict=True)
        return self._stacked([own.draws(count, np.random.default_rng(seed)) for own, seed in pairs])

    def gradient(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        return self._stacked(self._each("input_gradient", self.encode(X), n_jobs))

    def encode(self, X: Any) -> Array:
        """X as the numeric array that the model and its exports read."""
        X = encode(X, self.columns, self.named)
        if np.abs(X).max(initial=0) < self._least_code:
            return X
        names, codes = zip(*((c.name, c.missing_codes) for c in self.columns), strict=True)
        return without_codes(X, names, codes)

    def sobol_indices(
        self,
        X: Any = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        level: float | None = None,
        n_samples: int = 4096,
        random_state: RandomState = 0,
    ) -> SobolIndices:
        """Each column's share of the prediction's variance, alone and with its interactions.

        The columns vary independently, as in `propagate`. Intervals are computed if there is a
        `level`, which with `inputs` is 0.9 by default. `n_samples` must be a power of two.
        """
        return sobol_indices(self, X, inputs, level, n_samples, random_state)

    def propagate(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        X: Any = None,
        target: int | str = 0,
        level: float = 0.9,
        n_samples: int = 8192,
        random_state: RandomState = 0,
    ) -> Propagation:
        """A target's mean, spread, quantiles and chance of passing a limit, for uncertain inputs.

        `inputs` maps a column's name to a distribution from scipy.stats, a dict of chances, or a
        fixed value. Any other column varies as it does in X or, without X, uniformly over its
        training range, categories or two values. The columns are independent. Each figure has an
        interval that holds the truth with chance `level`, given the model's own uncertainty.
        """
        return Propagation(self.only(target), inputs, X, level, n_samples, random_state)

    def optimum(
        self,
        goal: str | float | None = None,
        *,
        target: int | str = 0,
        space: Space | Mapping[str, Any] | None = None,
        constraints: Constraints = (),
        cost: Cost | None = None,
        limits: GivenLimits = None,
        probability: float = 0.9,
        random_state: RandomState = 0,
    ) -> Optimum:
        """The run with the best prediction, or the least cost, among those that meet the limits.

        Parameters
        ----------
        goal : "max", "min" or a value to hit
            By default the target's maximum, or the cost's minimum.
        space : Space or dict, optional
            What to search. Any column that it omits stays where the data support it: within its
            range, whole if it always was, and related to the others as it is in the rows.
        constraints : sequence of str or callable
            As in `Space`, but on any of the model's columns.
        cost : str, dict or callable, optional
            What to optimise in place of the target: a formula, a price for each column, or a
            function of a dict. It may read the inputs and the predicted targets.
        limits : dict, str or list of str, optional
            Such as ``{"strength": (50, None)}`` or ``"strength >= 50"``.
        probability : float, default=0.9
            With which a new run must meet each target's limits.

        Raises
        ------
        InfeasibleError
            If no run does. It says how near the best one comes.
        """
        return optimum(
            self, goal, target, space, constraints, cost, limits, probability, random_state
        )

    def suggest(
        self,
        n: int = 1,
        goal: str | float | Mapping[int | str, str] = "max",
        *,
        target: int | str = 0,
        space: Space | Mapping[str, Any] | None = None,
        constraints: Constraints = (),
        limits: GivenLimits = None,
        pending: Any = None,
        random_state: RandomState = 0,
    ) -> list[dict[str, Any]]:
        """`n` different runs that are worth making next, each as a dict, the best first.

        Parameters
        ----------
        goal : "max", "min", a value to hit, "explore" or dict
            "explore" improves the model where it is least sure. A dict gives each of several
            targets "max" or "min", and the runs then extend their Pareto front.
        space : Space or dict, optional
            Any column that it omits keeps its training range, and its linear relations.
        constraints : sequence of str or callable
            As in `Space`, but on any of the model's columns.
        limits : dict, str or list of str, optional
            On any targets, as in `optimum`. A run counts by its chance of meeting them.
        pending : list of dict, data frame or array, optional
            Runs that are under way.
        """
        from ogive._analysis.suggest import suggest  # which needs scipy, and that is slow to import

        return suggest(
            self,
            None,
            n,
            goal,
            target=target,
            space=space,
            constraints=constraints,
            limits=limits,
            pending=pending,
            random_state=random_state,
        )

    def only(self, target: int | str) -> "Model":
        """The model of one target, given by position or name."""
        k = position(target, [t.name for t in self.targets])
        if self.flat:
            return self
        return replace(self, targets=[self.targets[k]], flat=True, reached=self.reached[k : k + 1])

    def summary(self) -> str:
        """The members, noise and inputs' importance, as text."""
        return summary(self.targets, self.columns)

    @cached_property
    def graphs(self) -> list[Graph]:
        """Each target's prediction as one graph of the numeric array."""
        return [target.graph(self.columns) for target in self.targets]

    @cached_property
    def _least_code(self) -> float:
        """The smallest magnitude of any code for a missing value. Smaller data needs no search."""
        return min((abs(code) for c in self.columns for code in c.missing_codes), default=np.inf)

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

    def _posteriors(self, X: Array, kind: str, n_jobs: int | None) -> list[Posterior]:
        noisy = checks.one_of(kind, "kind", ("observation", "mean")) == "observation"
        means = self._each("predict", X, n_jobs)
        parts = zip(self.targets, means, self._from_missing(X, means, n_jobs), strict=True)
        return [Posterior(t, X, mean, std, noisy, n_threads(n_jobs)) for t, mean, std in parts]

    def _from_missing(self, X: Array, means: list[Array], n_jobs: int | None) -> Array:
        """Targets by rows: the spread that comes from what is not known of the inputs.

        A missing value in a column where the fit met none could be anywhere in its range, and an
        unseen category could act like any other. A rare category's effect is only roughly known.
        """
        centres, stds = np.array(means), np.zeros((len(means), len(X)))
        for j, column in enumerate(self.columns):
            rows, missing = column.unseen(X[:, j]), np.isnan(X[:, j])
            if missing.any() and not all(t.saw_missing(j) for t in self.targets):
                rows |= missing
            if column.categories == () or not rows.any():
                continue
            count = min(max(len(column.categories or ()), N_GUESSES), MOST_GUESSES)
            filled = X[rows]
            for guess in column.spread((np.arange(count) + 0.5) / count):
                filled[:, j] = guess
                changes = np.subtract(self._each("predict", filled, n_jobs), centres[:, rows])
                stds[:, rows] = np.hypot(stds[:, rows], changes / count**0.5)
        for k, shifted in self._shifted:
            for own in shifted._each("predict", X, n_jobs):
                stds[k] = np.hypot(stds[k], (own - means[k]) / 2**0.5)
        return stds

    @cached_property
    def _shifted(self) -> list[tuple[int, "Model"]]:
        """For each target and column with random effects: a model with those raised and lowered."""
        return [
            (k, replace(self, targets=[target.shifted(shift), target.shifted(-shift)]))
            for k, target in enumerate(self.targets)
            for shift in target.effect_shifts.values()
        ]

    def _stacked(self, results: list[Array], axis: int = 1) -> Array:
        return results[0] if self.flat else np.stack(results, axis)


def model_of(model: Any) -> Model:
    """A Model, or the one behind a fitted estimator."""
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise TypeError(f"expected an ogive.Model or a fitted ogive estimator, but got {model!r}")
    return found
