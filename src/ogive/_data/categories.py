"""Columns with many rare categories, as random effects.

A common category has an indicator of its own. Rare ones are too many for that, and each has too few
rows to be trusted. So every category c of such a column gets an effect u_c ~ N(0, tau^2), and the
members read that as one more numeric input:

    y = g(x, u_c) + noise

g and the effects are fitted in turn, by stochastic EM. g is fitted to draws from the effects'
posterior. Their posterior means would have absorbed some of each row's own noise, so that g would
trust them too much and report too little noise. A draw errs just as the unknown truth does.

The model predicts from the posterior means, and its intervals add their uncertainty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ogive._model.target import Target
from ogive._network.graph import ONE, Builder, Graph, chained
from ogive._tables.columns import UNSEEN, Column
from ogive._util.typing import Array

from .input_scaling import centre_and_scale, make_scaling
from .rows import Rows, labels

RATIOS = np.geomspace(1e-4, 1e12, 129)  # the values of tau^2 / noise variance that are tried


class Effects(NamedTuple):
    """The posterior of one column's effects, in units of the target's spread.

    Its levels are the column's codes, then a missing value, and last an unseen category.
    """

    means: Array
    stds: Array

    @property
    def prior_std(self) -> float:
        return float(self.stds[-1])


@dataclass(frozen=True, kw_only=True)
class Shrinkage:
    """Which categories are rare, and how their effects are estimated."""

    least_rows: int = 3  # the fewest rows with which a category has an indicator
    # In a column with more categories than this, only those with `least_share` have indicators.
    most_indicators: int = 100
    least_share: float = 0.02
    trusted_rows: int = 20  # a category is rare if it has fewer, or no indicator
    least_rare: int = 5  # with fewer rare ones tau cannot be estimated, and all have indicators
    least_evidence: float = 2.0  # the gain in log evidence that a column's effects must bring
    n_sweeps: int = 6  # passes of backfitting, through the columns and the linear terms
    pilot_rows: int = 20_000  # the most rows in the first, quick fit of g

    def __call__(self, rows: Rows, columns: Sequence[Column]) -> "RandomEffects | None":
        """The columns that have many rare categories, if there are any."""
        levels, X = {}, rows.X
        for j, column in enumerate(columns):
            if (size := len(column.categories or ())) < self.least_rare:
                continue
            level = np.nan_to_num(rows.X[:, j], nan=size).astype(int)
            counts = np.bincount(level, rows.observations)
            share = self.least_share * (size > self.most_indicators)
            plain = counts < max(self.least_rows, share * counts.sum())
            rare = (counts > 0) & (plain | (counts < self.trusted_rows))
            if np.count_nonzero(rare) >= self.least_rare:
                levels[j], X = level, X.copy() if X is rows.X else X
                X[plain[level], j] = UNSEEN
        if not levels or not centre_and_scale(rows.y)[1]:
            return None
        return RandomEffects(self, replace(rows, X=X), columns, levels)


@dataclass(frozen=True)
class RandomEffects:
    """One target's rows, where a category with no indicator has no code, and each row's levels.

    A list of Effects has one entry for each column of `levels`, in order.
    """

    settings: Shrinkage
    rows: Rows
    columns: Sequence[Column]
    levels: dict[int, Array]  # by column

    @property
    def inner_columns(self) -> list[Column]:
        """The inputs of g: the table's columns, and then the effects."""
        names = (f"[effect of {self.columns[j].name}]" for j in self.levels)
        return [*self.columns, *map(Column, names)]

    def drawn(self, effects: list[Effects], rng: np.random.Generator) -> Rows:
        """The rows for a fit of g. Each setting of the inputs has a draw of its own, so that g
        cannot depend on finer detail than is known of an effect. Replicates stay replicates."""
        setting = labels([*self.rows.X.T, *self.levels.values()])
        X = self._with([own.means for own in effects])
        for x, own, level in zip(
            X.T[len(self.columns) :], effects, self.levels.values(), strict=True
        ):
            x += own.stds[level] * rng.normal(size=setting.max() + 1)[setting]
        return replace(self.rows, X=X)

    def for_pilot(self, effects: list[Effects], rng: np.random.Generator) -> Rows:
        """Fewer rows, and no indicators or gradients, for a quick first fit of g."""
        rows = self.drawn(effects, rng)
        rows.X[:, list(self.levels)] = UNSEEN
        return replace(rows, gradients=None)[: self.settings.pilot_rows]

    def first_estimate(self) -> list[Effects]:
        """The effects in a linear mixed model."""
        y = _without_extremes(self.rows.y)
        centre, scale = centre_and_scale(y)
        slopes = np.ones((len(self.levels), len(y)))
        return self._solved((y - centre) / (scale or 1), self.rows.weight, slopes)[1]

    def second_estimate(self, pilot: Target, effects: list[Effects], threads: int) -> list[Effects]:
        """The effects, from the residuals of a first fit of g.

        They act in proportion to its slopes, as in a product, or on all rows alike, whichever has
        the greater evidence.
        """
        y, weight, slopes = self._linearised(pilot, effects, threads)
        sizes = np.sqrt(np.mean(slopes**2, axis=1, keepdims=True))
        shapes = np.divide(slopes, sizes, out=np.ones_like(slopes), where=sizes > 0)
        options = (self._solved(y, weight, own) for own in (np.ones_like(slopes), shapes))
        return max(options, key=lambda option: option[0])[1]

    def last_estimate(self, target: Target, effects: list[Effects], threads: int) -> list[Effects]:
        """The effects, from the final g's residuals. g was fitted on their scale, so tau stays."""
        y, weight, slopes = self._linearised(target, effects, threads)
        effects, levels = list(effects), list(self.levels.values())
        precision = weight / max(target.noise.std / self._unit, 1e-9) ** 2
        residuals = y - sum(s * e.means[i] for s, e, i in zip(slopes, effects, levels, strict=True))
        for k in list(range(len(levels))) * self.settings.n_sweeps:
            residuals += slopes[k] * effects[k].means[levels[k]]
            sums = _sums(levels[k], len(effects[k].means), precision, slopes[k], residuals)
            effects[k] = _posterior(*sums, effects[k].prior_std ** 2, 1.0)
            residuals -= slopes[k] * effects[k].means[levels[k]]
        return effects

    def outer(self, target: Target, effects: list[Effects]) -> Target:
        """g as a Target of the table's own columns, with the effects as its first layers."""
        means = [own.means for own in effects]
        lookups, shifts = self._lookups(means), {}
        for k, j in enumerate(self.levels):
            # For an unseen category the model tries the known ones, and each of those is uncertain.
            stds = effects[k].stds
            stds = np.r_[stds[:-1], np.sqrt(np.mean(stds[:-2] ** 2))]
            shifted = [*means[:k], means[k] + stds, *means[k + 1 :]]
            shifts[j] = self._lookups(shifted).weights - lookups.weights
        relevance = np.bincount([*range(len(self.columns)), *self.levels], target.relevance)
        return replace(
            target,
            basis=chained(lookups, target.basis),
            relevance=relevance,
            effect_shifts=shifts,
            tail=target.tail and replace(self.outer(target.tail, effects), effect_shifts={}),
        )

    def named(self, effects: list[Effects]) -> dict[str, dict[str, float]]:
        """Each category's effect as g reads it, by the name of the column."""
        return {
            self.columns[j].name: dict(
                zip(self.columns[j].categories or (), own.means.tolist(), strict=False)
            )
            for j, own in zip(self.levels, effects, strict=True)
        }

    @property
    def _unit(self) -> float:
        return centre_and_scale(_without_extremes(self.rows.y))[1] or 1.0

    def _with(self, values: Sequence[Array]) -> Array:
        """The inputs of g, given each column's effects by level."""
        pairs = zip(values, self.levels.values(), strict=True)
        return np.column_stack([self.rows.X, *(own[level] for own, level in pairs)])

    def _lookups(self, values: Sequence[Array]) -> Graph:
        """From the table's columns to the inputs of g. A lookup gives 0 for an unseen code."""
        builder, outputs = Builder(len(self.columns)), []
        for j, own in zip(self.levels, values, strict=True):
            source, (missing, unseen) = builder.inputs[j], own[-2:]
            parts, weights = builder.add_lookup(source, own[:-2] - unseen), [unseen, 1]
            if self.levels[j].max() == len(own) - 2:
                parts += builder.add("is_missing", [source], 1.0)
                weights.append(missing - unseen)
            outputs += builder.add("identity", [ONE, *parts], weights)
        return builder.build(builder.inputs + outputs)

    def _linearised(
        self, target: Target, effects: list[Effects], threads: int
    ) -> tuple[Array, Array, Array]:
        """z, weights and slopes such that z = sum of slope * effect + noise, to first order.

        The slopes are taken over a step of tau, since some members have steps of their own.
        """
        graph, unit = replace(target, tail=None).graph(self.inner_columns), self._unit
        X = self._with([own.means for own in effects])
        fitted, slopes = graph(X, threads)[:, 0], np.zeros((len(effects), len(X)))
        z = _without_extremes(self.rows.y - fitted) / unit
        for x, own, slope in zip(X.T[len(self.columns) :], effects, slopes, strict=True):
            if step := own.prior_std:
                means = x.copy()
                for sign in 1, -1:
                    x[:] = means + sign * step / 2
                    slope += sign * (graph(X, threads)[:, 0] - fitted) / (step * unit)
                x[:] = means
                z += slope * means
        noise = np.maximum(target.noise.at(fitted) / (target.noise.std or 1), 0.1)
        return z, self.rows.weight / noise**2, slopes

    def _solved(self, y: Array, weight: Array, slopes: Array) -> tuple[float, list[Effects]]:
        """The log evidence and the effects in y = linear terms + sum of slope * effect + noise.

        The linear terms are solved for together with each column's effects. Otherwise an input
        that is constant within each category would lose its own effect to theirs.
        """
        X = self.rows.X.copy()
        X[:, list(self.levels)] = UNSEEN
        X = np.c_[np.ones(len(y)), make_scaling(X, self.columns)(X).clip(-5, 5)]
        gram, count = (X.T * weight) @ X, self.rows.observations.sum()
        # The ridge is slight, unless there are nearly as many terms as rows.
        ridge = (
            np.diag(np.r_[1e-6, np.full(len(gram) - 1, len(gram) ** 2 / len(y))]) * weight.mean()
        )
        levels = list(self.levels.values())
        sizes = [len(self.columns[j].categories or ()) + 2 for j in self.levels]
        effects = [Effects(np.zeros(size), np.zeros(size)) for size in sizes]
        # Each column's current share of y, what it leaves uncertain, and its cost in evidence.
        parts, (doubts, costs) = np.zeros_like(slopes), np.zeros((2, len(levels)))
        ratios, noise = np.ones(len(levels)), 1.0
        for k in list(range(len(levels))) * self.settings.n_sweeps:
            own = y - (parts.sum(axis=0) - parts[k])
            precisions, totals = _sums(levels[k], sizes[k], weight, slopes[k], own)
            scatter = (weight * slopes[k], (levels[k], np.arange(len(y))))
            by_level = sparse.csr_array(scatter, (sizes[k], len(y))) @ X
            shrunk = by_level.T * (ratios[k] / (1 + ratios[k] * precisions))
            system = gram - shrunk @ by_level + ridge
            own -= X @ np.linalg.solve(system, X.T @ (weight * own) - shrunk @ totals)

            totals = _sums(levels[k], sizes[k], weight, slopes[k], own)[1]
            squares = weight @ own**2 + doubts.sum() - doubts[k]
            ratios[k], noise = self._variances(precisions, totals, squares, count)
            effects[k] = _posterior(precisions, totals, ratios[k] * noise, noise)
            parts[k] = slopes[k] * effects[k].means[levels[k]]
            doubts[k] = precisions @ effects[k].stds ** 2
            costs[k] = np.log1p(ratios[k] * precisions).sum()
        return -0.5 * (count * np.log(noise) + costs.sum()), effects

    def _variances(
        self, precisions: Array, totals: Array, squares: float, count: float
    ) -> tuple[float, float]:
        """tau^2 / noise and the noise's variance, by the marginal likelihood of one column."""
        ratios = np.r_[0, RATIOS]
        growth = 1 + np.outer(ratios, precisions)
        noises = (squares - ratios * np.sum(totals**2 / growth, axis=1)) / count
        noises = np.maximum(noises, 1e-14 * squares / count + 1e-300)
        evidence = -0.5 * (count * np.log(noises) + np.log(growth).sum(axis=1))
        # Where each category has one row, effects and noise explain the data equally well.
        evidence[0] += self.settings.least_evidence
        return ratios[best := evidence.argmax()], noises[best]


def _sums(level: Array, size: int, weight: Array, slope: Array, y: Array) -> tuple[Array, Array]:
    """Each level's sufficient statistics: the sums of weight slope^2 and of weight slope y."""
    return np.bincount(level, weight * slope**2, size), np.bincount(level, weight * slope * y, size)


def _posterior(precisions: Array, totals: Array, prior: float, noise: float) -> Effects:
    variances = prior / (1 + prior / noise * precisions)
    return Effects(variances * totals / noise, np.sqrt(variances))


def _without_extremes(y: Array) -> Array:
    """Cut off at twice the range of the inner 98%, so that a gross error hides no effects."""
    inner = np.sort(y)[len(y) // 100 + 1 : -(len(y) // 100 + 1)]
    reach = (inner[-1] - inner[0]) / 2
    return y.clip(inner[0] - reach, inner[-1] + reach) if reach else y
