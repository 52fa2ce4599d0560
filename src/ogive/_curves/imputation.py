"""Filling the missing values of a curve from its other values."""

import numpy as np

from ogive._util.typing import Array

from .row_weights import effective_count, spreads

MOST_RANK, MOST_ROWS, N_ROUNDS = 40, 500, 20


def filled(Y: Array, known: Array, weights: Array) -> Array:
    """Each hole gets its conditional mean, in a normal distribution fitted to the other rows."""
    if known.all():
        return Y
    means = weights @ np.where(known, Y, 0) / (weights @ known)
    Z = np.where(known, Y, means) - means
    stds = spreads(Z, weights).clip(1e-300)
    Z /= stds
    fullest = np.argsort(-weights * known.sum(axis=1), kind="stable")[:MOST_ROWS]
    counted = np.zeros(len(Y))  # each row's weight in that distribution
    counted[fullest] = weights[fullest]
    for step in range(N_ROUNDS):
        centre = np.average(Z, axis=0, weights=counted)
        weighted = np.sqrt(counted[fullest, None]) * (Z[fullest] - centre)
        _, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
        rank = min(MOST_RANK, (min(len(sizes), round(effective_count(counted))) + 1) // 2)
        directions, scatter = directions[:rank], np.diag(sizes[:rank] ** 2)
        # The first fillings are rough, and would pass for shapes if the noise started low.
        noise = max(np.sum(sizes[rank:] ** 2) / Z.shape[1], counted.sum() * 0.3**step)
        for i in np.flatnonzero(~known.all(axis=1)):
            holes, own = directions[:, ~known[i]], directions @ (Z[i] - centre)
            prior = scatter - counted[i] * np.outer(own, own)
            seen = own - holes @ (Z[i] - centre)[~known[i]]
            system = (np.eye(rank) - holes @ holes.T) @ prior + noise * np.eye(rank)
            Z[i, ~known[i]] = centre[~known[i]] + prior @ np.linalg.solve(system, seen) @ holes
    least = np.where(known, Y, np.inf).min(axis=0)  # a positive output stays so, for its logarithm
    return np.where(known, Y, (means + stds * Z).clip(np.where(least < 0, -np.inf, least / 2)))
