"""Points that cover a table's rows, but do not give any of them away."""

import numpy as np

from ogive._util.typing import Array

LEAST_ROWS = 20  # in a cell
SPREAD = 1.1  # of the points, over that of the rows, so that the outer rows are covered too
OWN_SHARE = 0.1  # of each coordinate's variance in a cell, which is drawn apart from the others


def inducing_points(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """About `count` draws from a mixture of Gaussians, one for each cell of many rows.

    A point depends on its cell's rows only through their mean and covariance.
    """
    cells = _cells(rows[: max(count, 2 * LEAST_ROWS) * 2], rng)
    points, each = [], -(-count // len(cells))
    for cell in cells:
        mean = cell.mean(axis=0)
        deviations = (cell - mean) / np.sqrt(max(len(cell) - 1, 1))
        # Without the second part, points would show the span of a cell's rows among many inputs.
        together = rng.normal(size=(each, len(cell))) @ deviations
        apart = rng.normal(size=together.shape) * np.linalg.norm(deviations, axis=0)
        points.append(
            mean + SPREAD * (np.sqrt(1 - OWN_SHARE) * together + np.sqrt(OWN_SHARE) * apart)
        )
    return np.concatenate(points)


def _cells(rows: Array, rng: np.random.Generator) -> list[Array]:
    """The rows, halved along their main axis for as long as both halves are large enough."""
    if len(rows) < 2 * LEAST_ROWS:
        return [rows]
    centred, axis = rows - rows.mean(axis=0), rng.normal(size=rows.shape[1])
    for _ in range(4):  # power iteration
        axis = centred @ axis @ centred
        axis /= np.linalg.norm(axis) + 1e-300
    halves = np.array_split(rows[np.argsort(centred @ axis, kind="stable")], 2)
    return [cell for half in halves for cell in _cells(half, rng)]
