"""Filling the missing values of a curve from its other values."""

import numpy as np

from ogive._util.typing import Array

from .output_transform import spreads

MOST_RANK, MOST_ROWS, N_ROUNDS = 40, 500, 20


def filled(Y: Array, known: Array) -> Array:
    """Each hole gets its conditional mean, in a normal distribution fitted to the other rows."""
    if known.all():
        return Y
    means = np.where(known, Y, 0).sum(axis=0) / known.sum(axis=0)
    Z = np.where(known, Y, means) - means
    stds = spreads(Z).clip(1e-300)
    Z /= stds
    fullest = np.zeros(len(Y), bool)
    fullest[np.argsort(-known.sum(axis=1), kind="stable")[:MOST_ROWS]] = True
    for step in range(N_ROUNDS):
        centre = Z[fullest].mean(axis=0)
        _, sizes, directions = np.linalg.svd(Z[fullest] - centre, full_matrices=False)
        rank = min(MOST_RANK, (len(sizes) + 1) // 2)
        directions, scatter = directions[:rank], np.diag(sizes[:rank] ** 2)
        # The first fillings are rough, and would pass for shapes if the noise started low.
        noise = max(np.sum(sizes[rank:] ** 2) / Z.shape[1], fullest.sum() * 0.3**step)
        for i in np.flatnonzero(~known.all(axis=1)):
            holes, own = directions[:, ~known[i]], directions @ (Z[i] - centre)
            prior = scatter - fullest[i] * np.outer(own, own)
            seen = own - holes @ (Z[i] - centre)[~known[i]]
            system = (np.eye(rank) - holes @ holes.T) @ prior + noise * np.eye(rank)
            Z[i, ~known[i]] = centre[~known[i]] + prior @ np.linalg.solve(system, seen) @ holes
    least = np.where(known, Y, np.inf).min(axis=0)  # a positive output stays so, for its logarithm
    return np.where(known, Y, (means + stds * Z).clip(np.where(least < 0, -np.inf, least / 2)))
