"""The default estimator's settings for an anchor, which keep a model of many anchors small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._data.input_scaling import centre_and_scale
from ogive._data.sample import Sample
from ogive._ensemble.efforts import Effort
from ogive._members.deep_network import DeepNetwork
from ogive._members.gaussian_process import GaussianProcess
from ogive._members.protocol import Candidate, Fit
from ogive._util.typing import Array


@dataclass(frozen=True, kw_only=True)
class Slimming:
    """An output mixes several anchors, so each needs fewer members and a smaller posterior."""

    # The members' posterior factors share rank_share * the usual number of rows, by their weights,
    # and each has at least least_rank.
    rank_share: float = 1 / 16
    least_rank: int = 2
    # For n rows, a Gaussian process has min(points_per_row * n + extra_points, n_points * n^p)
    # inducing points, with its own power p. Fourier features stand for the rest of its prior.
    points_per_row: float = 1.0
    extra_points: int = 20
    n_points: int = 95
    n_frequencies: int = 8
    # Cosine features for each input, as in Features.
    n_cosines: int = 4
    n_fine_cosines: int = 8
    # Members are kept, the heaviest first, while the sum of their sizes <= most_weights. The first
    # is kept whatever its size, and leaves at least most_weights / 8 for the others.
    most_weights: int = 4000

    def __call__(self, effort: Effort) -> Effort:
        names = "points_per_row", "extra_points", "n_points", "n_frequencies"
        points = {name: getattr(self, name) for name in names}
        rank = round(self.rank_share * effort.assembly.posterior_rank)

        def adapted(candidate: Candidate) -> Candidate:
            if isinstance(candidate, DeepNetwork):
                return replace(candidate, hides_range=True)
            return (
                replace(candidate, **points)
                if isinstance(candidate, GaussianProcess)
                else candidate
            )

        return replace(
            effort,
            candidates=list(map(adapted, effort.candidates)),
            centre=_middle,
            features=replace(
                effort.features, n_cosines=self.n_cosines, n_fine_cosines=self.n_fine_cosines
            ),
            weigh=_Within(effort.weigh, self.most_weights),
            assembly=replace(effort.assembly, posterior_rank=rank, least_rank=self.least_rank),
        )


def _middle(y: Array) -> float:
    """The mean of the middle half. The medians of all of the anchors could be one run's values."""
    quarter = len(y) // 4
    return centre_and_scale(np.sort(y)[quarter : len(y) - quarter])[0]


@dataclass(frozen=True)
class _Within:
    """Weights that are zero for the fits that do not fit into a budget, the heaviest first."""

    weigh: Callable[[Sequence[Fit], Sample], Array]
    budget: int

    def __call__(self, fits: Sequence[Fit], sample: Sample) -> Array:
        weights, left = self.weigh(fits, sample).copy(), self.budget
        for rank, k in enumerate(np.argsort(-weights, kind="stable")):
            if (size := len(fits[k].graph.weights)) <= left or not rank:
                left = max(left - size, self.budget // 8 * (not rank))
            else:
                weights[k] *= 1e-9  # which keeps their order, for the stages that rank them
        return weights / weights.sum()
