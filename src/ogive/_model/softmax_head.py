"""The head of a classifier: from logits to the probability of each class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive._analysis.surrogate import Output
from ogive._util.typing import Array

from .head import Head, Independent, Joint
from .posterior import Posterior
from .readout import Readout
from .target import Target

Label = str | int | float | bool
N_NODES, N_DRAWS = 64, 1024  # for a probability's standard deviation, and for correlations


@dataclass(frozen=True, eq=False)
class Softmax:
    """The targets are the classes' logits. Two classes have one target: the second's logit.

    Attributes
    ----------
    labels : sequence of str, int, float or bool
    chosen : int or None
        The position of the only class whose probability is given, after `Model.only`.
    """

    labels: Sequence[Label]
    chosen: int | None = None

    def __post_init__(self) -> None:
        plain = tuple(x.item() if isinstance(x, np.generic) else x for x in self.labels)
        if odd := [label for label in plain if not isinstance(label, Label)]:
            raise TypeError(f"a class is {odd[0]!r}, but it must be text, a number or a boolean")
        object.__setattr__(self, "labels", plain)

    @cached_property
    def readout(self) -> Readout:
        n = len(self.labels)
        weights = np.diag([0.0, 1.0]) if n == 2 else np.eye(n, n + 1, 1)
        kept = range(n) if self.chosen is None else range(self.chosen, self.chosen + 1)
        return Readout(weights, kept, "softmax")

    @property
    def classes(self) -> tuple[Label, ...]:
        """The label of each output."""
        return tuple(self.labels[k] for k in self.readout.kept)

    def outputs(self, targets: Sequence[Target]) -> list[Output]:
        """Each probability depends on every logit, so they share one relevance. In that, a logit
        counts by how much of its class it explains."""
        weights = [max(target.explained or 0, 1e-3) for target in targets]
        relevance = np.average([target.relevance for target in targets], 0, weights)
        return [Output(str(label), 0.5, 0.25, 0.0, relevance) for label in self.classes]

    def single(self, k: int, targets: Sequence[Target]) -> tuple[Head, Sequence[Target]]:
        return replace(self, chosen=self.readout.kept[k]), targets

    def joint(self, posteriors: Sequence[Posterior], responses: Callable[[], Array]) -> Joint:
        return Probabilities(self.readout, Independent(posteriors))


@dataclass(frozen=True)
class Probabilities:
    """The Joint of the classes' probabilities.

    A class's log odds are z_k - log sum_j exp(z_j), over the other classes j. They are taken to be
    normal, with their first-order variance. For two classes that is exact.
    """

    readout: Readout
    logits: Independent

    @property
    def mean(self) -> Array:
        return self.readout(self.logits.mean)

    @property
    def std(self) -> Array:
        scores, weights = np.polynomial.hermite_e.hermegauss(N_NODES)
        centre, moments = self.quantile(0), np.zeros((2, *self._log_odds[0].shape))
        for score, weight in zip(scores, weights / weights.sum(), strict=True):
            change = self.quantile(score) - centre
            moments += weight * np.array([change, change**2])
        return np.sqrt((moments[1] - moments[0] ** 2).clip(0))

    def covariance(self) -> Array:
        F = self.draws(N_DRAWS, np.random.default_rng(0))
        F -= F.mean(axis=2, keepdims=True)
        F *= (self.std / np.linalg.norm(F, axis=2).clip(1e-300))[:, :, None]
        return np.moveaxis(F.transpose(1, 0, 2) @ F.transpose(1, 2, 0), 0, 2)

    def quantile(self, score: float) -> Array:
        mean, std = self._log_odds
        return np.exp(-np.logaddexp(0, -(mean + score * std)))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return self.readout.finish(self.readout.weights[:, 1:] @ self.logits.draws(count, rng))

    @cached_property
    def _log_odds(self) -> tuple[Array, Array]:
        """Their means and standard deviations."""
        z = self.readout.linear(self.logits.mean)
        variances = self.logits.std**2 @ self.readout.weights[:, 1:].T
        means, stds = np.empty((2, len(z), len(self.readout.kept)))
        for place, k in enumerate(self.readout.kept):
            others = np.delete(z, k, axis=1)
            total = np.logaddexp.reduce(others, axis=1)
            rest = np.exp(2 * (others - total[:, None])) * np.delete(variances, k, axis=1)
            means[:, place] = z[:, k] - total
            stds[:, place] = np.sqrt(variances[:, k] + rest.sum(axis=1))
        return means, stds
