"""What the three scikit-learn estimators share: reading tables, and answering from a Model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from ogive._analysis.optimum import Optimum
from ogive._analysis.propagation import Propagation
from ogive._analysis.runs import plain_runs
from ogive._analysis.sensitivity import SobolIndices
from ogive._data.rows import Rows
from ogive._ensemble.assembly import Outcome
from ogive._ensemble.random_effects import fit_with_effects
from ogive._model.model import Model
from ogive._model.target import Member
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState

from .pickling import PortableEstimator
from .training import Training


class Estimator(MultiOutputMixin, RegressorMixin, PortableEstimator):
    """A subclass checks its options in `_runner` and fits one target in `_fit_target`."""

    missing_codes: Sequence[float]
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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None, groups: Any = None
    ) -> Self:
        """Fit each target in turn.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_columns)
            NaN is a missing value. A frame's text and categorical columns are categories.
        y : array, series or data frame of shape (n_rows,) or (n_rows, n_targets)
        sample_weight : array of shape (n_rows,) or (n_rows, n_targets), optional
            How much each row matters. Only the ratios count. A row of weight zero is left out.
        counts : array of shape (n_rows,), optional
            For an aggregated table: how many times each row was observed.
        groups : array of shape (n_rows,), optional
            Labels of any type. Rows with one label come from one subject or batch, and may share
            some of their noise. Predictions and intervals are for a new group.
        """
        runner, seed = self._runner(), checks.generator(self.random_state).integers(2**63)
        table = Training.of(X, y, sample_weight, counts, groups, self.missing_codes)
        outcomes = []
        with serial_blas():
            for k, name in enumerate(table.names):
                rng = np.random.default_rng(seed)
                rows, position = table.rows(k, rng)
                with runner.within(1 / (len(table.names) - k)):
                    outcome = fit_with_effects(
                        self._fit_target, name, rows, table.columns, runner, rng
                    )
                outcomes.append(table.with_positions(outcome, k, position))
                del rows  # a copy of the table
        self._publish(table.model([outcome.target for outcome in outcomes]), outcomes)
        weights = table.weights.copy()
        for k, outcome in enumerate(outcomes):
            weights[outcome.attributes["outliers_"], k] = 0
        plain = counts is None and groups is None
        columns = self.model_.columns
        self._runs = plain_runs(table.values, table.Y, weights, columns) if plain else None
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
        """The models that are averaged, the heaviest first."""
        return self._per_target([target.members for target in self._model.targets])

    @property
    def noise_std_(self) -> float:
        """The noise's standard deviation, in the target's units."""
        return self._per_target([target.noise.std for target in self._model.targets])

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The conditional mean and, if asked, the spread of new observations, as in `Model`."""
        return self._model.predict(X, return_std, return_cov, n_jobs=self.n_jobs)

    def sample_y(
        self,
        X: Any,
        n_samples: int = 1,
        random_state: RandomState = 0,
        *,
        kind: str = "observation",
    ) -> Array:
        """Joint posterior draws, along the last axis: see `Model.sample_y`."""
        return self._model.sample_y(X, n_samples, random_state, kind=kind, n_jobs=self.n_jobs)

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str = "observation"
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`."""
        return self._model.predict_interval(X, level, kind, n_jobs=self.n_jobs)

    def predict_quantiles(self, X: Any, quantiles: Any, kind: str = "observation") -> Array:
        """Quantiles of a new "observation", or of the conditional "mean", along the last axis."""
        return self._model.predict_quantiles(X, quantiles, kind, n_jobs=self.n_jobs)

    def gradient(self, X: Any) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        return self._model.gradient(X, n_jobs=self.n_jobs)

    def sobol_indices(self, X: Any = None, **options: Any) -> SobolIndices:
        """See `Model.sobol_indices`."""
        return self._model.sobol_indices(X, **options)

    def optimum(self, goal: str | float | None = None, **options: Any) -> Optimum:
        """See `Model.optimum`."""
        return self._model.optimum(goal, **options)

    def suggest(self, n: int = 1, goal: Any = "max", **options: Any) -> list[dict[str, Any]]:
        """See `Model.suggest`.

        After a fit to a few hundred runs or fewer, this also uses the runs themselves. It then
        repeats none, and finds an optimum sooner than a saved model does.
        """
        from ogive._analysis.suggest import suggest

        return suggest(self._model, vars(self).get("_runs"), n, goal, **options)

    def propagate(self, inputs: Any = None, **options: Any) -> Propagation:
        """See `Model.propagate`."""
        return self._model.propagate(inputs, **options)

    def summary(self) -> str:
        """The members, noise and inputs' importance, as text."""
        return self._model.summary()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle gives no rows away."""
        return {key: value for key, value in super().__getstate__().items() if key != "_runs"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
