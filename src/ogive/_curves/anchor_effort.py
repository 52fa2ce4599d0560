"""The default estimator's settings for an anchor, which keep a model of many anchors small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._data.sample import Sample
from ogive._ensemble.efforts import Effort
from ogive._members.gaussian_process import GaussianProcess
from ogive._members.protocol import Fit
from ogive._util.typing import Array


@dataclass(frozen=True, kw_only=True)
class Slimming:
    """An output mixes several anchors, so each needs fewer members and a smaller posterior."""

    rank_share: float = 1 / 16
    least_rank: int = 2
    points_per_row: float = 1.0  # of a Gaussian process, as are the next three
    extra_points: int = 20
    n_points: int = 95
    n_frequencies: int = 8
    n_cosines: int = 4
    n_fine_cosines: int = 8
    most_weights: int = 4000  # of the members together, though the heaviest is always kept

    def __call__(self, effort: Effort) -> Effort:
        names = "points_per_row", "extra_points", "n_points", "n_frequencies"
        points = {name: getattr(self, name) for name in names}
        rank = round(self.rank_share * effort.assembly.posterior_rank)
        return replace(
            effort,
            candidates=[
                replace(c, **points) if isinstance(c, GaussianProcess) else c
                for c in effort.candidates
            ],
            features=replace(
                effort.features, n_cosines=self.n_cosines, n_fine_cosines=self.n_fine_cosines
            ),
            weigh=_Within(effort.weigh, self.most_weights),
            assembly=replace(effort.assembly, posterior_rank=rank, least_rank=self.least_rank),
        )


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
