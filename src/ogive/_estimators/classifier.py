"""The default estimator for classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ogive._ensemble.class_logits import ClassFit
from ogive._ensemble.efforts import Effort, effort_named
from ogive._model.softmax_head import Softmax
from ogive._tables import frames
from ogive._tables.missing_codes import USUAL_CODES
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import n_threads, serial_blas
from ogive._util.typing import Array, RandomState

from .constraint_arguments import checked_signs
from .fit_arguments import Training
from .fitted_methods import Answering

MAX_CLASSES = 200


class HierarchicalClassifier(ClassifierMixin, Answering):
    """Calibrated probabilities of two or more classes, from the members of `HierarchicalRegressor`.

    It needs no tuning and no scaling. Intervals, draws, gradients and sensitivities are those of
    the probabilities. See docs/classes.md.

    Parameters
    ----------
    effort : {"fast", "balanced", "best"}, default="balanced"
        How many members to try.
    monotonic_cst : dict or array of shape (n_columns,), optional
        For two classes: 1 if the second one's probability may only rise with a column, -1 if it
        may only fall, and 0 if it is free. A dict gives columns by name.
    max_time : float, optional
        Seconds after which to return the best model so far. This gives up reproducibility.
    verbose : int, default=0
        If set, each member is reported on standard error as it finishes.
    missing_codes : sequence of float, default=(-999, -9999, -99999, -1e30, 1e30)
        Numbers that are read as missing, with a warning, if they lie far outside an input's other
        values.
    n_jobs : int, optional
        Threads to use. The default is every available core. It never changes the model.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. There may be up to 200.
    model_ : Model
        Its `predict` gives the probabilities.
    members_ : sequence of Member
        With more than two classes, a list with those of each class.
    category_effects_ : dict
        As in `HierarchicalRegressor`, and a list likewise.
    feature_importances_ : ndarray of shape (n_columns,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if X had names.
    """

    def __init__(
        self,
        effort: str | Effort = "balanced",
        *,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        max_time: float | None = None,
        verbose: int = 0,
        missing_codes: Sequence[float] = USUAL_CODES,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.effort = effort
        self.monotonic_cst = monotonic_cst
        self.max_time = max_time
        self.verbose = verbose
        self.missing_codes = missing_codes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None, groups: Any = None
    ) -> Self:
        """Fit to labels y, of any type. The other arguments are as in `HierarchicalRegressor`."""
        effort, rng = effort_named(self.effort), checks.generator(self.random_state)
        if self.max_time is not None:
            checks.positive(self.max_time, "max_time")
        runner = Runner(n_threads(self.n_jobs), "lm", self.max_time, self.verbose)
        labels, codes = _encoded_labels(y)
        frames.check_indexes(X, y=y)
        table = Training.of(
            X, codes, sample_weight, counts, groups, self.missing_codes, y_is_labels=True
        )
        present = np.unique(codes[table.weights[:, 0] > 0])
        classes, codes = labels[present], np.searchsorted(present, codes)
        if len(classes) < 2:
            raise ValueError(
                f"y has one class only, {classes.tolist()[0]!r}, but a classifier needs two or more"
            )
        signs = checked_signs(self.monotonic_cst, table.columns)
        if signs is not None and len(classes) > 2:
            raise ValueError(f"monotonic_cst needs two classes, but y has {len(classes)}")

        plain = [v if isinstance(v, str | int | float) else str(v) for v in classes.tolist()]
        table, rng = (
            replace(table, Y=codes[:, None] + 0.0),
            np.random.default_rng(rng.integers(2**63)),
        )
        with serial_blas():
            fit = ClassFit([*map(str, plain)], table.columns, effort, runner, rng, signs)
            outcomes = fit(table.rows(0, rng)[0])
        model = table.model([outcome.target for outcome in outcomes])
        self._publish(replace(model, head=Softmax(plain), flat=False, reached=()), outcomes)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, as rows by `classes_`."""
        return self._model.predict(X, n_jobs=self.n_jobs)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of those."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _encoded_labels(y: Any) -> tuple[Array, Array]:
    """The distinct labels in order, and each row's position among them."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    cells = column_or_1d(np.asarray(y), warn=True)
    if not len(cells):
        raise ValueError("y has no rows (0 samples), but at least one is needed")
    if cells.dtype.kind in "OfMm":
        texts = cells.astype(str)
        is_null = np.isin(texts, ["None", "nan", "NaT", "<NA>"])
        if nulls := [i for i in np.flatnonzero(is_null) if not isinstance(cells[i], str)]:
            raise ValueError(f"y has no label (NaN) at row {nulls[0]}, but each row needs one")
    if cells.dtype.kind == "f":
        checks.require_finite(cells, "y")
        check_classification_targets(cells)  # which refuses a continuous target
    try:
        labels, codes = np.unique(cells, return_inverse=True)
    except TypeError:
        kinds = sorted({type(cell).__name__ for cell in cells})
        raise ValueError(f"y mixes labels of the types {kinds}, but they must be alike") from None
    if len(labels) > MAX_CLASSES:
        raise ValueError(f"y has {len(labels):,} classes, and the limit is {MAX_CLASSES}")
    return labels, codes
