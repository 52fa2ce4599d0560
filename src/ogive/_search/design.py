"""First runs that fill a region."""

import numpy as np

from ogive._util.typing import Array

from .region import Region

# The most runs in a hypercube whose discrepancy is lowered, and that are chosen to lie far apart.
# Both take time that grows quickly, and gain little on more.
MOST_OPTIMISED, MOST_CHOSEN = 100, 2000


def design(region: Region, n: int, rng: np.random.Generator, taken: Array | None = None) -> Array:
    """A Latin hypercube if it is allowed and has no repeats. Otherwise points far apart.

    They keep away from any points that are `taken`, and repeat only once all have been used.
    """
    from scipy.stats import qmc  # slow to import

    if taken is None or not len(taken):
        taken, varies = np.empty((0, len(region.axes))), region.counts > 1
        improve = "random-cd" if 2 < n <= MOST_OPTIMISED and 1 < varies.sum() <= 30 else None
        shares = np.zeros((n, len(varies)))
        if not (region.linear or region.conditions):
            shares[:, varies] = qmc.LatinHypercube(
                varies.sum(), optimization=improve, rng=rng
            ).random(n)
            if len(np.unique(points := region.spread(shares), axis=0)) == n:
                return points
    pool = np.unique(region.draws(max(min(100 * n, 4000), 8 * n), rng), axis=0)
    pool = rng.permutation(pool)
    return (
        _far_apart(region, pool, n, taken) if n <= MOST_CHOSEN else pool[np.arange(n) % len(pool)]
    )


def _far_apart(region: Region, pool: Array, n: int, taken: Array) -> Array:
    """Each next point is the least crowded by those before it, as charges that repel."""

    def crowding(others: Array) -> Array:
        return np.sum((region.squared_distances(pool, others) + 1e-12) ** -power, axis=1)

    power = min(max(int(np.sum(region.counts > 1)), 2), 8)
    total, chosen = crowding(taken), []
    for _ in range(n):
        chosen.append(pool[total.argmin()])
        total += crowding(chosen[-1][None])
    return np.array(chosen)
