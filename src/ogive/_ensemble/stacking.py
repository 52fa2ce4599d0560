"""Stacking: the shares of the members that have no evidence, from the rows that they held out.

They come in families, each of one candidate fitted to different folds. On the held-out rows, let r
be the residuals of the average by evidence, and r - c_j those of family j. The shares s minimise

    |r - sum of s_j c_j|^2 + a penalty,    with s >= 0 and a sum of at most one.

The penalty depends on how far r is from Gaussian, as the evidence assumes it to be. If r is
Gaussian, the evidence is trusted, and a family must show a clear gain. If it is far from that, as
on most measured tables, a mixture is usually best, and each share is drawn to its usual value.

Under a likelihood with a link, the residuals are those of its working response. Their shape then
says nothing, so the doubt comes from the inputs: a simulation's are continuous, even and
independent, and a measured table's seldom are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._members.working_response import working_response
from ogive._util.typing import Array

from .leave_one_out import left_out_outputs
from .weights import heaviest


class FoldFits(NamedTuple):
    fits: Sequence[Fit]  # which hold out different rows, and split the family's share equally
    size: int  # how many it has or, if it is on trial, will have
    usual_share: float

    @property
    def n_held_out(self) -> int:
        return sum(len(fit.held_out) for fit in self.fits)


class Baseline(NamedTuple):
    """What is known of the average by evidence on new rows."""

    y: Array  # the target, or the working response
    weight: Array
    residuals: Array  # that it would have on each row, had it not seen that row
    optimism: float  # the share by which those were enlarged
    doubt: float  # from 0 if they are Gaussian to 1 if they are far from it


@dataclass(frozen=True, kw_only=True)
class Stacking:
    # Heavy tails lower the ratio of the mean absolute residual to the root mean square. There is
    # full doubt when it is below a Gaussian's by this share.
    doubtful_tails: float = 0.1
    clear_doubt: float = 0.3
    # Under a link, there is full doubt when this share of the inputs is irregular. An exponential
    # magnifies any member's wild output, so there the doubt stops at `clear_doubt`.
    irregular_share: float = 0.5
    most_step: float = 10.0  # of the working response
    # The average by evidence saw every row, so it is judged by leave-one-out residuals. Those keep
    # its priors and its choice of members, so they are too small, by about its mean leverage times
    # the first of these with no doubt, or the second with full doubt.
    optimism: tuple[float, float] = (0.3, 0.9)
    optimism_error: float = 0.5  # as a share of the optimism
    least_freedom: float = 0.1  # one less the leverage, for a row that is all but interpolated
    # A held-out row is predicted by one bag, but a new row by its whole family. Of the part of a
    # bag's errors that no other family shares, this much averages out in a large family.
    averaging: float = 0.3
    caution: float = 1.4  # standard errors that are taken from a family's gain, with no doubt
    # Of a share's prior: around zero with no doubt, and around its usual value with full doubt.
    share_spread: tuple[float, float] = (0.7, 0.18)
    least_share: float = 0.05  # that a trial must earn to be followed up

    def __call__(
        self, fits: list[Fit], weights: Array, families: Sequence[FoldFits], sample: Sample
    ) -> tuple[list[Fit], Array]:
        """An average with the families added, the heaviest first."""
        if not families:
            return fits, weights
        shares = self.shares(fits, weights, families, sample)
        sizes = [len(family.fits) for family in families]
        weights = np.r_[max(1 - shares.sum(), 0) * weights, np.repeat(shares / sizes, sizes)]
        kept, weights = heaviest(weights)
        fits = [*fits, *(fit for family in families for fit in family.fits)]
        return [fits[k] for k in kept], weights

    def doubts(self, fits: Sequence[Fit], weights: Array, sample: Sample) -> bool:
        """Whether an average's residuals are clearly not Gaussian."""
        return self._baseline(fits, weights, sample).doubt > self.clear_doubt

    def promising(
        self, fits: Sequence[Fit], weights: Array, trials: Sequence[FoldFits], sample: Sample
    ) -> Array:
        """The positions of the trials that are worth following up."""
        claims = self._claims(fits, weights, trials, sample) if trials else ()
        return np.flatnonzero(sum(claims, np.zeros(len(trials))) > self.least_share)

    def shares(
        self, fits: Sequence[Fit], weights: Array, families: Sequence[FoldFits], sample: Sample
    ) -> Array:
        """Those that held out fewest rows take their claims first, and others claim of the rest."""
        shares = np.zeros(len(families))
        for claims in self._claims(fits, weights, families, sample):
            shares += max(1 - shares.sum(), 0) * claims
        return shares

    def _claims(
        self, fits: Sequence[Fit], weights: Array, families: Sequence[FoldFits], sample: Sample
    ) -> Iterator[Array]:
        """For each number of held-out rows, fewest first: the shares of the families that have it.

        Families are compared on rows that all of them held out. So that none is judged on fewer
        than its own, its rivals are those that held out at least as many.
        """
        baseline = self._baseline(fits, weights, sample)
        counts = np.array([family.n_held_out for family in families])
        for count in np.unique(counts):
            rivals, claims = np.flatnonzero(counts >= count).tolist(), np.zeros(len(families))
            claims[rivals] = self._joint_shares(baseline, [families[k] for k in rivals], sample)
            yield claims * (counts == count)

    def _baseline(self, fits: Sequence[Fit], weights: Array, sample: Sample) -> Baseline:
        if sample.likelihood.link != "identity":
            return self._linked_baseline(fits, weights, sample)
        freedoms = [np.maximum(1 - fit.leverages, self.least_freedom) for fit in fits]
        residuals = weights @ (np.array([sample.y - fit.fitted for fit in fits]) / freedoms)
        sizes = np.abs(residuals) * np.sqrt(sample.weight)
        tails = 1 - sizes.mean() / np.sqrt(2 / np.pi * np.mean(sizes**2) + 1e-300)
        doubt = float(np.clip(tails / self.doubtful_tails, 0, 1))
        leverage = weights @ [fit.leverages.mean() for fit in fits]
        optimism = float(leverage * np.interp(doubt, (0, 1), self.optimism))
        return Baseline(sample.y, sample.weight, (1 + optimism) * residuals, optimism, doubt)

    def _linked_baseline(self, fits: Sequence[Fit], weights: Array, sample: Sample) -> Baseline:
        leverage = weights @ [fit.leverages.mean() for fit in fits]
        most = self.clear_doubt if sample.likelihood.link == "exp" else 1
        doubt = min(_irregularity(sample) / self.irregular_share, most)
        optimism = float(leverage * np.interp(doubt, (0, 1), self.optimism))
        outputs = weights @ [left_out_outputs(fit, sample) for fit in fits]
        z, weight = working_response(sample, slice(len(outputs)), outputs, self.most_step)
        return Baseline(z, weight, (1 + optimism) * (z - outputs), optimism, doubt)

    def _joint_shares(
        self, baseline: Baseline, families: Sequence[FoldFits], sample: Sample
    ) -> Array:
        unseen = np.full((len(families), len(sample.y)), np.nan)
        for residuals, family in zip(unseen, families, strict=True):
            for fit in family.fits:
                residuals[fit.held_out] = baseline.y[fit.held_out] - fit.held_out_fitted
        rows = ~np.isnan(unseen).any(axis=0)
        roots = np.sqrt(baseline.weight[rows])
        own = roots * baseline.residuals[rows]
        changes = own - roots * unseen[:, rows]

        gram, gains = changes @ changes.T, changes @ own
        gram += (1e-9 * np.trace(gram) + 1e-100) * np.eye(len(gram))
        lengths, unshared = gram.diagonal().copy(), 1 / np.linalg.inv(gram).diagonal()
        n_bags = np.array([family.size * family.fits[0].n_bags for family in families])
        gram -= np.diag(self.averaging * unshared * (1 - 1 / n_bags))

        errors = own - _on_simplex(gram, gains) @ changes
        variances = np.sum((changes * errors) ** 2, axis=1)  # of the gains
        gains -= (1 - baseline.doubt) * self.caution * np.sqrt(variances)
        variances += (self.optimism_error * baseline.optimism * (errors @ errors)) ** 2
        # A share's estimate has variance variances / lengths^2, and its prior share_spread^2.
        precision = np.interp(baseline.doubt, (0, 1), np.power(self.share_spread, -2.0))
        pulls = precision * variances / lengths
        usual = baseline.doubt * np.array([family.usual_share for family in families])
        return _on_simplex(gram + np.diag(pulls), gains + pulls * usual)


def _irregularity(sample: Sample, n_rows: int = 1000, close: float = 0.3) -> float:
    """The share of the inputs that have few levels, are skewed, or are related to another."""
    inputs, column, kind = np.arange(sample.n_inputs), sample.column, sample.kind
    is_plain = np.isin(inputs, column[kind == Kind.COSINE])
    is_plain &= ~np.isin(inputs, column[kind == Kind.LINEAR])
    X = sample.head(n_rows).read(sample.up_to(Kind.WARPED)[is_plain])
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
    is_close = np.abs(X.T @ X) / len(X) > max(close, 4 / len(X) ** 0.5)
    return 1 - np.count_nonzero(is_close.sum(axis=1) <= 1) / len(inputs)


def _on_simplex(gram: Array, gains: Array) -> Array:
    """The s that minimises s' gram s - 2 gains' s, with s >= 0 and a sum of at most one."""
    scale = np.trace(gram)
    values, vectors = np.linalg.eigh(gram / scale)
    roots = np.sqrt(np.maximum(values, 1e-9))
    # One more unknown takes up what is left of the sum, and a heavy equation holds that to one.
    heavy = 1e4
    A = np.r_[np.c_[roots[:, None] * vectors.T, 0 * roots], np.full((1, len(roots) + 1), heavy)]
    return nnls(A, np.r_[vectors.T @ gains / scale / roots, heavy])[0][:-1]
