"""Finding the rows whose outcome is of another kind than the rest: errors, or rare events.

The noise is taken to be a mixture. Most rows have normal noise. A rare row's distance from the fit
may be of any size, with a density that falls as one over that size. The suspects are the set of
rare rows that gives the greatest evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ogive._data.features import Kind
from ogive._data.input_scaling import centre_and_scale
from ogive._data.rows import Rows
from ogive._data.units import Units
from ogive._likelihoods.student import Student
from ogive._members.protocol import Candidate, Fit
from ogive._members.shallow_network import ShallowNetwork
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .candidates import JUDGES, LINE, SQUARES
from .input_screening import Screening


@dataclass(frozen=True, kw_only=True)
class SuspectSearch:
    # The pilot proposes sets. It has Student's noise, so that rare rows cannot lead it astray.
    pilot: Candidate = field(
        default=ShallowNetwork(n_neurons=4, additive=Kind.QUADRATIC, variance=0.3, rounds=8)
    )
    judges: Sequence[Candidate] = JUDGES  # whose evidence decides between the sets
    screening: Screening = field(default=Screening(screeners=(LINE, SQUARES), most_inputs=0))
    least_rows: int = 12
    most_share: float = 0.12  # of the rows that can be rare
    price: float = 12.0  # nats for each rare row
    misfit: float = 0.05  # of the target's spread: an error that any fit may make
    n_proposals: int = 2
    lone_leverage: float = 0.95

    def __call__(
        self, rows: Rows, units: Units, n_rows: int, runner: Runner, rng: np.random.Generator
    ) -> Array:
        """Which rows are suspects. The fits that decide use about `n_rows` of the rows."""
        suspects, y = np.zeros(len(rows.y), bool), rows.y
        shares = self.most_share, 0.25, 0.5, 0.75, 1 - self.most_share
        low, *quartiles, high = np.quantile(
            y, shares, weights=rows.observations, method="inverted_cdf"
        )
        # Where many targets are equal, as with claims or 0/1 labels, the rest are the signal.
        if len(y) < self.least_rows or not len(units.basis.kind) or len(set(quartiles)) < 3:
            return suspects
        runner = Runner(runner.threads)  # the answer must not depend on a deadline
        # The pilot's target is cut off, so that one huge value cannot set its scale.
        bounded = y.clip(low - 5 * (high - low), high + 5 * (high - low))
        units = replace(units, centre=float(quartiles[1]), scale=centre_and_scale(bounded)[1])
        sample = replace(units.sample(rows.with_target(bounded), n_rows), groups=None)
        pilot, *judges = self.screening([self.pilot, *self.judges], sample, runner, rng)
        (fit,) = runner.map([partial(pilot.fit, replace(sample, likelihood=Student()), rng)])
        if fit is None:
            return suspects
        fitted = (
            units.predict(fit.reads, fit.graph, rows.X, runner.threads)
            if len(y) > n_rows
            else fit.fitted
        )
        residuals = (y / units.scale - units.centre / units.scale - fitted).clip(-1e100, 1e100)
        # A fit errs in proportion to its distance from the middle, as at the tip of a spike.
        misfit = self.misfit * np.hypot((high - low) / 2 / units.scale, 4 * fitted)
        proposals = [
            own
            for own in self._proposals(residuals, misfit, rows)
            if not _are_neighbours(own, residuals, rows, units)
        ]

        def evidence(rare: Array) -> float:
            # A large table is judged on its first rows, and on up to 100 of those proposed.
            tried = np.union1d(
                np.arange(min(len(y), n_rows)), proposals[-1][:: len(proposals[-1]) // 100 + 1]
            )
            kept, rare = np.setdiff1d(tried, rare), np.intersect1d(tried, rare)
            usual, doubted = rows[kept], np.isin(kept, proposals[-1])
            own = replace(units, scale=centre_and_scale(usual.y)[1] or units.scale)
            sample = replace(own.sample(usual), groups=None)
            pairs = zip(judges, rng.spawn(len(judges)), strict=True)
            fits = runner.map([partial(judge.fit, sample, seed) for judge, seed in pairs])
            best = max((self._merit(f, doubted) for f in fits if f), default=-np.inf)
            # Chance seldom strikes just where the fit was already heading for an extreme.
            heading = (fitted[rare] * np.sign(residuals[rare])).clip(0) * units.scale / (high - low)
            costs = self.price * (1 + np.log1p(heading**2)) + np.log(np.abs(residuals[rare]))
            return (
                best
                - sample.count * np.log(own.scale / units.scale)
                - rows.observations[rare] @ costs
            )

        if proposals:
            suspects[max([np.empty(0, int), *proposals], key=evidence)] = True
        return suspects

    def _merit(self, fit: Fit, doubted: Array) -> float:
        """A judge's evidence. If it spends a weight on one doubted row alone, it has not explained
        that row, and pays for it as for a rare one."""
        alone = np.count_nonzero(fit.leverages[doubted] > self.lone_leverage)
        return fit.merit - self.price * alone

    def _proposals(self, residuals: Array, misfit: Array, rows: Rows) -> list[Array]:
        """The likeliest sets of rare rows if the pilot is right, the smallest first."""
        observations, n = rows.observations, rows.observations.sum()
        typical = np.median(np.abs(residuals)) * 1.5
        squares = observations * residuals**2 / (typical**2 + misfit**2)
        order = np.argsort(-squares)
        rare = np.cumsum(np.r_[0, observations[order]])
        k = np.searchsorted(rare, self.most_share * n, "right") + (n < 1 / self.most_share)
        rest = np.cumsum(squares[order][::-1])[::-1][:k] / (n - rare[:k])
        variances = rest + np.mean(misfit**2 / (typical**2 + misfit**2))
        prices = observations * (self.price + 0.5 * np.log(squares / observations + 1e-300))
        costs = (n - rare[:k]) / 2 * np.log(variances) + np.cumsum(np.r_[0, prices[order]])[:k]
        padded = np.r_[-np.inf, costs, np.inf]
        (sizes,) = np.nonzero((costs < padded[:-2]) & (costs < padded[2:]) & (costs < costs[0]))
        best = sizes[np.argsort(costs[sizes])[: self.n_proposals]]
        return [order[:size] for size in np.sort(best)]


def _are_neighbours(rare: Array, residuals: Array, rows: Rows, units: Units) -> bool:
    """Whether rows lie next to each other and err alike. Then they show a peak, not chance."""
    probes, others = rare[:: len(rare) // 50 + 1], np.union1d(rare, np.arange(len(rows.y))[:50_000])
    X, near = units.scaling(rows.X[others]), units.scaling(rows.X[probes])
    distances = np.sum(X**2, axis=1) - 2 * near @ X.T + np.sum(near**2, axis=1)[:, None]
    nearest = others[np.where(distances > 1e-12, distances, np.inf).argmin(axis=1)]
    return bool(np.mean(residuals[nearest] / residuals[probes] > 0.2) > 0.6)
