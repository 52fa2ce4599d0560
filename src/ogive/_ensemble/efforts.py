"""Which members to try.

The list was chosen by forward selection on several hundred simulated and real problems. It is in
that order, so a fit that runs out of time has tried the most useful ones.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from ogive._data.features import RAW, RIGHT, RIPPLE, SQUARE, WAVE
from ogive._members.architecture import EVEN, SPARSE, Architecture, Sharing
from ogive._members.deep_network import Deep
from ogive._members.gaussian_process import Wide
from ogive._members.greedy_sum import GreedyMember
from ogive._members.shallow_network import Narrow

Candidate = Narrow | Wide | GreedyMember

# Nats in favour of a constant or a line, since one of many other members will beat them by chance.
CONSTANT_CREDIT, LINE_CREDIT = 12.0, 8.0
CAPACITY_POWER = 0.2  # a member's weights grow as the rows to this power
VERY_LARGE = 3  # times the held rows
EACH_OWN = Sharing(0.3, 0.3, 0.3, 0.1)
EACH_SPARSE = Sharing(0.0, 0.1, 0.02, 0.04)


def _narrow(*args: Any, **options: Any) -> Narrow:
    return Narrow(Architecture(*args, **options))


def _rotated(n_neurons: int, activation: str, order: int) -> Narrow:
    """A function of a few dense directions, which need a wide start and time to be found."""
    return Narrow(
        Architecture(n_neurons, activation, order=order, sharing=EVEN), warm_up=6, noise=0.03
    )


CONSTANT = Narrow(Architecture(bend="nothing"), credit=CONSTANT_CREDIT)
LINE = Narrow(
    Architecture(direct=RAW, sharing=Sharing(0.1, 0, 0.5), bend="nothing"), credit=LINE_CREDIT
)
BOWL = _narrow(direct=SQUARE)
TWO_LAYERS = _narrow(6, "softplus", SQUARE, n_second=3)
PURSUIT = _narrow(5, direct=RIGHT, variance=0.2, sharing=Sharing(0, 0.1, 0.02))
CURVED = _narrow(4, "softplus", SQUARE, SQUARE, variance=0.5)
SINES = _narrow(8, "sine", RAW, sharing=SPARSE)
NETWORK = _narrow(direct=RAW, order=1, n_units=2, variance=0.5)
# Its fit is not led astray by gross errors, so its residuals show them.
ROBUST = Narrow(Architecture(4, direct=SQUARE, variance=0.3), rounds=8, tails=3.0)
# These decide whether such a residual is an error or a spike.
JUDGES = [
    PURSUIT,
    TWO_LAYERS,
    _narrow(direct=RIGHT),
    _narrow(1, "box_cox", RIGHT, RIGHT, variance=0.05, bend="nothing"),
]

BALANCED: list[Candidate] = [
    CONSTANT,
    LINE,
    TWO_LAYERS,
    Wide(1, WAVE),
    PURSUIT,
    Wide(2, RIPPLE),
    Wide(2, RAW, hold=0.3, start=2.0, block_rows=800),
    _rotated(6, "tanh", 3),
    Wide(bent=True, hold=0.02),
    BOWL,
    _rotated(4, "sine", 2),
    _narrow(3, direct=RIGHT, n_factors=2, sharing=Sharing(0, 0, 0.02, 0.1)),
    _narrow(6, direct=RAW, variance=4.0, sharing=EACH_OWN),
    _narrow(4, inner=SQUARE, order=2, variance=0.3, sharing=Sharing(0.1, 0, 0.1, 0.3)),
    _narrow(5, inner=RIGHT, order=2, variance=0.3, sharing=EACH_OWN),
    _narrow(8, variance=0.05, sharing=SPARSE),
    _rotated(6, "softplus", 3),
    _rotated(4, "sine", 1),
    CURVED,
    _narrow(5, direct=RIGHT, inner=SQUARE, variance=0.2, sharing=SPARSE),
    _narrow(2, direct=SQUARE, inner=SQUARE, variance=0.3, bend="neurons"),
    _narrow(8, "hinge", RAW, sharing=SPARSE),
    SINES,
    _narrow(6, direct=RAW, n_second=3, variance=0.5, sharing=SPARSE),
    _narrow(1, "box_cox", RIGHT, RIGHT, Sharing(0.1, 0, 0.1), variance=0.05, bend="nothing"),
    _rotated(5, "tanh", 2),
    _narrow(4, "identity", RAW, n_factors=3, variance=0.5, sharing=EACH_SPARSE),
    _narrow(direct=SQUARE, bend="nothing"),
    _narrow(3, "sine", RAW, n_factors=2, variance=2.0, sharing=EACH_SPARSE),
    _narrow(5, "softplus", SQUARE, SQUARE, order=2, variance=0.5),
    _narrow(direct=RIPPLE),
    _narrow(4, "exp", SQUARE, SQUARE, SPARSE, variance=0.2),
    _narrow(1, direct=RIGHT, inner=RIGHT, variance=0.3, sharing=Sharing(0.1, 0, 0.1)),
    NETWORK,
    GreedyMember("ridge"),
    GreedyMember("product"),
    _narrow(4, direct=WAVE, n_factors=2, variance=16.0, sharing=EACH_SPARSE),
]
FAST: list[Candidate] = [
    replace(c, rounds=8)
    for c in (
        CONSTANT,
        LINE,
        CURVED,
        _narrow(3, direct=RIGHT, variance=0.3),
        SINES,
        _rotated(5, "tanh", 2),
    )
]
BEST: list[Candidate] = [
    *BALANCED,
    Wide(3, RIPPLE, ratio=2.5, tie=3.0, iterations=80),
    Wide(2, WAVE, ratio=1.5, tie=0.05, iterations=80),
    Wide(1, iterations=80),
    *(
        replace(c, architecture=c.architecture.grown(factor), rounds=40)
        for factor in (1, 1.5, 0.7, 1, 2)
        for c in BALANCED
        if isinstance(c, Narrow) and c.architecture.has_neurons
    ),
]
DEEP = [
    Deep(("sine", "softplus", "softplus")),
    Deep(("softplus", "softplus", "softplus")),
    Deep(("sine", "sine", "sine")),
    Deep(("sine", "tanh", "softplus")),
]


@dataclass(frozen=True)
class Effort:
    """How much to try. A table is fitted in up to three stages, each on more of its rows."""

    candidates: list[Candidate]
    deep: list[Deep]  # which are fitted apart, to all of the rows
    deep_rows: int = 500  # that those need, not counting near copies
    first_rows: int = 1200  # on which every candidate is fitted
    held_rows: int = 10_000  # on which the best go on, beside larger versions of themselves
    n_kept: int = 8  # of the best
    n_grown: int = 3  # of the larger versions
    n_streamed: int = 2  # of the best after that, which go on with all of a very large table
    capacity: float = 70

    def most_weights(self, n_rows: int) -> float:
        """That a member grows to."""
        return self.capacity * n_rows**CAPACITY_POWER

    def largeness(self, n_rows: int) -> float:
        """From 0 at the held rows to 1 for a very large table, where the last stage is all."""
        return min(max(math.log(n_rows / self.held_rows, VERY_LARGE), 0), 1)


EFFORTS = {
    "fast": Effort(
        FAST,
        deep=[replace(DEEP[0], steps=2000)],
        deep_rows=1000,
        first_rows=1000,
        held_rows=5000,
        n_kept=2,
        n_grown=1,
        n_streamed=1,
        capacity=40,
    ),
    "balanced": Effort(BALANCED, DEEP),
    "best": Effort(
        BEST,
        deep=[replace(member, steps=9000) for member in 2 * DEEP],
        first_rows=1500,
        held_rows=16_000,
        n_kept=24,
        n_grown=12,
        n_streamed=8,
        capacity=100,
    ),
}
