"""What the three scikit-learn estimators share: reading tables, and answering from a Model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from ogive._analysis.optimum import Optimum
from ogive._analysis.sensitivity import SobolIndices
from ogive._data.rows import Rows, distinct_rows
from ogive._data.units import MAX_INPUTS
from ogive._ensemble.assembly import Outcome
from ogive._model.model import Model
from ogive._model.target import Member
from ogive._tables import frames
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState

from .pickling import PortableEstimator

MAX_TARGET = 1e300  # which leaves room for the limits beyond it


class Estimator(MultiOutputMixin, RegressorMixin, PortableEstimator):
    """A subclass checks its options in `_runner` and fits one target in `_fit_target`."""

    n_jobs: int | None
    random_state: RandomState
    model_: Model

    def _runner(self) -> Runner:
        raise NotImplementedError

    def _fit_target(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each target in turn.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_columns)
            NaN is a missing value. A frame's text and categorical columns are categories.
        y : array, series or data frame of shape (n_rows,) or (n_rows, n_targets)
        sample_weight : array of shape (n_rows,) or (n_rows, n_targets), optional
            A row of weight zero is left out. Only ratios matter, unless inputs and target
            have so few values that rows repeat by chance. Then whole, unequal weights are counts.
        """
        runner, seed = self._runner(), checks.generator(self.random_state).integers(2**63)
        names, Y, flat = frames.targets(y)
        weights = _target_weights(sample_weight, Y)
        used = np.any([np.ones(len(Y), bool) if w is None else w > 0 for w in weights], axis=0)
        frames.check_indexes(X, y=y, sample_weight=sample_weight)
        columns, values = frames.describe(X, used)
        if len(columns) > MAX_INPUTS:
            raise ValueError(f"X has {len(columns):,} columns, and the limit is {MAX_INPUTS:,}")
        if max(Y.max(), -Y.min()) > MAX_TARGET:
            raise ValueError(f"y reaches {np.abs(Y).max():.3g}, and the limit is {MAX_TARGET}")

        outcomes = []
        with serial_blas():
            for k, (name, target, weight) in enumerate(zip(names, Y.T, weights, strict=True)):
                rng = np.random.default_rng(seed)
                rows = distinct_rows(values, target, weight, rng)
                with runner.within(1 / (len(names) - k)):
                    outcomes.append(self._fit_target(name, rows, columns, runner, rng))
                del rows  # a copy of the table

        for outcome in outcomes:
            used[outcome.attributes.get("outliers_", [])] = False
        columns = [c.measured(x[used]) for c, x in zip(columns, values.T, strict=True)]
        named = frames.names_of(frames.as_frame(X)) is not None
        targets = [outcome.target for outcome in outcomes]
        self._publish(Model(columns, targets, named, flat), outcomes)
        return self

    def _publish(self, model: Model, outcomes: Sequence[Outcome]) -> None:
        """Set the fitted attributes, only once nothing can fail."""
        self.model_, self.n_features_in_ = model, len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array([column.name for column in model.columns], object)
        self.feature_importances_ = np.mean([target.relevance for target in model.targets], axis=0)
        for name in outcomes[0].attributes:
            setattr(self, name, self._per_target([o.attributes[name] for o in outcomes]))

    def _per_target(self, values: list[Any]) -> Any:
        return values[0] if self.model_.flat else values

    def _for_each_target(self, attribute: str) -> list[Any]:
        value = getattr(self, attribute)
        return [value] if self.model_.flat else value

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first")
        return self.model_

    @property
    def members_(self) -> Sequence[Member]:
        """The networks that are averaged, the heaviest first."""
        return self._per_target([target.members for target in self._model.targets])

    @property
    def noise_std_(self) -> float:
        """The noise's standard deviation, in the target's units."""
        return self._per_target([target.noise.std for target in self._model.targets])

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The conditional mean and, if asked, the standard deviation of a new observation."""
        return self._model.predict(X, return_std, n_jobs=self.n_jobs)

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str = "observation"
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`."""
        return self._model.predict_interval(X, level, kind, n_jobs=self.n_jobs)

    def gradient(self, X: Any) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        return self._model.gradient(X, n_jobs=self.n_jobs)

    def sobol_indices(self, X: Any = None, **options: Any) -> SobolIndices:
        """See `Model.sobol_indices`."""
        return self._model.sobol_indices(X, **options)

    def optimum(self, goal: str = "max", **options: Any) -> Optimum:
        """See `Model.optimum`."""
        return self._model.optimum(goal, **options)

    def summary(self) -> str:
        """The members, noise and inputs' importance, as text."""
        return self._model.summary()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _target_weights(sample_weight: Any, Y: Array) -> list[Array | None]:
    """Each target's sample weights."""
    if sample_weight is None:
        return [None] * Y.shape[1]
    weights = checks.numbers(sample_weight, "sample_weight")
    if weights.shape == Y.shape and Y.shape[1] > 1:
        return [checks.row_weights(own, len(Y)) for own in weights.T]
    return [checks.row_weights(weights, len(Y))] * Y.shape[1]
