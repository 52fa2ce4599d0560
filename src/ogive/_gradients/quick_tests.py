"""Quick comparisons of slopes with values, which propose factors to put the slopes right."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from ogive._data.slopes import SlopedSample
from ogive._util.typing import Array

N_RUNS = 400  # that they use
MOST_FACTOR = 1.5  # within which slopes are only a little off


def are_wrong(factors: Array) -> Array:
    """Whether slopes that need these factors contradict the values."""
    return (factors < 1 / MOST_FACTOR) | (factors > MOST_FACTOR)


def against_guesses(data: SlopedSample) -> tuple[Array, Array]:
    """Factors for the inputs whose slopes have the pattern of a fit to the values. And whether
    each has it so closely that a slight factor would show."""
    runs = _first_runs(data)
    known = data.known[runs]
    G, guesses = known * data.completed[runs], known * data.guesses[runs]
    factors, shares = _proportion(guesses, G)
    # A fit to the values knows an input's effect if that is some five standard errors.
    n, d = data.slopes.shape
    matters = (n - d) * np.mean(guesses**2, axis=0) > 25 * data.guess_error
    G, guesses = (known * (A - A.sum(axis=0) / known.sum(axis=0).clip(1)) for A in (G, guesses))
    slight, closeness = _proportion(guesses, G)
    is_close = (closeness > 0.9) & ((slight - 1) ** 2 > 1e-4 + 1 - closeness)
    is_close &= matters & ~are_wrong(slight)
    return np.where(matters & (shares > 0.5), factors, 1), is_close


def against_values(data: SlopedSample) -> Iterator[Array]:
    """By least squares on the trapezoid rule: one factor for all, and then a few apart."""
    _, parts, residuals = _trapezoids(data, _first_runs(data))
    (n, d), has_slopes = parts.shape, data.known.any(axis=0)

    def fitted(columns: Array) -> tuple[Array, float]:
        """Factors on some parts, and the nats that they gain."""
        changes = np.linalg.lstsq(columns, residuals)[0]
        left = np.sum((residuals - columns @ changes) ** 2)
        ratio = (residuals @ residuals + 1e-12) / (left + 1e-12)
        return 1 + changes, (n - 1 - len(changes)) / 2 * np.log(ratio)

    common, gain = fitted(parts[:, has_slopes].sum(axis=1, keepdims=True))
    if gain > 5 and common[0]:
        yield np.full(d, common[0])
    chosen, factors, best = list[int](), np.ones(d), 0.0
    sizes = np.linalg.norm(parts, axis=0) + 1e-300
    unexplained = has_slopes * parts / sizes
    for _ in range(min(n // 3, 12)):
        lengths = np.sum(unexplained**2, axis=0)
        if not (is_new := lengths > 1e-8).any():
            break
        chosen.append(
            j := int(np.argmax(is_new * (residuals @ unexplained) ** 2 / (lengths + 1e-8)))
        )
        unexplained -= np.outer(unexplained[:, j], unexplained[:, j] @ unexplained / lengths[j])
        scaled, gain = fitted(parts[:, chosen] / sizes[chosen])
        if (merit := gain - len(chosen) * (3 + np.log(d))) > best:
            factors[chosen], best = 1 + (scaled - 1) / sizes[chosen], merit
    yield np.where(factors == 0, 1, factors)


def false_zeros(data: SlopedSample) -> Array:
    """Whether an input's slopes are all zero, though the values clearly depend on it."""
    is_false = np.asarray(data.known.any(axis=0) & ~np.nan_to_num(data.slopes).any(axis=0))
    n, effects = len(data.slopes), np.mean(data.guesses**2, axis=0)
    shows_in_fit = (n >= 20) & (effects > 0.01) & (n * effects > 200 * data.guess_error)
    for j in np.flatnonzero(is_false & ~shows_in_fit):
        runs = np.flatnonzero(data.known[:, j])[:N_RUNS]
        x, _, residuals = _trapezoids(data, runs)
        trend = np.vander(x[:, j], 3)
        left = np.sum((residuals - trend @ np.linalg.lstsq(trend, residuals)[0]) ** 2)
        share = (left + 1e-6) / (residuals @ residuals + 1e-6)  # an F test of the trend
        is_false[j] = len(runs) > 3 and betainc((len(runs) - 3) / 2, 1, min(share, 1)) < 1e-5
    return is_false


def _trapezoids(data: SlopedSample, runs: Array) -> tuple[Array, Array, Array]:
    """The runs' centred inputs, each input's part in their values, and what those parts leave.

    By the trapezoid rule, which is exact for a quadratic, y - y' = (g + g') . (x - x') / 2. This is
    its mean over all other runs.
    """
    values, reads = data.values, data.values.unwarped()
    x = values.read(reads)[runs] / data.feature_slopes[0, reads]
    x, G = x - x.mean(axis=0), data.completed[runs]
    parts = (G + G.mean(axis=0)) / 2 * x
    parts -= parts.mean(axis=0)
    return x, parts, values.y[runs] - values.y[runs].mean() - parts.sum(axis=1)


def follow_a_line(data: SlopedSample) -> Array:
    """Whether a constant, or a line in its own input, gives over half of each input's slopes."""
    runs = _first_runs(data)
    known = data.known[runs]
    G, x = known * data.completed[runs], known * _trapezoids(data, runs)[0]
    x -= known * x.sum(axis=0) / known.sum(axis=0).clip(1)
    explained = _proportion(1.0 * known, G)[1] + _proportion(x, G)[1]
    return np.asarray(explained > 0.5 + 2 / known.sum(axis=0).clip(1))


def _proportion(A: Array, B: Array) -> tuple[Array, Array]:
    """For each column: A over B, by regressing B on A, and the share of B that this explains."""
    products, a, b = (np.sum(own, axis=0) for own in (A * B, A * A, B * B))
    is_related = products != 0
    products = np.where(is_related, products, 1)
    return np.where(is_related, a / products, 1), is_related * products**2 / (a * b + 1e-300)


def _first_runs(data: SlopedSample) -> Array:
    return np.flatnonzero(data.known.any(axis=1))[:N_RUNS]
