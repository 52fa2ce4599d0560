"""Which rows are held out, and when random folds would flatter a fit."""

import math
import shlex
from argparse import Namespace
from itertools import pairwise

import numpy as np
from scipy.stats import rankdata
from sklearn.model_selection import GroupKFold, KFold

from ogive._model.model import Model
from ogive._model.verdict import relevance_of
from ogive._util.typing import Array

from .numeric_rows import Data
from .output import abridged

Split = tuple[Array, Array]  # the rows to fit, and those to predict

LEAST_REPEATS = 0.05  # the share of the rows that must repeat a setting for it to be mentioned
LEAST_SWEEP = 3  # rows, on average, that differ in one input only
LEAST_CORRELATION = 0.3  # of neighbouring rows' errors
LEAST_RELEVANCE = 0.01
LEAST_ROWS = 20  # whose order can show anything
FORECAST, LATEST = "random folds flatter the fit as a forecast.", "to hold out the latest rows."


def splits(data: Data, folds: int, seed: int) -> list[Split]:
    if folds < 0 or folds == 1:
        raise ValueError(f"--folds is {folds}, but it must be at least 2, or 0 for none")
    n = len(data.lines) if data.together is None else len(set(data.together))
    if folds and n < 2 and data.together is not None and data.counts is None:
        flag = "--cv-settings" if data.groups is None else "--cv-group"
        raise ValueError(f"{flag} needs a column with at least two values")
    if not folds or n < 2:
        return []
    if data.times is not None:
        return _forward(data.times, folds)
    folds, seed = min(folds, n), seed % 2**32
    if data.classes and data.together is None:
        return _stratified(data.Y[:, 0], folds, seed)
    kind = KFold if data.together is None else GroupKFold
    return list(kind(folds, shuffle=True, random_state=seed).split(data.Y, groups=data.together))


def described(args: Namespace) -> str:
    """How the rows were held out, to follow "Cross-validated"."""
    if args.cv_latest is not None:
        order = f"by {args.cv_latest}" if args.cv_latest else "in the file"
        return f"on the later half of the rows {order}, each predicted from earlier rows only"
    if args.cv_group:
        return f"with each {args.cv_group} held out together"
    if args.cv_settings is not None or args.counts:
        shared = abridged(args.cv_settings or ["inputs"], 8)
        return f"with the rows that have the same {shared} held out together"
    return "with rows held out at random"


def _forward(times: Array, folds: int) -> list[Split]:
    """The later half in blocks, each predicted from all before it. Equal times stay together."""
    starts = np.quantile(times, 0.5 + 0.5 * np.arange(folds) / folds, method="higher")
    if not len(later := times[times > times.min()]):
        raise ValueError("--cv-latest needs a column with at least two values")
    return [
        (np.flatnonzero(times < start), np.flatnonzero((start <= times) & (times < end)))
        for start, end in pairwise([*np.unique(starts.clip(later.min())), np.inf])
    ]


def _stratified(codes: Array, folds: int, seed: int) -> list[Split]:
    """Each class is dealt out in turn. Unlike scikit-learn's, it takes classes of any size."""
    order = np.lexsort([np.random.default_rng(seed).random(len(codes)), codes])
    fold = np.argsort(order) % folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def flattery(model: Model, X: Array, y: Array, errors: Array) -> list[str]:
    """Cautions for random folds, from the rows in the file's order and their held-out errors."""
    causes = [cause for cause in (_repeats(model, X), _time(model, X)) if cause]
    return causes or _neighbours(y, errors)


def _repeats(model: Model, X: Array) -> str | None:
    n, flatter = len(X), "Random folds then flatter the fit"
    codes = np.array([np.unique(x, return_inverse=True)[1] for x in X.T])
    # A row's key is a sum of random numbers, one for each of its values.
    parts = np.take_along_axis(np.random.default_rng(0).integers(2**63, size=codes.shape), codes, 1)
    keys = parts.sum(axis=0)
    repeats, choices = n - len(np.unique(keys)), [column.choices for column in model.columns]
    if n - repeats >= math.prod(math.inf if own is None else float(len(own)) for own in choices):
        return None  # there are no new settings
    if repeats >= LEAST_REPEATS * n:
        return (
            f"{repeats:,} of the {n:,} rows repeat the inputs of another. {flatter} at new "
            "settings. Use --cv-settings to hold out whole settings."
        )
    levels = codes.max(axis=1) + 1.0
    for j in np.argsort(-levels, kind="stable").tolist():
        others = [k for k in np.flatnonzero(levels > 1).tolist() if k != j]
        count = len(np.unique(keys - parts[j]))
        # On a full grid, a row has neighbours along every input, and so would a new one.
        if LEAST_SWEEP * count <= n and np.log(2 * count) < np.log(levels[others]).sum():
            names = shlex.join(model.columns[k].name for k in others)
            return (
                f"The rows are {count:,} series, in each of which only {model.columns[j].name} "
                f"changes. {flatter} for a new series. Use --cv-settings {names} to hold out "
                "whole series."
            )
    return None


def _time(model: Model, X: Array) -> str | None:
    for column, x, share in zip(model.columns, X.T, relevance_of(model.outputs), strict=True):
        advice = f"{FORECAST} Use --cv-latest {shlex.quote(column.name)} {LATEST}"
        if column.dated and column.low < column.high:
            return f"The rows are dated by {column.name}, so {advice}"
        steps = np.diff(x)
        rises = column.categories is None and (steps >= 0).all() and np.mean(steps > 0) > 0.25
        if rises and len(x) >= LEAST_ROWS and X.shape[1] > 1 and share >= LEAST_RELEVANCE:
            return f"The rows are in the order of {column.name}. If that is time, {advice}"
    return None


def _neighbours(y: Array, errors: Array) -> list[str]:
    """Ranks keep a few large errors from deciding. A table sorted by its target shows nothing."""
    ranks, steps = rankdata(errors) - (len(errors) + 1) / 2, np.diff(y)
    if len(y) < LEAST_ROWS or (steps >= 0).all() or (steps <= 0).all() or not ranks.any():
        return []
    correlation = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
    caution = (
        f"Neighbouring rows have similar errors (correlation {correlation:.2f}). If they follow "
        f"time, {FORECAST} Use --cv-latest {LATEST} If they come in batches, use --cv-group."
    )
    return [caution] * bool(correlation > max(LEAST_CORRELATION, 3 / len(y) ** 0.5))
