"""The default estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._data.rows import Rows
from ogive._ensemble.assembly import Outcome
from ogive._ensemble.efforts import EFFORTS, Effort
from ogive._ensemble.fit import EnsembleFit, Warm
from ogive._network.solvers import METHODS
from ogive._tables.columns import Column
from ogive._tables.missing_codes import USUAL_CODES
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState

from .base import Estimator


class HierarchicalRegressor(Estimator):
    """An average of hierarchical networks, Gaussian processes and polynomials.

    They are weighed by their evidence and their leave-one-out errors. On larger tables, deep
    networks and boosted trees join them with a share that held-out rows decide. It needs no tuning
    and no scaling. See docs/method.md.

    Parameters
    ----------
    effort : {"fast", "balanced", "best"}, default="balanced"
        How many members to try.
    outliers : {"keep", "drop"}, default="keep"
        What to do with rows that look like errors. If they are kept, they count in the mean and
        the intervals, but do not distort the shape that the other rows show.
    solver : {"auto", "lm", "L-BFGS-B", "BFGS", "trust-krylov", "trf"}, default="auto"
        What fits the shallow networks' weights. "auto" is the native Levenberg-Marquardt, whose
        curvature comes from a subsample on large tables. The rest are scipy's, and far slower.
        Deep members are always fitted by minibatches, and rows in groups by the native solver.
    max_time : float, optional
        Seconds after which to return the best model so far. This gives up reproducibility.
    warm_start : bool, default=False
        Resume the last fit's members, which is quick after a few rows are added. It starts
        afresh if the columns or the effort differ, if the rows or the residuals have grown by
        half, if the last fit ran out of time, or if a column has many rare categories.
    verbose : int, default=0
        If set, each member is reported on standard error as it finishes.
    missing_codes : sequence of float, default=(-999, -9999, -99999, -1e30, 1e30)
        Numbers that are read as missing, with a warning, if they lie far outside a column's other
        values. In the target, such a row is left out and listed in `outliers_`.
    n_jobs : int, optional
        Threads to use. The default is every available core. It never changes the model.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    model_ : Model
    members_ : sequence of Member
        Each one's `name`, `weight` and `evidence`.
    noise_std_ : float
    suspects_ : ndarray
        Positions of the rows that look like errors.
    outliers_ : ndarray
        Positions of the rows that were left out: those whose target is one of `missing_codes`
        and, with ``outliers="drop"``, the suspects.
    category_effects_ : dict
        For each column with many rare categories, the random effect of each category.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's relevance. They add up to one.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if X had names.

    Notes
    -----
    With several targets, each attribute from `members_` to `category_effects_` is a list with
    an entry for each.
    """

    def __init__(
        self,
        effort: str | Effort = "balanced",
        *,
        outliers: str = "keep",
        solver: str = "auto",
        max_time: float | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        missing_codes: Sequence[float] = USUAL_CODES,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.effort = effort
        self.outliers = outliers
        self.solver = solver
        self.max_time = max_time
        self.warm_start = warm_start
        self.verbose = verbose
        self.missing_codes = missing_codes
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def suspects_(self) -> Array:
        """Positions of the training rows that look like errors."""
        return self._per_target([np.array(t.suspects, int) for t in self._model.targets])

    def _effort(self) -> Effort:
        """The settings. The benchmarks and tests pass their own in place of a name."""
        if isinstance(self.effort, Effort):
            return self.effort
        return EFFORTS[checks.one_of(self.effort, "effort", EFFORTS)]

    def _runner(self) -> Runner:
        self._effort()
        checks.one_of(self.outliers, "outliers", ("keep", "drop"))
        solver = checks.one_of(self.solver, "solver", ("auto", *METHODS))
        if self.max_time is not None:
            checks.positive(self.max_time, "max_time")
        threads = n_threads(self.n_jobs)
        return Runner(threads, "lm" if solver == "auto" else solver, self.max_time, self.verbose)

    def _fit_target(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        warm = self._last_fit(name, columns) if self.warm_start else None
        fit, keep = EnsembleFit(name, columns, self._effort(), runner, rng), self.outliers == "keep"
        target, suspects, warm = fit(rows, keep, warm)
        return Outcome(target, {"_warm": warm}, suspects, keep)

    def _last_fit(self, name: str, columns: Sequence[Column]) -> Warm | None:
        if "_warm" not in vars(self):
            return None
        model = self.model_
        before, now = ([(c.name, c.categories) for c in cs] for cs in (model.columns, columns))
        names = (target.name for target in model.targets)
        fits = dict(zip(names, self._for_each_target("_warm"), strict=True))
        return fits.get(name) if before == now else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model in its saved form, and nothing private that could go stale."""
        return {key: value for key, value in super().__getstate__().items() if key != "_warm"}
