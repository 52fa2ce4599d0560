"""What the three scikit-learn estimators share: reading tables, and answering from a Model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from ogive._analysis.optimum import Optimum
from ogive._analysis.propagation import Propagation
from ogive._analysis.runs import plain_runs
from ogive._analysis.sensitivity import SobolIndices
from ogive._analysis.support import measure_support
from ogive._data.rows import Rows, distinct_rows
from ogive._data.standardisation import MAX_INPUTS
from ogive._ensemble.assembly import Outcome
from ogive._ensemble.random_effects import fit_with_effects
from ogive._model.model import Model
from ogive._model.target import Member
from ogive._tables import frames
from ogive._tables.columns import Column
from ogive._tables.missing_codes import checked_codes, codes_for, with_missing_codes, without_codes
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState

from .pickling import PortableEstimator

MAX_TARGET = 1e300  # which leaves room for the limits beyond it
MAX_COUNT = 1e12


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
        names, Y, flat = frames.targets(y)
        frames.check_indexes(X, y=y, sample_weight=sample_weight, counts=counts, groups=groups)
        weights, codes = _target_weights(sample_weight, Y), checked_codes(self.missing_codes)
        counts, groups = _checked_counts(counts, len(Y)), _group_labels(groups, len(Y))
        weights = weights if counts is None else weights * (counts > 0)[:, None]
        if not weights.any(axis=0).all():
            raise ValueError("no row has both a count and a sample_weight above zero")
        coded = _coded_targets(Y, weights, names, codes)
        weights = weights * ~coded
        used = np.asarray(weights.any(axis=1))
        columns, values = frames.describe(X, used)
        if len(columns) > MAX_INPUTS:
            raise ValueError(f"X has {len(columns):,} columns, and the limit is {MAX_INPUTS:,}")
        if max(Y.max(), -Y.min()) > MAX_TARGET:
            raise ValueError(f"y reaches {np.abs(Y).max():.3g}, and the limit is {MAX_TARGET}")
        columns, values = with_missing_codes(columns, values, used, codes)

        outcomes = []
        with serial_blas():
            for k, name in enumerate(names):
                rng = np.random.default_rng(seed)
                rows, position = distinct_rows(values, Y[:, k], weights[:, k], counts, groups, rng)
                with runner.within(1 / (len(names) - k)):
                    outcome = fit_with_effects(self._fit_target, name, rows, columns, runner, rng)
                outcomes.append(_with_positions(outcome, position, coded[:, k]))
                del rows  # a copy of the table

        columns = [c.measured(x[used]) for c, x in zip(columns, values.T, strict=True)]
        named = frames.names_of(frames.as_frame(X)) is not None
        targets = [outcome.target for outcome in outcomes]
        relevance = np.max([target.relevance for target in targets], axis=0)
        with serial_blas():
            support = measure_support(values, used, columns, relevance)
        known = (y[weight > 0] for y, weight in zip(Y.T, weights.T, strict=True))
        reached = [(float(y.min()), float(y.max())) for y in known]
        self._publish(Model(columns, targets, named, flat, (), support, reached), outcomes)
        for k, outcome in enumerate(outcomes):
            weights[outcome.attributes["outliers_"], k] = 0
        plain = counts is None and groups is None
        self._runs = plain_runs(values, Y, weights, columns) if plain else None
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


def _target_weights(sample_weight: Any, Y: Array) -> Array:
    """Checked sample weights, of shape (n_rows, n_targets)."""
    if sample_weight is None:
        return np.ones(Y.shape)
    weights = checks.numbers(sample_weight, "sample_weight")
    if weights.shape == Y.shape and Y.shape[1] > 1:
        return np.transpose([checks.row_weights(own, len(Y)) for own in weights.T])
    return np.broadcast_to(checks.row_weights(weights, len(Y))[:, None], Y.shape)


def _checked_counts(counts: Any, n_rows: int) -> Array | None:
    if counts is None:
        return None
    counts = checks.vector(counts, "counts", n_rows)
    if (bad := (counts < 0) | (counts != np.rint(counts)) | (counts > MAX_COUNT)).any():
        raise ValueError(
            f"counts is {counts[bad.argmax()]:g} at row {bad.argmax()}, but must be a whole number "
            f"from 0 to {MAX_COUNT:g}. Pass other weights as sample_weight"
        )
    return counts


def _group_labels(groups: Any, n_rows: int) -> Array | None:
    """A number for each row's group, which does not depend on the order of the rows."""
    if groups is None:
        return None
    cells = np.asarray(groups)
    if cells.shape != (n_rows,):
        raise ValueError(f"groups has shape {cells.shape}, but it must have shape ({n_rows},)")
    names, labels = np.unique(cells.astype(str), return_inverse=True)
    if (
        cells.dtype.kind != "U"
        and (missing := np.isin(names, ["None", "nan", "NaT", "<NA>"])[labels]).any()
    ):
        raise ValueError(f"groups has no label at row {missing.argmax()}, but each row needs one")
    return labels


def _coded_targets(Y: Array, weights: Array, names: list[str], codes: Array) -> Array:
    """Rows by targets: where the target is a code for a missing value."""
    if not np.isin(Y, codes).any():
        return np.zeros(Y.shape, bool)
    known = np.where(weights > 0, Y, np.nan)
    return np.isnan(without_codes(known, names, [codes_for(y, codes) for y in known.T])) & (
        weights > 0
    )


def _with_positions(outcome: Outcome, position: Array, coded: Array) -> Outcome:
    """The outcome with its suspects and left-out rows given as positions in the user's table."""
    suspects = np.zeros(len(position), bool)
    if outcome.suspects is not None:
        suspects = (position >= 0) & outcome.suspects[position]
    target = replace(outcome.target, suspects=np.flatnonzero(suspects).tolist())
    left_out = coded if outcome.keeps_suspects else coded | suspects
    return Outcome(target, outcome.attributes | {"outliers_": np.flatnonzero(left_out)})
