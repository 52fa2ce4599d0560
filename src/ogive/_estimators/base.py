"""What the three regressors share: fitting a table's targets, and predicting them."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from ogive._analysis.training_runs import plain_runs
from ogive._curves.anchor_selection import AnchorSelection
from ogive._data.rows import Rows
from ogive._ensemble.assembly import Outcome
from ogive._ensemble.random_effects import FitTarget, fit_with_effects
from ogive._model.model import Model
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import serial_blas
from ogive._util.typing import RandomState

from .curve_anchors import fit_anchors
from .fit_arguments import Training
from .fitted_methods import Answering


class Estimator(MultiOutputMixin, RegressorMixin, Answering):
    """A subclass checks its options in `_runner` and fits one target in `_fit_target`."""

    _takes_gradients: ClassVar[bool] = False
    missing_codes: Sequence[float]
    random_state: RandomState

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

    def _check(self, table: Training) -> None:
        """Refuse a table that does not suit the options, before any time is spent on it."""

    def _anchor_selection(self) -> AnchorSelection | None:
        """When many targets may follow from a few anchors. With None, each is fitted apart."""
        return None

    def _fit_anchor(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        """As `_fit_target`, but y may be a logarithm, and the last columns other anchors."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        counts: Any = None,
        groups: Any = None,
        gradients: Any = None,
    ) -> Self:
        """Fit each target in turn or, for a curve or a field, a few that the rest follow from.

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
        gradients : array, data frame or dict, optional
            The target's slope along each column at each row, in the data's units, with NaN where it
            is unknown. An array has the shape that `gradient` returns. A frame is matched by column
            name, and may omit columns. Several targets take a dict from their names to frames.
            Only `HierarchicalRegressor` uses them: see docs/gradients.md.
        """
        if gradients is not None and not self._takes_gradients:
            raise ValueError(
                f"{type(self).__name__} cannot use gradients. HierarchicalRegressor can"
            )
        runner, seed = self._runner(), checks.generator(self.random_state).integers(2**63)
        table = Training.of(X, y, sample_weight, counts, groups, self.missing_codes, gradients)
        self._check(table)

        def fit_one(method: FitTarget, table: Training, k: int, share: float) -> Outcome:
            rng = np.random.default_rng(seed)
            rows, position = table.rows(k, rng)
            with runner.within(share):
                outcome = fit_with_effects(method, table.names[k], rows, table.columns, runner, rng)
            return table.with_positions(outcome, k, position)

        def fit_anchor(own: Training, share: float) -> Outcome:
            return fit_one(self._fit_anchor, own, 0, share)

        def fit_apart() -> tuple[Model, list[Outcome]]:
            n = len(table.names)
            outcomes = [fit_one(self._fit_target, table, k, 1 / (n - k)) for k in range(n)]
            return table.model([outcome.target for outcome in outcomes]), outcomes

        selection = self._anchor_selection()
        with serial_blas():
            model, outcomes = (
                selection and fit_anchors(table, selection, fit_anchor)
            ) or fit_apart()
        self._publish(model, outcomes)
        # An anchor's outcome lacks the rows in which one of the outputs was coded as missing.
        left_out = table.coded.copy()
        for k, rows in enumerate([self.outliers_] if model.flat else self.outliers_):
            left_out[rows, k] = True
        self.outliers_: Any = self._per_output([np.flatnonzero(own) for own in left_out.T])
        weights = table.weights * ~left_out
        plain = counts is None and groups is None
        columns = self.model_.columns
        self._runs = plain_runs(table.values, table.Y, weights, columns) if plain else None
        return self

    @property
    def noise_std_(self) -> float:
        """The noise's standard deviation, in the target's units."""
        return self._per_output([output.noise_std for output in self._model.outputs])

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The conditional mean and, if asked, the spread of new observations, as in `Model`."""
        return self._model.predict(X, return_std, return_cov, n_jobs=self.n_jobs)
