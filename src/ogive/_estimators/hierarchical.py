"""The default estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._curves.anchor_effort import Slimming
from ogive._curves.anchor_selection import AnchorSelection
from ogive._data.rows import Rows
from ogive._ensemble.assembly import Outcome
from ogive._ensemble.efforts import Effort, effort_named
from ogive._ensemble.fit import EnsembleFit
from ogive._ensemble.interpolation import Interpolation
from ogive._ensemble.likelihood_choice import KINDS, Choice
from ogive._ensemble.link_scale import LinkedScale
from ogive._ensemble.warm_start import Warm
from ogive._likelihoods.base import Likelihood
from ogive._model.link import Link
from ogive._model.target import Target
from ogive._network.solvers import METHODS
from ogive._tables.columns import Column
from ogive._tables.missing_codes import USUAL_CODES
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState

from .base import Estimator
from .constraint_arguments import check_target, checked_bounds, checked_signs
from .fit_arguments import Training


class HierarchicalRegressor(Estimator):
    """An average of Bayesian models: hierarchical networks, Gaussian processes and polynomials.

    These members are weighed by their leave-one-out errors and their evidence, which is how
    probable the data are under each. On larger tables, deep networks and boosted trees join them
    with a share that held-out rows decide. It needs no tuning and no scaling. See docs/method.md.

    Parameters
    ----------
    effort : {"fast", "balanced", "best"}, default="balanced"
        How many members to try.
    outliers : {"keep", "drop"}, default="keep"
        What to do with rows that look like errors. If they are kept, they count in the mean and
        the intervals, but do not distort the shape that the other rows show.
    likelihood : {"auto", "gaussian", "binary", "count", "positive", "share"}, default="auto"
        What kind of target it is. "auto" takes a target with two values as a probability, and any
        other as Gaussian unless a link predicts it better. See docs/targets.md.
    target_bounds : (low, high), optional
        Bounds that no prediction, interval or draw passes. Either may be None.
    monotonic_cst : dict or array of shape (n_columns,), optional
        For a column, 1 if the prediction may only rise with it, -1 if it may only fall, and 0 if
        it is free. A dict gives columns by name.
    noise : float, optional
        The noise's standard deviation, if it is known. With 0, the model passes through its rows,
        of which there may be 4,000, and a saved model holds them.
    multi_output : {"auto", "separate"}, default="auto"
        With "auto", 16 or more related targets, such as the points of a curve, follow from a few
        of them that are fitted: see docs/curves.md. With "separate", each is fitted alone.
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

    _takes_gradients = True

    def __init__(
        self,
        effort: str | Effort = "balanced",
        *,
        outliers: str = "keep",
        likelihood: str | Likelihood = "auto",
        target_bounds: tuple[float | None, float | None] | None = None,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        noise: float | None = None,
        multi_output: str = "auto",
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
        self.likelihood = likelihood
        self.target_bounds = target_bounds
        self.monotonic_cst = monotonic_cst
        self.noise = noise
        self.multi_output = multi_output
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

    def _runner(self) -> Runner:
        effort_named(self.effort)
        checks.one_of(self.outliers, "outliers", ("keep", "drop"))
        checked_bounds(self.target_bounds)
        checks.one_of(self.multi_output, "multi_output", ("auto", "separate"))
        if not isinstance(self.likelihood, Likelihood):
            checks.one_of(self.likelihood, "likelihood", ("auto", *KINDS))
        if self.noise is not None:
            checks.positive(self.noise, "noise", allow_zero=True)
            if self.likelihood not in ("auto", "gaussian"):
                raise ValueError(
                    f"noise is that of a Gaussian, but likelihood is {self.likelihood!r}. "
                    "Leave one of them unset"
                )
        solver = checks.one_of(self.solver, "solver", ("auto", *METHODS))
        if self.max_time is not None:
            checks.positive(self.max_time, "max_time")
        threads = n_threads(self.n_jobs)
        return Runner(threads, "lm" if solver == "auto" else solver, self.max_time, self.verbose)

    def _check(self, table: Training) -> None:
        bounds = checked_bounds(self.target_bounds)
        for name, y, weight in zip(table.names, table.Y.T, table.weights.T, strict=True):
            check_target(name, y, weight > 0, self.likelihood, bounds)
        if table.gradients is not None and self.likelihood not in ("auto", "gaussian"):
            raise ValueError(f"gradients need a Gaussian likelihood, but it is {self.likelihood!r}")
        if checked_signs(self.monotonic_cst, table.columns) is not None and self.noise == 0:
            raise ValueError(
                "noise=0 and monotonic_cst cannot both be promised, since the curve through the "
                "rows need not be monotone between them. Give a small noise instead"
            )

    def _fit_target(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        warm = self._last_fit(name, columns) if self.warm_start else None
        bounds, keep = checked_bounds(self.target_bounds), self.outliers == "keep"
        # Any columns past the table's own hold random effects, and are free.
        stated = self.monotonic_cst
        n_own = None if stated is None or isinstance(stated, Mapping) else len(stated)
        signs = checked_signs(stated, columns[:n_own])
        effort, likelihood = effort_named(self.effort), self.likelihood
        fit = EnsembleFit(name, columns, effort, runner, rng, keep, noise=self.noise, signs=signs)
        if self.noise == 0:
            Interpolation().check(name, rows)
        if isinstance(likelihood, Likelihood):
            scale = None if likelihood.link == "identity" else LinkedScale(Link(likelihood.link))
            result = replace(fit, likelihood=likelihood, link_scale=scale)(rows, warm)
        else:
            kind = likelihood if self.noise is None and rows.gradients is None else "gaussian"
            result = Choice()(fit, rows, kind, bounds, warm)

        def finish(target: Target, rows: Rows, columns: Sequence[Column]) -> Target:
            exact = Interpolation()(target, rows, columns) if self.noise == 0 else target
            return replace(exact, bounds=bounds)

        return Outcome(result.target, {"_warm": result.warm}, result.suspects, keep, finish)

    def _anchor_selection(self) -> AnchorSelection | None:
        """A sum of anchors keeps to bounds, but to no other promise about a target."""
        promises = self.noise is not None or self.monotonic_cst is not None
        if (
            self.multi_output == "separate"
            or promises
            or self.likelihood not in ("auto", "gaussian")
        ):
            return None
        bounds = checked_bounds(self.target_bounds)
        return AnchorSelection(bounds=bounds, drops_suspects=self.outliers == "drop")

    def _fit_anchor(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        effort, keep = Slimming()(effort_named(self.effort)), self.outliers == "keep"
        result = EnsembleFit(name, columns, effort, runner, rng, keep)(rows, None)
        return Outcome(result.target, {"_warm": None}, result.suspects, keep)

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
