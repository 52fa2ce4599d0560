"""Finding the inputs whose slopes contradict the values, as with a wrong sign or unit.

Quick tests propose factors that would put the slopes right. The evidence of a Gaussian process
then decides, since on a few runs of a wavy function true slopes can look wrong to those tests.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import betainc

from ogive._data.features import Kind
from ogive._data.gradient_sample import Observations, SlopedSample
from ogive._util.runner import Control
from ogive._util.typing import Array

from .coordinates import View
from .kernel_search import KernelEvidence, KernelSearch

N_RUNS = 400  # that the quick tests use
MOST_FACTOR = 1.5  # within which slopes are only a little off


@dataclass(frozen=True, kw_only=True)
class ContradictionSearch:
    search: KernelSearch = field(default=KernelSearch(n_observations=220, least_inputs=64))
    least_runs: int = 6
    # Nats that the factors must gain in evidence: at all, and for each one.
    price: float = 7.0
    factor_price: float = 1.5
    # Nats that the righted slopes must tell of the other data. For a common factor that is not
    # gross they must also tell so many for each value, unless the values alone fit to this error.
    least_information: float = 5.0
    clear_information: float = 0.75
    clear_error: float = 0.02
    gross_factor: float = 4.0
    steepest: float = 50.0  # slope in standard units, or the number of runs if that is more
    n_refinements: int = 3  # further searches, for slight factors that are to be applied
    most_noise: float = 0.003  # a share of the slopes' mean square, past which none is rescaled

    def __call__(self, view: View, control: Control) -> Array:
        """For each input, the factor that makes its slopes agree with the values. It is one unless
        there is evidence for another, and infinite for zeros along an input that has an effect.
        It is zero for slopes that are too steep for any function that the runs could show."""
        data = view.data
        factors, best = np.ones(data.slopes.shape[1]), 0.0
        if data.known.any(axis=1).sum() < self.least_runs:
            return factors
        for proposal, is_free in self._proposals(data):
            gain, refined = self._judged(view, proposal, is_free, control)
            if gain > best:
                factors, best = refined, gain
        righted = data.times(factors)
        factors[righted.mean_squares > max(self.steepest, len(data.slopes)) ** 2] = 0
        return np.where(false_zeros(righted), np.inf, factors)

    def _proposals(self, data: SlopedSample) -> Iterator[tuple[Array, Array]]:
        """Factors, and which of them the judge may refine."""
        has_slopes, seen = data.known.any(axis=0), list[Array]()
        by_fit, is_close = against_guesses(data)
        for factors in (*against_values(data), by_fit):
            factors = np.where(are_wrong(factors) & has_slopes, factors, 1)
            is_new = all(are_wrong(factors / other).any() for other in seen)
            if is_new and (factors != 1).any():
                seen.append(factors)
                yield factors, factors != 1
        if is_close.any():
            yield (
                np.ones(len(is_close)),
                has_slopes & (data.variances > 1e-3 * data.variances.max()),
            )

    def _judged(
        self, view: View, proposal: Array, is_free: Array, control: Control
    ) -> tuple[float, Array]:
        """The gain in evidence after its price, and the factors as the evidence refines them."""
        given, righted = view.data, view.data.times(proposal)
        reads = given.values.up_to(Kind.WARPED, View(righted, view.most_inputs).inputs)
        inputs, proposed = given.values.column[reads], proposal[given.known.any(axis=0)]
        is_common = proposed[0] != 1 and not np.ptp(proposed)
        seen = self.search.observations(righted, inputs)
        if not is_common and len(doubted := inputs[proposal[inputs] != 1]):
            runs = np.flatnonzero(righted.trust == 1)[: self.search.n_values // len(doubted)]
            seen = seen.joined(righted.observations(0, runs, doubted))
        found, evidence = self.search(righted, seen, reads, control, is_free[inputs])
        factors = proposal.copy()
        factors[inputs] *= np.exp(found.log_gains)
        kernel = found._replace(log_gains=0 * found.log_gains)

        def cost(own: Observations, factors: Array) -> float:
            """Of some observations under that kernel, if the slopes as given had these factors."""
            gains = np.where(own.is_value, 1, (factors / proposal)[own.along])
            judge = KernelEvidence(righted, own._replace(y=own.y * gains), reads)
            return judge(kernel)[0] - float(np.log(np.abs(gains)).sum())

        if is_common:
            factors[is_free] = np.median(factors[inputs][is_free[inputs]])
        if (proposal != 1).any():
            factors = self._confirmed(factors, is_common, given, seen, cost)
        elif np.exp(kernel.slope_noise) > self.most_noise or are_wrong(factors).any():
            factors[:] = 1  # slight factors show, and matter, only in precise slopes
        if (factors == 1).all():
            return 0.0, factors
        # The evidence is a density, so it changes with the slopes' units.
        units = np.where(seen.is_value, 1, proposal[seen.along])
        price = self.price + self.factor_price * (1 if is_common else is_free.sum())
        price += 0 if is_common else np.log(len(inputs)) * np.sum(proposal != 1)  # for the choice
        gain = evidence + np.log(np.abs(units)).sum() - price
        rival = partial(self.search, given, seen._replace(y=seen.y / units), reads, control)
        as_given = rival(resumed=kernel)[1]
        gain -= max(as_given, rival()[1]) if gain > as_given else as_given
        for _ in range(self.n_refinements if gain > 0 and (proposal == 1).all() else 0):
            found = self.search(given, seen, reads, control, is_free[inputs], found)[0]
            factors[inputs] = np.exp(found.log_gains)
        return gain, factors

    def _confirmed(
        self,
        factors: Array,
        is_common: bool,
        given: SlopedSample,
        seen: Observations,
        cost: Callable[[Observations, Array], float],
    ) -> Array:
        """The factors that are each needed, if their slopes say enough to contradict anything."""
        least, confirmed = cost(seen, factors), np.where(are_wrong(factors), factors, 1)
        for j in () if is_common else np.flatnonzero(confirmed != 1):
            if cost(seen, np.where(np.arange(len(factors)) == j, 1, factors)) < least + self.price:
                confirmed[j] = 1
        is_own = ~seen.is_value & (confirmed != 1)[seen.along]
        if not is_own.any():
            return np.ones(len(factors))
        told = cost(seen.only(is_own), factors) + cost(seen.only(~is_own), factors) - least
        is_credible = (told > self.least_information) | follow_a_line(given)  # unlike a wave's
        # All of a high power's slopes are a few times steeper than its values suggest, and with few
        # runs some input's will seem to be. So those small factors need more support.
        is_gross = (confirmed < 1 / self.gross_factor) | (confirmed > self.gross_factor)
        is_clear = told > self.clear_information * np.sum(seen.is_value) + self.least_information
        is_clear |= given.guess_error < self.clear_error
        is_clear |= not is_common and len(given.slopes) > len(factors)
        return np.where(is_credible & (is_gross | is_clear), confirmed, 1)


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
