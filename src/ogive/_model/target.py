"""What a model knows about one target: members on a shared basis, their limits, and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive._network.graph import ONE, Builder, Graph, chained, pruned, selected
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .interpolant import Interpolant
from .link import Link
from .noise import Noise


@dataclass(frozen=True, eq=False)
class Member:
    """One network in a model's average.

    Attributes
    ----------
    name : str
        Its architecture.
    weight : float
        Its share of the average.
    evidence : float or None
        The logarithm of its marginal likelihood, for the standardised target. It is None for a
        member that was not fitted by evidence.
    """

    name: str
    weight: float
    evidence: float | None
    reads: Array = field(repr=False)  # the features that are its graph's inputs
    graph: Graph = field(repr=False)  # from those features to the standardised target
    # F, where F'F is the posterior covariance of its weights after the frozen layers.
    factor: Array = field(repr=False)

    def changes(self, features: Array, threads: int) -> Array:
        """F J', of shape (rank, n_rows): the output's first-order change along each row of F."""
        graph = self.graph
        directions = np.zeros((len(self.factor), len(graph.weights)))
        directions[:, len(graph.weights) - self.factor.shape[1] :] = self.factor
        return graph.core.jacobian_times(graph.weights, features, threads, directions)[0]


class Limits(NamedTuple):
    """Soft bounds on a member's prediction.

    Between `low` and `high` it is left as it is. Past them it levels off smoothly, within `margin`
    times half their distance. At a distance D beyond the data, measured in the inputs' ranges,
    they move apart by a factor of sqrt(1 + (widening D)^2), so that a line can go on as a line.
    """

    low: float
    high: float
    margin: float
    widening: float = 0.0

    @property
    def middle(self) -> float:
        return self.low / 2 + self.high / 2

    @property
    def half(self) -> float:
        return self.high / 2 - self.low / 2


@dataclass(frozen=True, eq=False)
class Target:
    """The members' average is the sum of weight * limit(centre + scale * member).

    The prediction is link(average) + tail + interpolant, cut off at the bounds.

    Attributes
    ----------
    name : str
    members : sequence of Member
        The heaviest first.
    limits : Limits
    noise : Noise
    relevance : ndarray
        Each column's permutation importance, as a share: how much the prediction changes when the
        column takes another row's value.
    disagreement : float
        The factor on the spread between the members, in the posterior.
    misfit : float
        The standard deviation of an error that all the members share, in units of `scale`.
    tail : Target or None
        What rare outcomes add to the mean, if there are any. The members fit the other rows.
    suspects : sequence of int
        The positions of the training rows that had such an outcome, and so look like errors.
    effect_shifts : mapping
        For each column whose categories have random effects: the change in the first weights of
        `basis` that raises every category's effect by its posterior standard deviation.
    link : Link or None
        If there is one, then `centre`, `scale` and `limits` are on its inner scale.
    bounds : (float, float)
        Which may be infinite.
    monotone : Graph or None
        A network of the features that predicts in place of the average, if inputs are monotonic.
    interpolant : Interpolant or None
        For a target with no noise.
    explained : float or None
        The share of the target's variance that it should explain on new rows, by the fit's own
        estimate. It is near zero, or below, for a model that is no better than the mean.
    """

    name: str
    # From the model's numeric array to features. The last output is D^2, as in Limits.
    basis: Graph = field(repr=False)
    members: Sequence[Member]
    centre: float
    scale: float
    limits: Limits
    noise: Noise = field(repr=False)
    relevance: Array = field(repr=False)
    disagreement: float = 1.0
    misfit: float = 0.0
    tail: "Target | None" = field(default=None, repr=False)
    suspects: Sequence[int] = field(default=(), repr=False)
    effect_shifts: Mapping[int, Array] = field(default_factory=dict, repr=False)
    link: Link | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    monotone: Graph | None = field(default=None, repr=False)
    interpolant: Interpolant | None = field(default=None, repr=False)
    explained: float | None = None

    @property
    def units(self) -> tuple[float, float]:
        """A typical prediction and a typical change in it, whether or not there is a link."""
        if not self.link:
            return self.centre, self.scale
        centre, scale = np.array([self.centre]), np.array([self.scale])
        return float(self.link(centre)[0]), float(self.link.secant(centre, scale)[0]) * self.scale

    def graph(self, columns: Sequence[Column]) -> Graph:
        """The whole prediction as one graph, which Python, the C API and the exports share."""
        builder = Builder(len(columns))
        pairs = zip(builder.inputs, columns, strict=True)
        inputs = [_coded(builder, source, column.missing_codes) for source, column in pairs]
        values = builder.graft(self._mean, inputs)
        if self.tail:
            values += builder.graft(self.tail._mean, inputs)
        if self.interpolant:
            values += self.interpolant.add(builder, inputs)
        for side, bound in zip((1, -1), self.bounds, strict=True):
            if np.isfinite(bound):
                values = _cut_off(builder, values, bound, side)
        weights = [1.0] * len(values) + [0.0] * len(columns)
        # A missing value or a category must give a NaN derivative, even in an unused column.
        for source, column in zip(inputs, columns, strict=True):
            values += builder.add("fill" if column.categories is None else "match", [source], 0.0)
        return builder.build(builder.add("identity", values, weights))

    @property
    def _mean(self) -> Graph:
        builder = Builder(self.basis.n_inputs)
        *features, distance = builder.graft(self.basis, builder.inputs)
        if self.monotone:
            value = builder.graft(self.monotone, features)
        else:
            value = self._add_average(builder, [*features, distance])
        return pruned(builder.build(self.link.add(builder, *value) if self.link else value))

    @property
    def average(self) -> Graph:
        """From the outputs of `basis` to the members' average."""
        builder = Builder(len(self.basis.outputs))
        return builder.build(self._add_average(builder, builder.inputs))

    def _add_average(self, builder: Builder, basis: list[int]) -> list[int]:
        (*features, distance), limits = basis, self.limits
        outputs = [builder.graft(m.graph, [features[i] for i in m.reads])[0] for m in self.members]
        _, *limited = builder.graft(self.limiter, [distance, *outputs])
        weights = [limits.middle, *(limits.half * member.weight for member in self.members)]
        return builder.add("identity", [ONE, *limited], weights)

    def noise_at(self, X: Array, means: Array, threads: int = 1) -> Array:
        """The standard deviation of a usual outcome, at rows with these means."""
        if (family := self.noise.family) and (link := self.link):
            stds = link.span * np.sqrt(family.variance((means - link.low) / link.span))
        else:
            stds = self.noise.at(means)
        return stds * self._variation(X, threads)[:, 0] if self._variation else stds

    @cached_property
    def _variation(self) -> Graph | None:
        own = self.noise.variation
        return chained(selected(self.basis, own.reads), own.graph) if own else None

    @cached_property
    def limiter(self) -> Graph:
        """From D^2 and the members' outputs, to the widening factor and their limited outputs.

        Those are on a scale where the limits within the data are -1 and 1.
        """
        builder, limits = Builder(1 + len(self.members)), self.limits
        distance, *outputs = builder.inputs
        logarithm = builder.add("log", [distance], limits.widening**2)
        wider, narrower = builder.add("exp", logarithm, [[0.5], [-0.5]])
        weights = np.array([self.centre - limits.middle, self.scale]) / (limits.half or 1)
        limited = []
        for output in outputs:
            value = builder.add("identity", [ONE, output], weights)
            value = builder.add(
                "limit", builder.add("product", [narrower, *value]), 1, limits.margin
            )
            limited += builder.add("product", [wider, *value])
        return builder.build([wider, *limited])

    @cached_property
    def fourier_features(self) -> Graph:
        """Random Fourier features of the basis, whose squares add up to one.

        In the posterior they make the error that all members share a smooth function of the inputs.
        """
        builder, count = Builder(len(self.basis.outputs)), 12
        size = (count, len(builder.inputs))
        frequencies = np.random.RandomState(0).normal(0, 1.5 / size[1] ** 0.5, size)
        weights = np.c_[np.repeat([0, np.pi / 2], count), np.tile(frequencies, (2, 1))]
        sines = builder.add("sine", [ONE, *builder.inputs], weights)
        return builder.build(builder.add("identity", sines, np.eye(2 * count) / count**0.5))

    def raised(self, change: float) -> "Target":
        """A copy whose average is higher by so much."""
        if not self.monotone:
            return replace(self, centre=self.centre + change)
        builder = Builder(1)
        shift = builder.build(builder.add("identity", [ONE, 1], [change, 1]))
        return replace(self, centre=self.centre + change, monotone=chained(self.monotone, shift))

    def shifted(self, shift: Array) -> "Target":
        """A copy with `shift` added to the first weights of its basis."""
        weights = self.basis.weights + np.pad(shift, (0, len(self.basis.weights) - len(shift)))
        return replace(self, basis=replace(self.basis, weights=weights))

    def saw_missing(self, column: int) -> bool:
        """Whether the fit learned from missing values in this column."""
        return any(
            layer.activation == "is_missing" and column + 1 in layer.sources
            for layer in self.basis.layers
        )


def _cut_off(builder: Builder, parts: list[int], bound: float, side: int) -> list[int]:
    """The sum of the parts, or the bound if side * (sum - bound) is not positive.

    One of the two is taken times one and the other times zero, so rounding cannot pass the bound.
    """
    value = builder.add("sum", parts)
    inside = builder.add("hinge", [ONE, *value], [-side * bound, side], 0)
    outside = builder.add("identity", [ONE, *inside], [bound, -bound])
    return builder.add("sum", outside + builder.add("product", value + inside))


def _coded(builder: Builder, source: int, codes: Sequence[float]) -> int:
    """An input with NaN in place of its codes for a missing value."""
    if not codes:
        return source
    marks = builder.add("missing_if", [ONE, source], [[-code, 1] for code in codes])
    return builder.add("sum", [source, *marks])[0]
