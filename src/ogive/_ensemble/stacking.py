"""The share of the average that goes to members with no evidence, from the rows they held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .weights import heaviest


@dataclass(frozen=True, kw_only=True)
class Stacking:
    # They are judged one at a time, but their average is better. Many get this much more say.
    averaging_credit: float = 0.4
    least_freedom: float = 0.1  # one less the leverage, for a member that all but interpolates

    def __call__(
        self, fits: list[Fit], weights: Array, others: list[Fit], sample: Sample
    ) -> tuple[list[Fit], Array]:
        """An average with the others added, the heaviest first. They divide their share equally."""
        if not others:
            return fits, weights
        share = self._share(fits, weights, others, sample)
        shares = np.full(len(others), share / len(others))
        kept, weights = heaviest(np.r_[(1 - share) * weights, shares])
        return [(fits + others)[k] for k in kept], weights

    def _share(
        self, fits: Sequence[Fit], weights: Array, others: Sequence[Fit], sample: Sample
    ) -> float:
        """By least squares on the rows that each held out, less one standard error."""
        rows = np.concatenate([fit.held_out for fit in others])
        y, roots = sample.y[rows], np.sqrt(sample.weight[rows])
        # `fits` saw those rows, so these are their leave-one-out residuals, roughly.
        left_out = [(y - f.fitted[rows]) / max(1 - f.leverage, self.least_freedom) for f in fits]
        residuals = roots * (weights @ left_out)
        unseen = np.concatenate([fit.fitted[fit.held_out] for fit in others])
        change = residuals - roots * (y - unseen)
        size = change @ change + 1e-300
        share = residuals @ change / size
        standard_error = np.linalg.norm((residuals - share * change) * change) / size
        credit = 1 + self.averaging_credit * (1 - 1 / len(others))
        return float(np.clip(credit * (share - standard_error), 0, 1))
