"""A greedy fit's features, and its terms put back into the user's units."""

from dataclasses import replace

import numpy as np

from ogive._data.features import Basis
from ogive._data.input_scaling import Scaling
from ogive._data.units import Units
from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array
from ogive.greedy import Factor, Term

from .dictionary import MONOMIAL, Neuron
from .path import Stage

# A monomial's base is the input itself if that is positive and varies by a fair share of its size.
# Otherwise the base is zero at this share of the range below the data.
SHIFT, MOST_RANGES = 0.02, 10.0


def _bases(scaling: Scaling) -> tuple[Array, Array]:
    """The bias and slope that take each standardised input to a base that is 2 at its least."""
    low, high = scaling.ends
    zero = -scaling.centres / scaling.scales
    natural = (low - zero > 1e-6 * (high - low)) & (low - zero < MOST_RANGES * (high - low))
    zero = np.where(natural, zero, low - SHIFT * (high - low))
    return -2 * zero / (low - zero), 2 / (low - zero)


def with_logarithms(units: Units) -> Units:
    """The same units, with the logarithm of each input's base as a further feature."""
    d = len(units.scaling.labels)
    builder, logs = Builder(d), []
    for source, bias, slope in zip(builder.inputs, *_bases(units.scaling), strict=True):
        logs += builder.add("log", [ONE, source], [bias - 1, slope])
    basis = Basis(
        builder.build(builder.inputs + logs), np.tile(np.arange(d), 2), np.zeros(2 * d, int)
    )
    return replace(units, basis=basis) if d else units


def readable(stage: Stage, units: Units) -> tuple[float, list[Term]]:
    """A stage's intercept and terms, in the units of the user's data."""
    intercept, *coefficients = (units.scale * stage.coefficients).tolist()
    return units.centre + intercept, [
        Term(coefficient, tuple(_factor(neuron, units.scaling) for neuron in term))
        for coefficient, term in zip(coefficients, stage.terms, strict=True)
    ]


def _factor(neuron: Neuron, scaling: Scaling) -> Factor:
    name, exponent, theta = neuron.shape.name, max(neuron.shape.degree, 1), neuron.theta
    inputs = np.array(neuron.reads) % len(scaling.labels)
    gain = 1.0
    if neuron.shape == MONOMIAL:  # exp(b + q log base) = exp(b) base^q
        name, exponent, gain = "power", theta[1], float(np.exp(theta[0]))
        theta = np.array(_bases(scaling))[:, inputs[0]]
    slopes = theta[1:] / scaling.scales[inputs]
    intercept = theta[0] - slopes @ scaling.centres[inputs]
    if abs(intercept) < 1e-12 * abs(theta[0]):
        intercept = 0.0
    if name == "cosine":  # the core computes a sine
        intercept = (intercept + np.pi / 2) % (2 * np.pi) - np.pi
    named = {scaling.labels[j]: slope for j, slope in zip(inputs, slopes.tolist(), strict=True)}
    return Factor(name, float(intercept), named, float(exponent), gain)
