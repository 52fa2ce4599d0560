"""Sobol indices of a fitted model.

For independent rows a and b, let p be the change in the prediction at a when column j goes from
a's value to b's, and q the same change at b. Then E[p q] / 2 is the variance that the column
explains alone, and E[p^2 + q^2] / 4 is what it explains with its interactions. The error of each
is in proportion to the column's own effect, so a column that matters little needs few rows.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array, RandomState

from .input_distributions import quantile_functions, rows_at
from .surrogate import Surrogate

FULL_COLUMNS = 32  # this many get all of the rows. Any more share as many rows between them
N_DRAWS, N_BLOCKS = 100, 8  # of the posterior, and of the rows, for an interval
CHUNK_VALUES = 2**21  # rows times outputs times draws, that are in memory at a time
# Beyond this many outputs the draws get fewer rows. They share them with the prediction, so the
# differences from it are still known well.
FULL_OUTPUTS, LEAST_ROWS = 64, 32


@dataclass(frozen=True)
class SobolIndices:
    """Shares of the prediction's variance, of shape (n_columns,) or (n_outputs, n_columns).

    Attributes
    ----------
    names : list of str
    first_order : ndarray
        What each column explains alone.
    total_order : ndarray
        What it explains with all of its interactions.
    first_order_interval, total_order_interval : tuple of ndarray, or None
        Lower and upper bounds that allow for the model's own uncertainty, and for sampling.
    """

    names: list[str]
    first_order: Array
    total_order: Array
    first_order_interval: tuple[Array, Array] | None = None
    total_order_interval: tuple[Array, Array] | None = None


def sobol_indices(
    model: Surrogate,
    X: Any,
    inputs: Mapping[str, Any] | None,
    level: float | None,
    n_samples: int,
    random_state: RandomState,
) -> SobolIndices:
    from scipy import stats  # slow to import, and a Model may never need it

    n, d = power_of_two(n_samples), len(model.columns)
    checks.require_room(64 * n * d, "n_samples", "Use fewer")
    level = 0.9 if level is None and inputs is not None else level
    level = None if level is None else checked_level(level)
    rng, functions = checks.generator(random_state), quantile_functions(model, inputs, X)
    relevance = np.max([output.relevance for output in model.outputs], axis=0)
    # A Sobol sequence is most even in its first dimensions, so they go to what matters most.
    ranks = np.argsort(np.argsort(-relevance, kind="stable"))
    shares = stats.qmc.Sobol(2 * d, rng=rng).random(n)
    A, B = (rows_at(functions, shares[:, 2 * ranks + k]) for k in (0, 1))
    centres, scales = np.array([(o.centre, o.scale or 1.0) for o in model.outputs]).T

    def predict(rows: Array) -> Array:
        return (model.predict(rows).reshape(len(rows), -1) - centres) / scales

    def shaped(values: Array) -> Array:
        """From (..., columns, targets)."""
        return values[..., 0] if model.flat else values.swapaxes(-1, -2)

    counts, names = _rows_for_each(relevance, n // 2), [column.name for column in model.columns]
    indices, errors = _indices(predict, A, B, counts, len(centres), N_BLOCKS)
    if level is None:
        return SobolIndices(names, *shaped(indices))
    seed = int(rng.integers(2**63))

    def draw(rows: Array) -> Array:
        """The prediction and then each draw, all for each target."""
        draws = model.sample_y(rows, N_DRAWS, seed, kind="mean").reshape(len(rows), -1, N_DRAWS)
        draws = (draws.swapaxes(1, 2) - centres) / scales
        return np.hstack([predict(rows), draws.reshape(len(rows), -1)])

    width = (1 + N_DRAWS) * len(centres)
    checks.require_room(64 * d * width, "An interval for each index", "Use `only` for one output")
    step = 4 * 2 ** max(int(np.log2(len(centres) / FULL_OUTPUTS)), 0)
    step = min(step, max(n // LEAST_ROWS, 4))
    fewer = max(n // step, 1)
    drawn = _indices(draw, A[:fewer], B[:fewer], (counts // step).clip(1), width, 1)[0]
    drawn = drawn.reshape(2, d, 1 + N_DRAWS, -1)
    scores = stats.t.ppf((np.arange(N_DRAWS)[:, None] + 0.5) / N_DRAWS, N_BLOCKS - 1)
    misses = drawn[:, :, 1:] - drawn[:, :, :1] + errors[:, :, None] * scores
    reach = np.quantile(np.abs(misses), level, axis=2)
    lower, upper = shaped((indices - reach).clip(0, 1)), shaped((indices + reach).clip(0, 1))
    first, total = shaped(indices)
    return SobolIndices(names, first, total, (lower[0], upper[0]), (lower[1], upper[1]))


def power_of_two(n_samples: int) -> int:
    if (n := checks.integer(n_samples, "n_samples", 2)) & (n - 1):
        raise ValueError(f"n_samples is {n}, but it must be a power of two, such as 4096")
    return n


def checked_level(level: float) -> float:
    if not checks.positive(level, "level") < 1:
        raise ValueError(f"level is {level}, but it must be between 0 and 1, such as 0.9")
    return level


def _rows_for_each(relevance: Array, n: int) -> Array:
    """Powers of two up to n, which follow the root of each column's relevance."""
    weights = np.sqrt(relevance) + 0.1 * np.sqrt(relevance).mean() + 1e-12
    factors = 2.0 ** np.arange(0, 48, 0.5) / weights.max()
    options = 2 ** np.log2(np.outer(factors, weights).clip(1, n)).astype(int)
    return options[max(np.count_nonzero(options.sum(axis=1) <= FULL_COLUMNS * n) - 1, 0)]


def _indices(
    f: Callable[[Array], Array], A: Array, B: Array, counts: Array, width: int, n_blocks: int
) -> tuple[Array, Array]:
    """Both orders by columns by the `width` outputs of f, and their standard errors."""
    step = 2 ** max(int(np.log2(CHUNK_VALUES / width)), 1)
    sums = np.zeros((2, len(counts), n_blocks, width))
    origin, moments = f(A[:1]), np.zeros((2, n_blocks, width))
    for first in range(0, len(A), step):
        a, b = A[first : first + step], B[first : first + step]
        f_a, f_b = f(a), f(b)
        for values in f_a - origin, f_b - origin:
            _add(moments, np.array([values, values**2]) / 2, first, len(A))
        for j, terms in _terms(f, a, b, f_a, f_b, (counts - first).clip(0, step), min(step, 256)):
            _add(sums[:, j], terms, first, counts[j])
    means, squares = moments[:, : len(A)]
    variances = squares - 2 * means * means.mean(axis=0) + means.mean(axis=0) ** 2
    variance = variances.mean(axis=0).clip(0) + 1e-300
    indices, errors = np.zeros((2, 2, len(counts), width))
    for j, count in enumerate(counts):
        blocks = sums[:, j, :count] / variance
        indices[:, j], errors[:, j] = blocks.mean(axis=1), blocks.std(axis=1)
    errors = np.hypot(errors, indices * variances.std(axis=0) / variance)
    return indices.clip(0, 1), errors / max(n_blocks - 1, 1) ** 0.5


def _add(means: Array, terms: Array, first: int, n_rows: int) -> None:
    """Add some of `n_rows` rows to their blocks' means. Both are along the second axis."""
    block_rows = max(n_rows // means.shape[1], 1)
    size, block = min(block_rows, terms.shape[1]), first // block_rows
    own = terms.reshape(2, -1, size, terms.shape[2]).sum(axis=2) / block_rows
    means[:, block : block + own.shape[1]] += own


def _terms(
    f: Callable[[Array], Array], A: Array, B: Array, f_A: Array, f_B: Array, counts: Array, few: int
) -> Iterator[tuple[int, Array]]:
    """Each column that has rows, with its terms as both orders by rows by outputs."""
    (columns,) = np.nonzero(counts)
    # Columns with few rows are evaluated together.
    starts = 1 + np.flatnonzero(np.diff(np.cumsum(counts[columns]) // few))
    for group in np.split(columns, starts) if len(columns) else ():
        rows = np.concatenate([np.arange(count) for count in counts[group]])
        cells = np.arange(len(rows)), np.repeat(group, counts[group])
        a, b = A[rows], B[rows]
        a[cells], b[cells] = b[cells], a[cells]
        p, q = f(a) - f_A[rows], f_B[rows] - f(b)
        terms = np.array([p * q / 2, (p**2 + q**2) / 4])
        yield from zip(group, np.split(terms, np.cumsum(counts[group])[:-1], axis=1), strict=True)
