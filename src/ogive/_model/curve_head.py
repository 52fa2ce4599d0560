"""The head of a curve or a field: every output follows from a few fitted ones, its anchors.

On the link's scale, the error of the outputs at a row is

    W (T D L u + N L v) + leftover

W holds the loadings. D holds each anchor's posterior standard deviation, and T carries an error on
to the anchors that read it. N holds their noise. L L' is the correlation of their residuals. u and
v are independent, with unit variance. The leftover is what no sum of the loadings can show.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive._analysis.surrogate import Output
from ogive._util.typing import Array

from .head import Head, Independent, Joint
from .posterior import Posterior
from .readout import Readout
from .target import Target

CHUNK_VALUES = 2**22  # in memory at a time
# On D. Each anchor's spread has a margin of its own, which is more than a sum of them needs.
CALIBRATION = 0.8


@dataclass(frozen=True, eq=False)
class Anchored:
    """All standard deviations are on the link's scale.

    Attributes
    ----------
    names : sequence of str
        Of the outputs.
    readout : Readout
    spreads : ndarray
        Each output's standard deviation over the table.
    leftovers : ndarray
        For each output, the standard deviations of what the anchors leave out: in the first row of
        the conditional mean, and in the second of the noise.
    mixing : ndarray
        L, as anchors by anchors.
    effects : ndarray
        Columns by anchors by anchors: the mean products of the anchors' changes, each over its
        `scale`, when a column takes another row's value.
    """

    names: Sequence[str]
    readout: Readout
    spreads: Array
    leftovers: Array
    mixing: Array
    effects: Array

    @property
    def loadings(self) -> Array:
        """Outputs by anchors."""
        return self.readout.weights[:, 1:]

    def standard_loadings(self, targets: Sequence[Target]) -> Array:
        """Each output's change in its own spreads, for each anchor's change by its `scale`."""
        changes = self.loadings * [target.scale for target in targets]
        return changes / np.where(self.spreads > 0, self.spreads, np.inf)[:, None]

    def nearest(self, targets: Sequence[Target]) -> Array:
        """For each output, the position of the anchor that moves it most."""
        return np.abs(self.standard_loadings(targets)).argmax(axis=1)

    def outputs(self, targets: Sequence[Target]) -> list[Output]:
        z = self.readout.linear(np.array([[target.centre for target in targets]]))
        noises = np.hypot.reduce(self.loadings * [t.noise.std for t in targets] @ self.mixing, 1)
        noises = np.hypot(np.abs(noises), self.leftovers[1])
        scales, noises = (_half_width(self.readout, z, std)[0] for std in (self.spreads, noises))
        W = self.standard_loadings(targets)
        effects = np.transpose([np.sum(W @ own * W, axis=1) for own in self.effects]).clip(0)
        relevance = effects / effects.sum(axis=1, keepdims=True).clip(1e-300)
        figures = (values.tolist() for values in (self.readout.finish(z)[0], scales, noises))
        return list(map(Output, self.names, *figures, relevance))

    def single(self, k: int, targets: Sequence[Target]) -> tuple[Head, Sequence[Target]]:
        own = slice(k, k + 1)
        readout = replace(self.readout, weights=self.readout.weights[own], kept=range(1))
        parts = self.names[own], readout, self.spreads[own], self.leftovers[:, own]
        return Anchored(*parts, self.mixing, self.effects), targets

    def joint(self, posteriors: Sequence[Posterior], responses: Callable[[], Array]) -> Joint:
        return Curves(self, posteriors, responses())


def _half_width(readout: Readout, z: Array, std: Array) -> Array:
    """A standard deviation in the outputs' units, from one on the link's scale."""
    if readout.link == "identity":
        return std + np.zeros(z.shape)
    return readout.finish(z + std) / 2 - readout.finish(z - std) / 2


@dataclass(frozen=True)
class Curves:
    """The Joint of the outputs, which is normal on the link's scale."""

    head: Anchored
    posteriors: Sequence[Posterior]
    responses: Array  # T, for each row

    @property
    def mean(self) -> Array:
        return self.head.readout.finish(self._z)

    @property
    def std(self) -> Array:
        return _half_width(self.head.readout, self._z, self._z_std)

    def covariance(self) -> Array:
        divisor = np.where(self._z_std > 0, self._z_std, np.inf)
        shared = self.head.leftovers[0] / divisor
        correlation = shared[:, None] * shared
        for k, own in enumerate(self._means.posteriors):
            size = self._stds[:, k].clip(1e-150)
            parts = self._of_mean[:, :, k] @ self.head.loadings.T / divisor
            correlation += (own.covariance() / size / size[:, None])[..., None] * (
                parts[:, None] * parts
            )
        std, rows = self.std, np.arange(len(shared))
        correlation[rows, rows] = 1
        return correlation * (std[:, None] * std)

    def quantile(self, score: float) -> Array:
        return self.head.readout.finish(self._z + score * self._z_std)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        head, means = self.head, self._means
        scores = means.draws(count, rng) - means.mean[..., None]
        changes = self._of_mean @ (scores / np.where(self._stds > 0, self._stds, 1)[..., None])
        # One value for all of the rows, so that a draw of the mean is one function at any rows.
        leftover = head.leftovers[0][:, None] * rng.standard_normal((len(head.names), count))
        if self._noisy:
            changes += self._of_noise @ rng.standard_normal(changes.shape)
        z = head.loadings @ changes
        z += self._z[..., None]
        z += leftover
        if self._noisy:
            z += head.leftovers[1][:, None] * rng.standard_normal(z.shape)
        return head.readout.finish(z)

    @property
    def _noisy(self) -> bool:
        return self.posteriors[0].noisy

    @cached_property
    def _means(self) -> Independent:
        return Independent([replace(own, noisy=False) for own in self.posteriors])

    @cached_property
    def _stds(self) -> Array:
        return self._means.std

    @cached_property
    def _z(self) -> Array:
        return self.head.readout.linear(self._means.mean, self.posteriors[0].threads)

    @cached_property
    def _of_mean(self) -> Array:
        """T D L, for each row."""
        return CALIBRATION * self.responses * self._stds[:, None] @ self.head.mixing

    @cached_property
    def _of_noise(self) -> Array:
        """N L, for each row."""
        whole = Independent(self.posteriors).std
        shares = (self._stds / np.where(whole > 0, whole, 1)).clip(max=1)
        return (whole * np.sqrt(1 - shares**2))[..., None] * self.head.mixing

    @cached_property
    def _z_std(self) -> Array:
        head, factors = self.head, self._of_mean
        if self._noisy:
            factors = np.concatenate([factors, self._of_noise], axis=2)
        # Squares are summed in units of each output's spread, where they cannot overflow.
        units = np.where(head.spreads > 0, head.spreads, 1)
        loadings, variances = head.loadings.T / units, np.empty(self._z.shape)
        for rows in _chunks(len(factors), factors.shape[2] * len(units)):
            parts = factors[rows].swapaxes(1, 2) @ loadings
            variances[rows] = np.einsum("ikm,ikm->im", parts, parts)
        variances += np.sum((head.leftovers[: 1 + self._noisy] / units) ** 2, axis=0)
        return units * np.sqrt(variances)


def _chunks(n_rows: int, row_size: int) -> Iterator[slice]:
    step = max(CHUNK_VALUES // row_size, 1)
    return (slice(first, first + step) for first in range(0, n_rows, step))
