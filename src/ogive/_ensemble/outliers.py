"""Finding rows that are gross errors, as opposed to real spikes or a skewed target.

An error stands apart: there is a gap between it and the rest that the rest's own tail cannot
explain. A long tail has no such gap, so it stays, and the fit remains the conditional mean.
A spike does stand apart, but some member can explain it at a modest cost in evidence.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ogive._data.rows import Rows
from ogive._data.scaling import centre_and_scale
from ogive._data.units import Units
from ogive._members.shallow_network import ShallowNetwork
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .candidates import LINE, LOG, PURSUIT, QUADRATIC, SQUARES, SUM_AND_PRODUCT, TWO_LAYERS
from .screening import Screening

ROBUST = ShallowNetwork(n_neurons=4, additive=QUADRATIC, variance=0.3, rounds=8, tails=3.0)
JUDGES = [PURSUIT, TWO_LAYERS, ShallowNetwork(additive=LOG), SUM_AND_PRODUCT]
LEAST_ROWS = 12
# At most this share of the rows, or MOST_ROWS if that is more, can be errors of any size.
MOST_SHARE, MOST_ROWS = 0.02, 3
CODE_SHARE = 0.1  # the same for cells that all hold one value, such as -9999
TAIL_ROWS = 15  # below a gap, that say how heavy the tail is
GAP_NATS = 5.0  # how unlikely the gap must be under that tail
LEAST_RATIO, CLEAR_RATIO = 2.0, 8.0  # across a gap: never enough below one, always above the other
MOST_GROUPS = 3
LEAST_ERROR = 0.25  # of the target's standard deviation
# A cell is wild this many ranges of the other cells away from them; a repeated code, sooner.
WILD_RANGES, CODE_RANGES = 20.0, 4.0
LEAST_LEVELS = 5  # in the other cells, without which their range means little
MOST_WILD_SHARE = 0.25
TAME_RANGES = 5.0  # of the bulk of the targets, beyond which the robust fit sees them cut off
# The price of calling a row an error. It is higher if the row is among SPIKE_SHARE with the most
# extreme fits, and overshoots by less than SPIKE_REACH times the fit's distance from the median.
ERROR_NATS, SPIKE_NATS = 15.0, 50.0
SPIKE_SHARE, SPIKE_REACH = 0.05, 8.0


def _most(n: int) -> int:
    return min(max(MOST_ROWS, int(MOST_SHARE * n)), n // 8)


def wild_cells(x: Array) -> Array:
    """Which cells of one column lie absurdly far from the others."""
    known = np.sort(x)[: len(x) - np.count_nonzero(np.isnan(x))]
    n = len(known)
    if n < LEAST_ROWS:
        return np.zeros(len(x), bool)
    most = max(_most(n), int(CODE_SHARE * n))
    if np.count_nonzero(np.diff(known[most : n - most])) < LEAST_LEVELS - 1:
        return np.zeros(len(x), bool)
    bounds = []
    for side in known, -known[::-1]:
        # Candidates for the last ordinary value, and the range up to each.
        last = np.arange(n - 1 - most, n - 1)
        gaps = (side[last + 1] - side[last]) / (side[last] - side[most])
        code = (side[last + 1] == side[-1]) & (last < n - 2)
        few = n - 1 - last <= _most(n)
        apart = np.where(code, gaps > CODE_RANGES, few & (gaps > WILD_RANGES))
        bounds.append(side[last[apart.argmax()]] if apart.any() else np.inf)
    return (x > bounds[0]) | (x < -bounds[1])


def wild_rows(X: Array) -> Array:
    """Rows with a wild cell, unless there are too many for them to be accidents."""
    wild = np.zeros(len(X), bool)
    for x in X.T:
        wild |= wild_cells(x)
    return wild & (wild.mean() <= MOST_WILD_SHARE)


def gross_errors(
    rows: Rows, units: Units, n_rows: int, runner: Runner, rng: np.random.Generator
) -> Array:
    """Which rows' targets are gross errors. The fits that decide use about `n_rows` rows."""
    errors, y = np.zeros(len(rows.y), bool), rows.y
    counts = np.unique(y, return_counts=True)[1]
    # Rare events among equal targets, as with claims or 0/1 labels, are the signal.
    rare_events = rows.counted or counts.max() >= len(y) / 2
    if rare_events or len(y) < LEAST_ROWS or not len(units.basis.kind):
        return errors
    runner = Runner(runner.threads)  # no deadline may let an error in

    # The robust fit starts from a target that is cut off, so that an error cannot set its scale.
    low, high = np.quantile(y, [CODE_SHARE, 1 - CODE_SHARE])
    tamed = y.clip(low - TAME_RANGES * (high - low), high + TAME_RANGES * (high - low))
    units = replace(units, scale=centre_and_scale(tamed)[1])
    sample = units.sample(replace(rows, y=tamed), n_rows)
    screening = Screening(screeners=(LINE, SQUARES), most_inputs=0)
    robust, *judges = screening([ROBUST, *JUDGES], sample, runner, rng)
    (fit,) = runner.map([partial(robust.fit, sample, rng)])
    if fit is None:
        return errors
    fitted = fit.fitted
    if len(y) > n_rows:
        fitted = units.predict(fit.reads, fit.graph, rows.X, runner.threads)
    residuals = y / units.scale - units.centre / units.scale - fitted
    groups = _apart(np.abs(residuals), y)
    if not groups:
        return errors

    def evidence(chosen: Array) -> float:
        """That of the best judge on these rows, for a target in the robust fit's units."""
        own = replace(units, scale=centre_and_scale(y[chosen])[1] or units.scale)
        sample = own.sample(Rows(rows.X[chosen], y[chosen], rows.weight[chosen], chosen))
        seeds = rng.spawn(len(judges))
        jobs = [partial(judge.fit, sample, seed) for judge, seed in zip(judges, seeds, strict=True)]
        best = max((fit.score for fit in runner.map(jobs) if fit), default=-np.inf)
        return best - sample.count * np.log(own.scale / units.scale)

    prices = np.log(np.abs(residuals) + 1e-300) + _error_prices(residuals, fitted)
    rest = np.setdiff1d(np.arange(min(len(y), n_rows)), np.concatenate(groups))
    without = evidence(rest)
    for group in reversed(groups):  # a smaller group that proves real helps to explain a larger
        tried = group[: _most(n_rows)]
        with_them = evidence(more := np.union1d(rest, tried))
        if with_them < without - prices[tried].sum():
            errors[group] = True
        else:
            rest, without = more, with_them
    return errors


def _error_prices(residuals: Array, fitted: Array) -> Array:
    """Nats for calling each row an error: more if it only carries on where the fit was heading."""
    low, middle, high = np.quantile(fitted, [SPIKE_SHARE, 0.5, 1 - SPIKE_SHARE])
    extreme = np.where(residuals > 0, fitted >= high, fitted <= low)
    spike = extreme & (np.abs(residuals) < SPIKE_REACH * np.abs(fitted - middle))
    return np.where(spike, SPIKE_NATS, ERROR_NATS)


def _apart(sizes: Array, y: Array) -> list[Array]:
    """Groups of rows that gaps in the residuals set apart from the rest, the largest first."""
    n, order = len(y), np.argsort(-sizes)
    repeats = int(np.argmin(y[order] == y[order[0]]))
    most, tail = max(_most(n), repeats * (repeats <= CODE_SHARE * n)), min(TAIL_ROWS, n // 3)
    logs = np.log(sizes[order[: most + tail + 1]] + 1e-300)
    k = np.arange(1, most + 1)
    gaps = logs[k - 1] - logs[k]
    heaviness = np.convolve(logs, np.ones(tail) / tail, "valid")[k] - logs[k + tail]  # Hill's
    needed = np.clip(GAP_NATS * heaviness / k, np.log(LEAST_RATIO), np.log(CLEAR_RATIO))
    ends = k[(gaps > needed) & (logs[k - 1] > np.log(LEAST_ERROR))]
    return np.split(order, ends[-MOST_GROUPS:])[:-1]
