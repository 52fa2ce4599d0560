"""Taking out of a fitted anchor the figures that are one row's own.

For a single target such a figure is one number. But one run can be the highest at every anchor,
and the loadings would then turn the anchors' greatest values into that run's whole curve.
"""

from dataclasses import replace

import numpy as np

from ogive._data.coarse_range import coarse_range
from ogive._ensemble.assembly import usual_limits
from ogive._model.noise import Noise
from ogive._model.target import Target
from ogive._util.typing import Array

LEAST_ROWS = 5  # in any mean that is kept


def concealed(target: Target, y: Array, fitted: Array) -> Target:
    """`y` and `fitted` are the values and predictions at the rows that are not suspects."""
    noise, distinct = target.noise, np.unique(fitted)
    # The noise is tabulated at the means of groups of predictions, in place of single ones.
    n_groups = np.clip(len(distinct) // LEAST_ROWS, 1, len(noise.levels))
    levels = np.array([group.mean() for group in np.array_split(distinct, n_groups)])
    noise = replace(noise, levels=levels, stds=noise.at(levels))
    limits, tail = usual_limits(np.array(coarse_range(y))), target.tail
    if tail and len(target.suspects) < LEAST_ROWS:  # it would hold how far those few runs lie
        std = float(np.hypot.reduce(noise.at(fitted)) / len(fitted) ** 0.5)
        tail, noise = None, replace(noise, rare=None, std=std)
    elif tail:  # which fits the suspects' excess, and zero at the other rows
        reach = float(tail.scale * 2 ** np.ceil(np.log2(tail.limits.half / tail.scale)))
        limits_of_tail = tail.limits._replace(low=-reach, high=reach)
        tail = replace(tail, limits=limits_of_tail, noise=Noise.normal(tail.noise.std))
    return replace(target, limits=limits, noise=noise, tail=tail)
