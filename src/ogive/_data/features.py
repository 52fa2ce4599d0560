"""Fixed functions of each single input, which the members read in place of the inputs.

Each kind of feature has unit variance on the data, and a member learns a prior variance for each
input and kind. All continue smoothly outside the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ogive._network.graph import ONE, Builder, Graph
from ogive._util.typing import Array

from .input_scaling import bulk_of


class Kind(IntEnum):
    """Kinds of feature, from plain to intricate. A member reads all of them up to some last one."""

    NONE = -1
    WARPED = 0  # the input, on a logarithmic scale where it is skewed or distant
    LINEAR = 1  # the input as it is, where that differs from the above
    QUADRATIC = 2
    COSINE = 3
    LOG_FROM_LOW = 4  # logarithms of the distance from just below the data
    LOG = 5  # and from just above it
    FINE_COSINE = 6  # for steps and kinks

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


QUANTILES = np.linspace(0, 1, 65)
N_KINDS = max(Kind) + 1
# Each kind's prior variance relative to the first, before any is learned.
KIND_VARIANCE = np.array([1, 0.3, 0.1, 0.1, 0.03, 0.03, 0.003])


@dataclass(frozen=True)
class Basis:
    graph: Graph  # standardised inputs to features
    column: Array  # each feature's input
    kind: Array


def plain_basis(n_inputs: int) -> Basis:
    """The inputs themselves."""
    builder = Builder(n_inputs)
    return Basis(builder.build(builder.inputs), np.arange(n_inputs), np.full(n_inputs, Kind.WARPED))


class Warp(NamedTuple):
    """asinh((x - centre) / width), which is logarithmic far from the centre."""

    centre: float
    width: float


@dataclass(frozen=True, kw_only=True)
class Features:
    """The settings from which a Basis is made. Distances are shares of half an input's range."""

    n_cosines: int = 8  # with amplitudes that fall as 1 / k^2
    n_fine_cosines: int = 16  # the next ones, which fall as 1 / k
    fine_cosine_rows: int = 400  # the fewest rows with which the fine cosines are used
    # Squares and cosines go on unchanged this far past the data, where new rows often lie, and
    # then level off within the margin.
    overshoot: float = 0.1
    margin: float = 0.2
    poles: tuple[float, ...] = (0.06, 0.01)  # how far outside the data the logarithms are infinite
    warp_gain: float = 0.1  # the gain in normal log likelihood per row that a warp must bring
    warp_widths: tuple[float, ...] = (1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)  # interquartile ranges
    measured_rows: int = 4096  # the rows on which warps are chosen and features are standardised

    def basis(self, X: Array, ends: Array, n_rows: int, hidden: Sequence[int] = ()) -> Basis:
        """For a sample X of `n_rows` standardised rows, whose least and greatest are `ends`.

        The features of the `hidden` inputs are laid out from `ends` and from means of five or
        more rows, so that they keep no row's value.
        """
        rows = np.sort(np.concatenate([X, ends]).T)
        for j in hidden:
            for group in np.array_split(rows[j, 1:-1], np.clip(len(X) // 5, 1, len(QUANTILES))):
                group[:] = group.mean()
        n_cosines = self.n_cosines + self.n_fine_cosines * (n_rows >= self.fine_cosine_rows)
        builder, outputs, kinds = Builder(X.shape[1]), [], []
        for source, x in zip(builder.inputs, rows, strict=True):
            bulk = bulk_of(x)
            values, own = self._add(builder, source, bulk, len(bulk) < len(x), n_cosines)
            outputs.append(values)
            kinds.append(tuple(own))
        raw = builder.build([value for values in outputs for value in values])(X).T
        sizes, mixings = list(map(len, kinds)), dict[int, Array]()
        firsts = np.cumsum([0, *sizes])
        for kind in set(kinds):  # inputs with the same kinds are standardised together
            alike = [j for j, own in enumerate(kinds) if own == kind]
            own_raw = raw[firsts[alike, None] + np.arange(len(kind))]
            mixings.update(zip(alike, self._standardisers(own_raw, np.array(kind)), strict=True))
        features = []
        for j, values in enumerate(outputs):
            features += builder.add_unordered("identity", [ONE, *values], mixings[j])
        every_kind = np.array([kind for own in kinds for kind in own], int)
        return Basis(builder.build(features), np.arange(len(kinds)).repeat(sizes), every_kind)

    def _warp(self, values: Array) -> Warp | None:
        """The warp that makes an input's sorted values look most normal, if any does."""
        x = values[1:-1][(QUANTILES * (len(values) - 3)).astype(int)]
        spread = x[48] - x[16]
        # Most inputs are plainly neither long-tailed nor lopsided, which saves the search.
        if x[-1] - x[0] <= 3.5 * min(spread, 1.2 * (x[32] - x[0]), 1.2 * (x[-1] - x[32])):
            return None
        if spread == 0 or np.count_nonzero(np.diff(x)) < 5:
            return None
        centres = np.repeat(x[[0, 32, -1]], len(self.warp_widths))
        # Ties would draw the width to zero, so it stays above the distance to the next value.
        distance = np.abs(x - centres[:, None])
        nearest = np.where(distance > 0, distance, np.inf).min(axis=1)
        widths = np.maximum(np.tile(spread * np.array(self.warp_widths), 3), nearest)
        z = (x - centres[:, None]) / widths[:, None]
        # The negative log likelihood per row, if asinh(z) is normal.
        cost = np.log(np.arcsinh(z).std(axis=1) * widths) + 0.5 * np.log1p(z * z).mean(axis=1)
        best = cost.argmin()
        worthwhile = cost[best] < np.log(x.std()) - self.warp_gain
        return Warp(centres[best], widths[best]) if worthwhile else None

    def _add(
        self, builder: Builder, source: int, x: Array, has_distant: bool, n_cosines: int
    ) -> tuple[list[int], list[Kind]]:
        """Add the functions of an input, given the sorted bulk of its values.

        Returns their values and kinds.
        """
        values, kinds = [source], [Kind.WARPED]
        ends, n_levels = x[[0, -1]], 1 + int(np.count_nonzero(x[1:] != x[:-1])) + has_distant
        if n_levels <= 2:
            return values, kinds
        if warp := self._warp(x):
            centre, width = warp
            (warped,) = builder.add("asinh", [ONE, source], [-centre / width, 1 / width])
            values, kinds = [warped, source], [Kind.WARPED, Kind.LINEAR]
            source, ends = warped, np.arcsinh((ends - centre) / width)
        elif has_distant:
            values = [self._drawn_in(builder, source, ends), source]
            kinds = [Kind.WARPED, Kind.LINEAR]
        low, high = ends.tolist()
        slope = 2 / (high - low)
        bias = -1 - slope * low  # t = bias + slope x spans [-1, 1]
        reach = 1 + self.overshoot  # the next value is t / reach until it levels off
        (t,) = builder.add("limit", [ONE, source], [bias / reach, slope / reach], self.margin)
        values += builder.add("power", [t], 1.0, 2)
        kinds += [Kind.QUADRATIC]
        if n_levels > 3:
            counts = range(1, min(n_cosines, 2 * n_levels - 4) + 1)
            stretch, quarter = reach / (1 + self.margin), np.pi / 2
            phases = [(quarter * (1 + k), quarter * k * stretch) for k in counts]
            values += builder.add("sine", [ONE, t], phases)
            kinds += [Kind.COSINE] * min(len(counts), self.n_cosines)
            kinds += [Kind.FINE_COSINE] * (len(counts) - self.n_cosines)
            edges = [((1 + s * bias) / p, s * slope / p) for s in (1, -1) for p in self.poles]
            values += builder.add("log", [ONE, source], edges)
            kinds += [Kind.LOG_FROM_LOW] * len(self.poles) + [Kind.LOG] * len(self.poles)
        return values, kinds

    def _drawn_in(self, builder: Builder, source: int, ends: Array) -> int:
        """Add a value that is linear in an input around its bulk, and logarithmic beyond."""
        reach, width = (1 + self.margin) * (ends[1] - ends[0]) / 2, self.margin
        t = np.array([-ends.mean(), 1]) / reach
        inside = builder.add("limit", [ONE, source], t, 0.0)
        above, below = builder.add("hinge", [ONE, source], np.array([t, -t]) - [1, 0], 1.0)
        tails = builder.add("log", [above, below], np.eye(2) / width)
        return builder.add("identity", inside + tails, [1, width, -width])[0]

    def _standardisers(self, raw: Array, kind: Array) -> Array:
        """For each input, weights on a bias and its raw functions that give its features.

        `raw` is inputs by functions by rows. Squares are made orthogonal to the input, and cosines
        to both, so that each kind is switched on only for what the simpler ones cannot do.
        """
        mean = raw.mean(axis=2, keepdims=True)
        raw -= mean
        covariance = raw @ raw.mT / raw.shape[2]
        sizes = np.ones(len(kind))
        for cosines, first, decay in (Kind.COSINE, 1, 2), (Kind.FINE_COSINE, 1 + self.n_cosines, 1):
            (at,) = np.nonzero(kind == cosines)
            sizes[at] = (float(first) + np.arange(len(at))) ** -decay
        mixing = np.diag(sizes)[None].repeat(len(raw), axis=0)
        projected = (kind == Kind.QUADRATIC) | (kind == Kind.COSINE)
        for simple in np.flatnonzero((kind == Kind.WARPED) | (kind == Kind.QUADRATIC)):
            own, later = mixing[:, [simple]], projected & (kind > kind[simple])
            overlap = mixing @ (covariance @ own.mT)
            mixing[:, later] -= overlap[:, later] / (overlap[:, [simple]] + 1e-12) * own
        variances = ((mixing @ covariance) * mixing).sum(axis=2) @ (kind[:, None] == kind)
        mixing /= np.sqrt(np.maximum(variances, 1e-8))[..., None]
        return np.concatenate([-mixing @ mean, mixing], axis=2)
