"""The shares of the members that were fitted to slopes, and of the average that ignores them.

    shares = softmax(rule_inputs(contest) @ coefficients)

`python -m benchmarks.train_gradient_rule` fits the coefficients on generated problems.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import expit, softmax

from ogive._util.typing import Array

from .diagnostics import Contest, floored_log
from .joint_fit import Trait

WEIGHTS_FILE = "weights.json"
# The plain average, which ignores the slopes, may then claim a further share. With n runs, let e be
# the left-out errors under those shares, and p its own times 1 + OPTIMISM / n, as they run low. If
# s minimises |(1 - s) e + s p| between 0 and 1, and |p| < |e|, then it claims
#     max(s - CAUTION * standard error of s, 0) / (1 + (TRUSTED_RUNS / n)^4)
OPTIMISM, CAUTION, TRUSTED_RUNS = 10, 1.0, 50


@cache
def trained_coefficients() -> Array:
    return np.array(json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_text()))


def learned_shares(contest: Contest, coefficients: Array) -> Array:
    shares = softmax(rule_inputs(contest) @ coefficients)
    more = _clear_claim(shares @ contest.value_errors, contest.value_errors[0])
    return np.r_[more + (1 - more) * shares[0], (1 - more) * shares[1:]]


def rule_inputs(c: Contest) -> Array:
    """Contenders by inputs, each of about unit size."""
    squares, n = c.value_errors**2, c.value_errors.shape[1]
    values, slopes = floored_log(squares.mean(axis=1)), floored_log(c.slope_errors.mean(axis=1))
    least_slopes = slopes.min()
    # Slopes may be off, or miss a jump. So they count only for as long as the values agree.
    slopes = np.minimum(slopes - least_slopes, 2 + 40 / n + 2 * (values - values.min()))
    best = 1 + np.argmin((values + slopes)[1:])

    def against_best(errors: Array) -> Array:
        """A paired t statistic."""
        changes = errors - errors[best]
        return np.asarray(changes.sum(axis=1) / np.sqrt(np.sum(changes**2, axis=1) + 1e-100))

    near = np.exp(-(values + slopes - np.min(values + slopes)) / 2)
    distances = floored_log(np.mean((c.probes - near @ c.probes / near.sum()) ** 2, axis=1))
    typical = floored_log(np.abs(c.value_errors).mean(axis=1)) * 2
    average = near @ c.value_errors / near.sum()
    is_plain = np.arange(len(values)) == 0
    own = [
        values - values.min(),
        slopes - slopes.min(),
        typical - typical.min(),
        against_best(squares) / 2,
        against_best(np.sqrt(c.slope_errors)) / 2,
        distances - distances.min(),
        floored_log(c.noise) / 3 - values / 3,
        2 * c.share_determined,
        (c.value_errors @ average / (average @ average + 1e-100) - 1) * min(n, 200) ** 0.5 / 3,
    ]
    shared = [  # the offsets and divisors only bring each figure to about zero, give or take one
        np.log(n) - 3.7,
        np.log(c.n_slopes / n),
        np.log(c.n_inputs / n) + 2,
        values.min() / 3 + 1.5,
        (least_slopes - floored_log(np.array(c.slope_size))) / 3 + 1,
    ]
    traits = np.array([[trait in own for own in c.traits] for trait in Trait], float)
    figures, context = np.arcsinh(own).clip(-4, 4), np.arcsinh(shared).clip(-3, 3)
    # These are not bounded, so that a contender that is far behind gets nothing.
    behind = own[0] - 1 - 12 / n
    gaps = [np.logaddexp(0, 2 * behind) / 2, own[1] / 2, own[5] / 3]
    # The table's own figures say how much the two errors, and being the plain average, count.
    in_context = [figure * part for figure in context for part in (*figures[:2], is_plain)]
    return np.r_[gaps, figures, traits, [is_plain], np.array(in_context) / 2].T


def _clear_claim(errors: Array, plain: Array) -> float:
    """The further share that the plain average clearly earns on the values, given both errors."""
    n, plain = len(errors), plain * (1 + OPTIMISM / len(errors))
    changes = errors - plain
    size = changes @ changes + 1e-100
    share = float(np.clip(errors @ changes / size, 0, 1))
    doubt = CAUTION * np.linalg.norm(changes * (errors - share * changes)) / size
    is_better = plain @ plain < errors @ errors
    return float(is_better * max(share - doubt, 0.0) * expit(4 * np.log(n / TRUSTED_RUNS)))
