"""What every kind of member provides: a Candidate to be fitted, and the Fit that results."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ogive._data.sample import Sample
from ogive._network.graph import Graph
from ogive._util.runner import Control
from ogive._util.typing import Array

CHOICE_PRICE = 0.5  # nats for each variance, length scale or term that was chosen to suit the data


class WeightPosterior(Protocol):
    """A Gaussian posterior over a member's weights, given by a square root of its covariance."""

    @property
    def dimension(self) -> int:
        """The number of standard normal values that make one draw."""

    def deviations(self, normals: Array, threads: int) -> Array:
        """The linear map from rows of such values to rows of draws, less the posterior's mean.

        A draw has an entry for each weight of the member's graph after its frozen layers.
        """


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A candidate fitted to a Sample, in the sample's standard units."""

    name: str
    reads: Array  # the features that are its graph's inputs
    graph: Graph
    posterior: WeightPosterior
    fitted: Array  # for each of the sample's stored rows
    leverages: Array  # each such row's influence on its own fitted value
    noise: float  # a variance
    evidence: float | None = None  # the log marginal likelihood, if it has one
    # Rows that it did not see, or that one of its bags did not, and the outputs of that on them.
    held_out: Array = field(default_factory=lambda: np.empty(0, int))
    held_out_fitted: Array = field(default_factory=lambda: np.empty(0))
    n_bags: int = 1  # that it is the mean of
    n_determined: float = 0.0  # how many of its weights the data determine
    # How many variances, length scales or terms were chosen to suit the data. The evidence takes
    # those as given, so it flatters a fit that has many.
    n_chosen: float = 0.0
    unevenness: float = 0.0  # the variance over the rows of the logarithm of the noise
    prior: Any = None  # the Prior on its weights, if the evidence loop fitted them
    state: Any = None  # from which its candidate can resume

    @property
    def merit(self) -> float:
        """The evidence, less a price for what was chosen."""
        assert self.evidence is not None
        return self.evidence - CHOICE_PRICE * self.n_chosen

    def on(self, sample: Sample) -> "Fit":
        """The same fit, on a sample that may store more rows after those that it was fitted to."""
        if not (n_more := len(sample.y) - len(self.fitted)):
            return self
        fitted = self.graph(sample.read(self.reads))[:, 0]
        return replace(self, fitted=fitted, leverages=np.pad(self.leverages, (0, n_more)))

    def scored_on(self, sample: Sample, threads: int) -> "Fit":
        """The same, with the likelihood of all the later rows added to its evidence."""
        assert self.evidence is not None
        later = slice(len(self.fitted), None)
        fitted = sample.predict(self.reads, self.graph, later, threads)
        gain = sample.log_likelihood(later, fitted, self.noise)
        return replace(self.on(sample), evidence=self.evidence + gain)


@dataclass(frozen=True, kw_only=True)
class Candidate(ABC):
    """A member before it is fitted: a kind of model, with its settings.

    A new kind needs only `fit`. The other methods let the ensemble suit it to a table's size.
    """

    # With evidence, it is fitted to more and more of the rows for as long as it does well, and is
    # weighed by how well. Without, it is tried on all of them but some that it holds out, and
    # followed up if it earns a share on those.
    has_evidence: ClassVar[bool] = True
    # Whether it can be fitted to a sample's stream: rows whose features are not stored.
    streams: ClassVar[bool] = False
    # If not, it is tried only under least squares. See working_response.py.
    takes_any_likelihood: ClassVar[bool] = False

    rounds: int = 25  # of its optimiser
    least_rows: int = 0  # without which it is not tried
    inputs: tuple[int, ...] | None = None  # those that it reads, if not all
    keeps_all_inputs: bool = False  # however many there are
    essential: bool = False  # whether it is fitted however large the table, or short the time
    # Leaders are fitted first, and what they achieve decides how much is spent on the others.
    leads: bool = False
    usual_share: float = 0.0  # with no evidence: what it tends to deserve on measured tables

    @abstractmethod
    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: Any = None
    ) -> Fit:
        """Fit afresh, or resume from an earlier Fit's `state`.

        It is left out of the average if this raises FloatingPointError or UnsuitedError.
        """

    @property
    def relative_time(self) -> float:
        """Roughly how long it takes, where a shallow network takes one."""
        return 1.0

    def n_weights(self, sample: Sample) -> float:
        """Roughly how many weights it has, or infinity if that is not known in advance."""
        return math.inf

    def resumed(self, rounds: int) -> Self:
        """Set to go on from an earlier fit for so many rounds."""
        return replace(self, rounds=rounds)

    def resized(self, factor: float) -> Self | None:
        """A version with about this many times the neurons, or None if it has only one size."""
        return None

    @property
    def resumes_resized(self) -> bool:
        """Whether a larger version can resume from this one's state."""
        return False

    def cheapened(self, share: float) -> Self:
        """A quicker version, for when it only has to be ranked. At a share of 0 it is unchanged."""
        return self

    def follow_ups(self, count: int) -> list[Self]:
        """Up to `count` more to fit, if this one has no evidence and earns a share on trial.

        If its Fit has a state, they resume from that and replace it. Otherwise they join it.
        """
        return []

    def affords_all_inputs(self, sample: Sample) -> bool:
        """Whether it stays quick on a sample with a few dozen to a few hundred inputs."""
        return False

    def restricted(self, inputs: tuple[int, ...]) -> Self:
        """A version that reads only these inputs."""
        return replace(self, inputs=inputs)


def part_way(start: int, end: int, share: float) -> int:
    """The whole number at this share of the way from `start` to `end`."""
    return round(start + (end - start) * share)
