"""The estimate of Bauer and Kohler (2019), as published."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from ogive._data.rows import Rows
from ogive._data.units import plain_units
from ogive._ensemble.assembly import Assembly, Outcome, constant_fit
from ogive._estimators.base import Estimator
from ogive._model.target import Limits
from ogive._network.network import ACTIVATIONS
from ogive._tables.columns import Column
from ogive._tables.missing_codes import USUAL_CODES
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import n_threads
from ogive._util.typing import RandomState

from . import grid
from .sample_split import Search, as_fit, fit_candidate

ALPHA_POWER, LEAST_ALPHA = 2, 1e3  # alpha is the rows to this power, and at least this
# Iterations of all candidates, past which starting worker processes pays.
PARALLEL_ITERATIONS = 10_000


class BauerKohlerRegressor(Estimator):
    """The truncated least-squares estimate over hierarchical networks, chosen on a split sample.

    Each architecture in a grid is fitted to four fifths of the rows by a quasi-Newton method.
    The one with the least error on the other fifth is the estimate; as in the paper, it is not
    refitted. Inputs and target are standardised first. For accuracy, prefer
    `HierarchicalRegressor`. See docs/bauer-kohler.md.

    Parameters
    ----------
    grid : {"default", "paper"} or dict, default="default"
        "default" has the values that the paper reports being chosen: levels 0 to 2, terms and
        orders 1 and 2, and 1 to 46 units. "paper" has all that it tried, and needs
        `max_weights`. A dict replaces the default's "level", "n_terms", "order" or "n_units".
    max_weights : int, "auto" or None, default="auto"
        Larger candidates are skipped. "auto" is ``200 * (inputs + 2)`` for the default grid,
        and no cap for any other.
    activation : {"logistic", "relu"}, default="logistic"
    alpha : float, optional
        The bound on every weight. The default is the number of rows squared, at least 1000.
    truncation : float, optional
        The bound on predictions, in standard deviations of the target from its mean. The
        default is log(rows), at least 2, times the largest such distance in the data.
    method : {"L-BFGS-B", "BFGS"}, default="L-BFGS-B"
        BFGS takes no bounds, so its weights are cut to `alpha` afterwards. Its cost is cubic
        in the weights, so give it a `max_weights` of a few hundred.
    max_iter : int, default=400
    n_starts : int, default=1
        Random starts for each candidate, of which the least training error is kept.
    missing_codes : sequence of float, default=(-999, -9999, -99999, -1e30, 1e30)
        Numbers that are read as missing, with a warning, if they lie far outside a column's other
        values. In the target, such a row is left out and listed in `outliers_`.
    n_jobs : int, optional
        Processes that fit candidates. The default is every available core.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    model_ : Model
    architecture_ : dict
        The chosen "level", "n_terms", "order" and "n_units".
    candidates_ : list of dict
        The same for every candidate, with "n_weights", and "train_error" and "test_error":
        mean squared errors in the target's units.
    coef_ : ndarray
        The chosen network's weights, for standardised data.
    alpha_, truncation_ : float
    n_iter_ : int
        The iterations that the chosen network took.
    members_ : sequence of Member
        The one fitted network.
    noise_std_ : float
    outliers_ : ndarray
        Positions of the rows that were left out, because their target is one of `missing_codes`.
    category_effects_ : dict
        For each column with many rare categories, the random effect of each category.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's relevance. They add up to one.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if X had names.

    Notes
    -----
    With several targets, each attribute from `architecture_` to `category_effects_` is a list with
    an entry for each.
    """

    def __init__(
        self,
        grid: grid.Grid = "default",
        *,
        max_weights: int | str | None = "auto",
        activation: str = "logistic",
        alpha: float | None = None,
        truncation: float | None = None,
        method: str = "L-BFGS-B",
        max_iter: int = 400,
        n_starts: int = 1,
        missing_codes: Sequence[float] = USUAL_CODES,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.grid = grid
        self.max_weights = max_weights
        self.activation = activation
        self.alpha = alpha
        self.truncation = truncation
        self.method = method
        self.max_iter = max_iter
        self.n_starts = n_starts
        self.missing_codes = missing_codes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks take any `alpha` for a penalty and set it to 0.01. As a bound on
        # the weights, that leaves the network all but constant.
        tags.regressor_tags.poor_score = isinstance(self.alpha, float) and self.alpha < 1
        return tags

    def _runner(self) -> Runner:
        checks.one_of(self.activation, "activation", ACTIVATIONS)
        checks.one_of(self.method, "method", ("L-BFGS-B", "BFGS"))
        checks.integer(self.max_iter, "max_iter", 1)
        checks.integer(self.n_starts, "n_starts", 1)
        for name in "alpha", "truncation":
            if getattr(self, name) is not None:
                checks.positive(getattr(self, name), name)
        return Runner(n_threads(self.n_jobs))

    def _fit_target(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        units, n = plain_units(rows, columns), len(rows.y)
        sample = units.sample(rows)
        shapes = grid.candidates(self.grid, max(sample.n_inputs, 1), self.max_weights)
        n_iterations = self.max_iter * self.n_starts
        grid.require_feasible(shapes, n, n_iterations, self.method)
        alpha = self.alpha or max(float(n) ** ALPHA_POWER, LEAST_ALPHA)
        truncation = self.truncation or max(math.log(n), 2) * float(np.abs(sample.y).max())
        search = Search(
            self.activation, self.method, self.max_iter, self.n_starts, alpha, truncation
        )

        chosen, weights, table, n_iter = {}, np.empty(0), [], 0
        if sample.n_inputs:
            # scipy's methods hold the GIL, so the candidates need processes. The largest go first.
            n_jobs = runner.threads if len(shapes) * n_iterations > PARALLEL_ITERATIONS else 1
            seed, job = int(rng.integers(2**63)), delayed(fit_candidate)
            results = Parallel(n_jobs)(job(shape, sample, search, seed) for shape in shapes[::-1])
            results.reverse()
            best = int(np.argmin(np.nan_to_num([test for *_, test in results], nan=np.inf)))
            chosen, (weights, n_iter, _, test_error) = shapes[best], results[best]
            fit = as_fit(chosen, weights, test_error, sample, search)
            variance = units.scale * units.scale
            table = [
                shape | {"train_error": train * variance, "test_error": test * variance}
                for shape, (*_, train, test) in zip(shapes, results, strict=True)
            ]
        else:
            fit = constant_fit(sample)

        reach = truncation * units.scale
        limits = Limits(units.centre - reach, units.centre + reach, margin=0.0)
        target = Assembly()(name, units, sample, [fit], np.ones(1), limits, rng, runner.threads)
        attributes = {
            "architecture_": {key: value for key, value in chosen.items() if key != "n_weights"},
            "candidates_": table,
            "coef_": weights,
            "alpha_": alpha,
            "truncation_": truncation,
            "n_iter_": n_iter,
        }
        return Outcome(target, attributes)
