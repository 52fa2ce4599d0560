"""A head takes a model's fitted targets to the outputs that its user sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ogive._analysis.surrogate import Output
from ogive._util.typing import Array

from .posterior import Posterior
from .readout import Readout
from .target import Target


class Joint(Protocol):
    """The distribution of all outputs at some rows. Arrays are rows by outputs, as far as said."""

    @property
    def mean(self) -> Array: ...
    @property
    def std(self) -> Array: ...
    def covariance(self) -> Array:
        """Rows by rows by outputs."""

    def quantile(self, score: float) -> Array:
        """At the level where the normal distribution's quantile is `score`."""

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Rows by outputs by draws."""


class Head(Protocol):
    @property
    def readout(self) -> Readout | None:
        """None if the outputs are the targets themselves."""

    def outputs(self, targets: Sequence[Target]) -> list[Output]: ...

    def single(self, k: int, targets: Sequence[Target]) -> tuple["Head", Sequence[Target]]:
        """The head of output k alone, and the targets that it reads."""

    def joint(self, posteriors: Sequence[Posterior], responses: Callable[[], Array]) -> Joint:
        """`responses` gives `Chain.responses` at the posteriors' rows."""


@dataclass(frozen=True)
class Separate:
    """Each target is an output."""

    readout = None

    def outputs(self, targets: Sequence[Target]) -> list[Output]:
        return [Output(t.name, *t.units, t.noise.std, t.relevance) for t in targets]

    def single(self, k: int, targets: Sequence[Target]) -> tuple[Head, Sequence[Target]]:
        return self, [targets[k]]

    def joint(self, posteriors: Sequence[Posterior], responses: Callable[[], Array]) -> Joint:
        return Independent(posteriors)


class Independent(NamedTuple):
    """The Joint of targets that were fitted apart."""

    posteriors: Sequence[Posterior]

    @property
    def mean(self) -> Array:
        return stacked([own.mean for own in self.posteriors])

    @property
    def std(self) -> Array:
        return stacked([own.std for own in self.posteriors])

    def covariance(self) -> Array:
        return stacked([own.covariance() for own in self.posteriors], axis=2)

    def quantile(self, score: float) -> Array:
        return stacked([own.quantile(score) for own in self.posteriors])

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        pairs = zip(self.posteriors, rng.integers(2**63, size=len(self.posteriors)), strict=True)
        return stacked([own.draws(count, np.random.default_rng(seed)) for own, seed in pairs])


def stacked(arrays: Sequence[Array], axis: int = 1) -> Array:
    """As `np.stack`, but a lone array is not copied."""
    if len(arrays) == 1:
        return arrays[0][(slice(None),) * axis + (None,)]
    return np.stack(arrays, axis)
