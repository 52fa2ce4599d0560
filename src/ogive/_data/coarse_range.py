"""A range that holds some values, and does not give the least or the greatest of them away."""

import numpy as np

from ogive._util.typing import Array

from .input_scaling import centre_and_scale


def coarse_range(values: Array) -> tuple[float, float]:
    """Each end is 1, 2, 4, 8, ... standard deviations from the mean: the fewest that will do."""
    centre, scale = centre_and_scale(values)
    if not scale:
        return centre, centre
    distances = np.array([centre - values.min(), values.max() - centre]) / scale
    below, above = scale * 2 ** np.ceil(np.log2(distances.clip(1)))
    return float(centre - below), float(centre + above)
