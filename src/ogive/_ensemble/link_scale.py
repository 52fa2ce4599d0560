"""The inner scale of a link, on which the members are fitted and averaged.

There, a row's value is offset + centre + gain * (a member's output). The centre is the best
constant, so that the members' priors of zero stand for no effect.
"""

from dataclasses import dataclass, replace

import numpy as np

from ogive._data.replicates import Replicates
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._likelihoods.base import Likelihood
from ogive._likelihoods.gaussian import Gaussian
from ogive._model.link import Link
from ogive._model.noise import Noise
from ogive._model.target import Limits
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.typing import Array

from .family_fit import Predictions, measure_family
from .leave_one_out import LeftOut
from .noise_measurement import (
    FindVariation,
    Residuals,
    explained_share,
    measure_linked_noise,
    measure_noise,
)

# How far the average may go past its range on the rows: downwards, and upwards. An exponential is
# held close above, where it grows quickly.
REACH = {"exp": (4.0, 1.0)}
USUAL_REACH = 6.0, 6.0
LIMIT_MARGIN = 0.2


@dataclass(frozen=True)
class LinkedScale:
    link: Link
    kind: str | None = None  # of target, if its outcomes follow a Family
    offsets: Array | None = None  # for each row, such as the odds of a class's rivals

    def with_offsets(self, sample: Sample, y: Array, replicates: Replicates) -> Sample:
        """`y` is the target at each of the whole table's settings, in the link's units."""
        offsets = self._merged_offsets(replicates) / sample.likelihood.gain
        weight = replicates.weights
        return replace(sample, offset=offsets + _best_shift(sample.likelihood, y, offsets, weight))

    def inner_units(
        self, units: Units, sample: Sample, replicates: Replicates, fitted: Array
    ) -> tuple[Units, Limits]:
        """The members' centre and scale, and their limits, given their average's outputs.

        Priors pull an average a little off its level. The centre puts that back, so the fitted rate
        of an event is the observed one.
        """
        assert sample.offset is not None
        gain, offsets = sample.likelihood.gain, sample.offset[: len(fitted)]
        centre = gain * offsets[0] - self._merged_offsets(replicates)[0]
        if not sample.stream:  # whose stored rows would give a noisier level than the fit's own
            centre += gain * _best_shift(
                sample.likelihood, sample.y, offsets + fitted, sample.weight
            )
        below, above = REACH.get(self.link.activation, USUAL_REACH)
        low, high = centre + gain * fitted.min() - below, centre + gain * fitted.max() + above
        limits = Limits(float(low), float(high), LIMIT_MARGIN)
        return replace(units, centre=float(centre), scale=gain), limits

    def measure(
        self, rows: Rows, left: LeftOut, inner: Units, find: FindVariation
    ) -> tuple[Noise, float]:
        """The noise, and the share of the variance that is explained."""
        link, own = self.link, rows[left.rows]
        values = inner.centre + inner.scale * left.outputs
        mean = Link(link.activation)(
            values + (0 if self.offsets is None else self.offsets[left.rows])
        )
        y = (own.y - link.low) / link.span
        residuals = Residuals(y, mean, np.zeros(len(y)), own.observations)
        if self.kind:
            predictions = Predictions(y, mean, left.leverages, own.weight)
            family = measure_family(self.kind, predictions)
            noise = measure_linked_noise(family, link, predictions, find)
        else:
            noise = measure_noise(residuals, Gaussian(), link.low, link.span, 0.0, find)
        return noise, explained_share(residuals)

    def through_link(self, member: Graph, inner: Units) -> Graph:
        """A member's graph, continued to the mean in the link's units."""
        builder = Builder(member.n_inputs)
        output = builder.graft(member, builder.inputs)
        weights = [inner.centre, inner.scale]
        return builder.build(builder.add(self.link.activation, [ONE, *output], weights))

    def _merged_offsets(self, replicates: Replicates) -> Array:
        setting, weight = replicates.setting, replicates.rows.weight
        offsets = 0.0 if self.offsets is None else self.offsets
        return np.bincount(setting, weight * offsets) / replicates.weights


def _best_shift(likelihood: Likelihood, y: Array, outputs: Array, weight: Array) -> float:
    """The constant that is best added to some outputs, by Fisher scoring in bounded steps."""
    shift = 0.0
    for _ in range(50):
        terms = likelihood.terms(y, outputs + shift, weight)
        step = float(np.clip(likelihood.gain * terms.slopes.sum() / terms.weights.sum(), -1, 1))
        shift -= step / likelihood.gain
        if abs(step) < 1e-6:
            break
    return shift
