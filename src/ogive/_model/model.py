"""The fitted model that every estimator produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from ogive._analysis.cost import Cost
from ogive._analysis.optimum import Optimum, optimum
from ogive._analysis.propagation import Propagation
from ogive._analysis.sensitivity import SobolIndices, checked_level, sobol_indices
from ogive._analysis.support import Support
from ogive._analysis.surrogate import Output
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

from .anchor_chain import Chain, inputs_of
from .curve_head import Anchored
from .head import Head, Joint, Separate, stacked
from .posterior import Posterior
from .softmax_head import Label, Softmax
from .summary import listed, summary
from .target import Target

Key = Label  # of an output: its position or name, or for a classifier its label

# How many values are tried in place of an unknown input: the usual number, and the most categories.
N_GUESSES, MOST_GUESSES = 12, 100
FEW_ROWS = 8  # up to this many run on one thread, which saves counting the available cores


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model: plain data that needs no scikit-learn.

    Its methods take a data frame, matched by column name if the model was fitted on names, or
    an array with the columns in order, NaN for a missing value and a code for each category.
    With several outputs, each result has an axis for them after that of the rows. A classifier's
    outputs are the probabilities of its `classes`.

    Attributes
    ----------
    columns : sequence of Column
    targets : sequence of Target
        What was fitted: the outputs themselves, a classifier's logits, or a curve's anchors.
    named : bool
        Whether the columns' names came from the data.
    flat : bool
        Whether y was one-dimensional.
    reading : tuple of str
        The flags with which `ogive fit` read its file, for `ogive predict`.
    support : Support
        Where the table had rows.
    reached : sequence of (float, float)
        Each output's least and greatest value in the table, if they are known.
    head : Head
        What takes the targets to the `outputs`.
    """

    columns: Sequence[Column]
    targets: Sequence[Target]
    named: bool
    flat: bool
    reading: tuple[str, ...] = ()
    support: Support = field(default_factory=Support.everywhere)
    reached: Sequence[tuple[float, float]] = ()
    head: Head = field(default_factory=Separate)

    @cached_property
    def outputs(self) -> Sequence[Output]:
        """What is predicted: each one's `name`, `noise_std` and the `relevance` of each column."""
        return self.head.outputs(self.targets)

    @property
    def classes(self) -> tuple[Label, ...] | None:
        """A classifier's label for each output, and otherwise None."""
        return self.head.classes if isinstance(self.head, Softmax) else None

    @cached_property
    def nearest_targets(self) -> Sequence[int]:
        """For a regression's outputs, the position of the target that says most about each."""
        if isinstance(self.head, Anchored):
            return self.head.nearest(self.targets).tolist()
        return range(len(self.targets))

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
        process, the covariance is rows by rows, with a last axis for several outputs. For a
        classifier, the spread is that of each probability.
        """
        if return_std and return_cov:
            raise ValueError("return_std and return_cov are both set, but at most one can be")
        X = self.encode(X)
        if not (return_std or return_cov):
            threads, readout = _threads(X, n_jobs), self.head.readout
            values = stacked(self._chain(X, threads)[0])
            return self._shaped(readout(values, threads) if readout else values)
        size = 8 * len(self.outputs) * len(X) ** 2 * return_cov
        checks.require_room(
            size, f"The covariance of {len(X):,} rows", "Use sample_y or return_std"
        )
        joint = self._joint(X, None, n_jobs)
        spread = joint.covariance() if return_cov else joint.std
        return self._shaped(joint.mean), spread[..., 0] if self.flat else spread

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str | None = None, *, n_jobs: int | None = None
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`.

        The default `kind` is "observation". A classifier has only "mean": its probabilities.
        """
        score = NormalDist().inv_cdf((1 - checked_level(level)) / 2)
        joint = self._joint(self.encode(X), kind, n_jobs)
        return self._shaped(joint.quantile(score)), self._shaped(joint.quantile(-score))

    def predict_quantiles(
        self, X: Any, quantiles: Any, kind: str | None = None, *, n_jobs: int | None = None
    ) -> Array:
        """Quantiles of a new "observation", or of the conditional "mean", along the last axis.

        Each of `quantiles` is a level between 0 and 1. They never cross. `kind` is as in
        `predict_interval`.
        """
        levels = np.atleast_1d(checks.numbers(quantiles, "quantiles"))
        if levels.ndim > 1 or not len(levels) or not np.all((levels > 0) & (levels < 1)):
            raise ValueError(f"quantiles is {quantiles!r}, but must list levels between 0 and 1")
        scores = list(map(NormalDist().inv_cdf, levels))
        joint = self._joint(self.encode(X), kind, n_jobs)
        return self._shaped(np.stack([joint.quantile(score) for score in scores], axis=2))

    def sample_y(
        self,
        X: Any,
        n_samples: int = 1,
        random_state: RandomState = 0,
        *,
        kind: str | None = None,
        n_jobs: int | None = None,
    ) -> Array:
        """Joint posterior draws of new "observation"s, or of the conditional "mean".

        The last axis is the draws. For a given `random_state`, a draw of the mean is the same
        function at whatever rows it is asked for. `kind` is as in `predict_interval`.
        """
        X, count = self.encode(X), checks.integer(n_samples, "n_samples", 1)
        size = 32 * max(len(self.targets), len(self.outputs)) * len(X) * count
        checks.require_room(size, f"{count:,} draws at {len(X):,} rows", "Ask for fewer at a time")
        rng = checks.generator(random_state)
        return self._shaped(self._joint(X, kind, n_jobs).draws(count, rng))

    def gradient(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        X, chain = self.encode(X), self._chain
        threads = _threads(X, n_jobs)
        if not (readout := self.head.readout):
            return self._shaped(stacked(chain.each("input_gradient", X, threads)))
        size = 8 * X.size * len(readout.weights)
        checks.require_room(size, f"The gradient at {len(X):,} rows", "Pass fewer at a time")
        values, X = chain(X, threads)
        return self._shaped(readout.gradient(stacked(values), chain.gradients(X, threads)))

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
        target: Key | None = None,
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
        target: Key | None = None,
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
        k, limits = self._position(target), self._by_name(limits)
        return optimum(self, goal, k, space, constraints, cost, limits, probability, random_state)

    def suggest(
        self,
        n: int = 1,
        goal: str | float | Mapping[int | str, str] = "max",
        *,
        target: Key | None = None,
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
            self._by_name(goal),
            target=self._position(target),
            space=space,
            constraints=constraints,
            limits=self._by_name(limits),
            pending=pending,
            random_state=random_state,
        )

    def only(self, target: Key | None) -> "Model":
        """The model of one output, given by position or name, or of one class, given by its label.

        Wherever a method takes a `target`, None is the first output, or the second of two classes.
        """
        return self.single(self._position(target))

    def single(self, k: int) -> "Model":
        """The model of the output at position k."""
        if self.flat:
            return self
        head, targets = self.head.single(k, self.targets)
        return replace(self, targets=targets, head=head, flat=True, reached=self.reached[k : k + 1])

    def summary(self) -> str:
        """A verdict by the fit's own estimate, the noise, the inputs' relevance and the members."""
        return summary(self.targets, self.head, self.columns)

    @cached_property
    def graphs(self) -> list[Graph]:
        """Each target's prediction as one graph of the numeric array, and then of any parents."""
        return [
            target.graph(inputs_of(k, self.targets, self.columns))
            for k, target in enumerate(self.targets)
        ]

    @cached_property
    def _least_code(self) -> float:
        """The smallest magnitude of any code for a missing value. Smaller data needs no search."""
        return min((abs(code) for c in self.columns for code in c.missing_codes), default=np.inf)

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.graphs, len(self.columns))

    def __repr__(self) -> str:
        names = listed([repr(output.name) for output in self.outputs])
        return f"<ogive.Model of [{names}] on {len(self.columns)} columns>"

    def _position(self, target: Key | None) -> int:
        names = [output.name for output in self.outputs]
        if not (classes := self.classes):
            return position(0 if target is None else target, names)
        if target is None:
            return int(len(classes) == 2)
        if target not in classes and target not in names:
            raise ValueError(f"target is {target!r}, but the classes are {list(classes)}")
        return classes.index(target) if target in classes else names.index(str(target))

    def _by_name(self, given: Any) -> Any:
        """Goals or limits with the names of classes, whose labels could pass for positions."""
        if not (self.classes and isinstance(given, Mapping)):
            return given
        return {self.outputs[self._position(key)].name: value for key, value in given.items()}

    def _joint(self, X: Array, kind: str | None, n_jobs: int | None) -> Joint:
        if kind is None:
            kind = "mean" if self.classes else "observation"
        noisy = checks.one_of(kind, "kind", ("observation", "mean")) == "observation"
        if noisy and self.classes:
            raise ValueError(
                'kind is "observation", but a classifier observes a label, which has no spread. '
                "Leave kind out to describe each class's probability"
            )
        threads, chain = _threads(X, n_jobs), self._chain
        means, X = chain(X, threads)
        parts = zip(
            self.targets, chain.widths, means, self._from_missing(X, means, threads), strict=True
        )
        posteriors = [
            Posterior(target, X[:, :width], mean, std, noisy, n_threads(n_jobs))
            for target, width, mean, std in parts
        ]
        return self.head.joint(posteriors, lambda: chain.responses(X, threads))

    def _from_missing(self, X: Array, means: list[Array], threads: int) -> Array:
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
                changes = np.subtract(
                    self._chain.each("predict", filled, threads), centres[:, rows]
                )
                stds[:, rows] = np.hypot(stds[:, rows], changes / count**0.5)
        for k, shifted in self._shifted:
            for own in shifted.each("predict", X, threads):
                stds[k] = np.hypot(stds[k], (own - means[k]) / 2**0.5)
        return stds

    @cached_property
    def _shifted(self) -> list[tuple[int, Chain]]:
        """For each target and column with random effects: its graphs with those up and down."""
        found = []
        for k, target in enumerate(self.targets):
            inputs = inputs_of(k, self.targets, self.columns)
            for shift in target.effect_shifts.values():
                graphs = [target.shifted(sign * shift).graph(inputs) for sign in (1, -1)]
                found.append((k, Chain(graphs, len(self.columns))))
        return found

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self.flat else values


def _threads(X: Array, n_jobs: int | None) -> int:
    return 1 if len(X) <= FEW_ROWS else n_threads(n_jobs)


def model_of(model: Any) -> Model:
    """A Model, or the one behind a fitted estimator."""
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise TypeError(f"expected an ogive.Model or a fitted ogive estimator, but got {model!r}")
    return found
