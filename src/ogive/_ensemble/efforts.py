"""Every setting of the default estimator, as data: one Effort for each level of effort."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ogive._data.features import Features
from ogive._data.sample import Sample
from ogive._members.protocol import Candidate, Fit
from ogive._util import checks
from ogive._util.typing import Array

from .assembly import Assembly
from .candidates import (
    BALANCED,
    BEST,
    CONSTANT,
    FAST,
    HELD_OUT,
    HELD_OUT_BEST,
    HELD_OUT_FAST,
    JUDGES,
    LINE,
)
from .gradient_stage import BEST_STAGE, FAST_STAGE, GradientStage
from .input_screening import Screening
from .monotone_projection import Projection
from .shared_noise import SharedNoise
from .stacking import Stacking
from .suspects import SuspectSearch
from .weights import learned_weights


@dataclass(frozen=True, kw_only=True, eq=False)
class Effort:
    """What to try. Members with evidence are fitted in up to three stages, each on more rows."""

    candidates: Sequence[Candidate]
    suspects: SuspectSearch = field(default_factory=SuspectSearch)
    shared_noise: SharedNoise = field(default_factory=SharedNoise)
    centre: Callable[[Array], float] = np.median  # of the target, to which the priors pull
    features: Features = field(default_factory=Features)
    screening: Screening = field(default_factory=Screening)
    # The weights of the members that have evidence, and then the shares of those that have none.
    weigh: Callable[[Sequence[Fit], Sample], Array] = learned_weights
    stacking: Stacking = field(default_factory=Stacking)
    assembly: Assembly = field(default_factory=Assembly)
    gradients: GradientStage = field(default_factory=GradientStage)
    projection: Projection = field(default_factory=Projection)

    first_rows: int = 1200  # on which every candidate is fitted
    stored_rows: int = 10_000  # whose features are stored, and on which the best go on
    lead: float = 4.0  # nats behind the leaders, at which a member still counts as level with them
    n_kept: int = 8  # of the best
    kept_time: float = 16  # which their relative times may add up to
    n_grown: int = 3  # of the best, which also go on with neurons added
    n_streamed: int = 2  # of the best after that, which go on with all of a very large table
    refits_uneven_noise: bool = True  # or only lets the intervals follow it
    resumed_rounds: int = 6
    grown_rounds: int = 14
    streamed_rounds: int = 4

    # A candidate's own size suits `base_rows`. Its neurons grow as the square root of the rows,
    # until it has capacity * rows ** capacity_power weights.
    base_rows: int = 300
    capacity: float = 70
    capacity_power: float = 0.2
    # Between these numbers of rows a table becomes very large. Its first stage then only has to
    # rank the structures, so it leaves out candidates with more than `slack` times the capacity.
    large_rows: tuple[int, int] = (4000, 30_000)
    doubted_factor: float = 3  # on the rows, where trials do well and the evidence is in doubt
    slack: float = 1.7
    # The share of max_time for the members, which leaves the rest for the posterior. Then the share
    # of that for those with evidence, on a table large enough for the others to matter more.
    members_time: float = 0.9
    evidence_time: float = 0.6
    n_follow_ups: int = 4  # further folds, which the deep networks that earn a share divide

    def most_weights(self, n_rows: int) -> float:
        return self.capacity * n_rows**self.capacity_power

    def largeness(self, n_rows: float) -> float:
        """From 0 to 1, over `large_rows`."""
        low, high = self.large_rows
        return min(max(math.log(n_rows / low, high / low), 0), 1)


EFFORTS = {
    "fast": Effort(
        candidates=FAST + HELD_OUT_FAST,
        suspects=SuspectSearch(judges=[replace(c, rounds=8, least_gain=12.0) for c in JUDGES]),
        refits_uneven_noise=False,
        assembly=Assembly(posterior_rank=96),
        gradients=FAST_STAGE,
        first_rows=1000,
        stored_rows=5000,
        large_rows=(5000, 15_000),
        n_kept=2,
        n_grown=1,
        n_streamed=1,
        capacity=40,
    ),
    "balanced": Effort(candidates=BALANCED + HELD_OUT),
    "best": Effort(
        candidates=BEST + HELD_OUT_BEST,
        n_follow_ups=15,
        lead=20.0,
        assembly=Assembly(posterior_rank=512),
        gradients=BEST_STAGE,
        first_rows=1500,
        stored_rows=16_000,
        large_rows=(16_000, 48_000),
        doubted_factor=1,
        n_kept=24,
        kept_time=100,
        n_grown=12,
        n_streamed=8,
        capacity=100,
    ),
}


def effort_named(effort: str | Effort) -> Effort:
    """The benchmarks and tests pass their own settings in place of a name."""
    if isinstance(effort, Effort):
        return effort
    return EFFORTS[checks.one_of(effort, "effort", EFFORTS)]


def with_evidence_only(effort: Effort) -> Effort:
    return replace(effort, candidates=[c for c in effort.candidates if c.has_evidence])


def for_tail(effort: Effort, n_suspects: float) -> Effort:
    """For fitting what rare outcomes add to the mean. Only they say anything about its shape."""
    simple = (CONSTANT, LINE) if n_suspects >= 10 else (CONSTANT,)
    fast = EFFORTS["fast"]
    # A noise that followed the fit would reward it for dipping wherever no rare row happens to lie.
    candidates = [replace(c, varying_noise=False) for c in (FAST if n_suspects >= 100 else simple)]
    return replace(fast, candidates=candidates, first_rows=fast.stored_rows, weigh=effort.weigh)
