"""A few polynomial terms that explain some runs, chosen from many by forward selection."""

from functools import cache
from itertools import combinations, product

import numpy as np

from ogive._util.typing import Array

MOST_TERMS = 1500  # to choose from


@cache
def _dictionary(d: int) -> tuple[Array, Array, Array]:
    """Each term's three columns and their powers, and the price in nats of choosing it.

    Terms of one shape share a price, which is lower for simple shapes and those with few terms.
    """
    shapes = [
        p for k in (1, 2, 3) for p in product(range(1, 7), repeat=k) if sum(p) <= 6 - (k > 1) * 2
    ]
    columns: list[tuple[int, ...]] = []
    powers, prices = [], []
    for shape in sorted(shapes, key=lambda shape: (len(shape), sum(shape))):
        if len(shape) > 1 and len(columns) + d ** len(shape) / len(shape) > MOST_TERMS:
            break
        own, pad = list(combinations(range(d), len(shape))), (0,) * (3 - len(shape))
        columns += [chosen + pad for chosen in own]
        powers += [shape + pad] * len(own)
        prices += [np.log(len(own) or 1) + 0.5 * sum(shape)] * len(own)
    return np.array(columns), np.array(powers), np.array(prices)


def term_values(U: Array, terms: Array | slice) -> Array:
    """Points by terms. Each is a product of Legendre polynomials with unit variance."""
    columns, powers, _ = _dictionary(U.shape[1])
    table = np.polynomial.legendre.legvander(2 * U - 1, 6) * np.sqrt(2 * np.arange(7) + 1)
    return table[:, columns[terms], powers[terms]].prod(axis=2)


def chosen_terms(U: Array, y: Array) -> tuple[Array, float]:
    """The terms, and the price in nats of having chosen them."""
    n, prices = len(y), _dictionary(U.shape[1])[2]
    values = term_values(U, slice(None))
    values -= values.mean(axis=0)
    rest, residuals = values.copy(), y - y.mean()
    least = 1e-14 * (residuals @ residuals) + 1e-300
    chosen: list[int] = []
    while len(chosen) < min(0.75 * n - 1, 40) and (error := residuals @ residuals) > least:
        sizes = np.einsum("ij,ij->j", rest, rest)
        gains = (residuals @ rest) ** 2 / (sizes + 1e-9) / error
        merits = -(n - len(chosen)) / 2 * np.log1p(-gains.clip(0, 1 - 1e-15)) - prices
        if sizes[best := int(np.where(sizes > 1e-8, merits, -np.inf).argmax())] <= 1e-8:
            break
        chosen.append(best)
        unit = rest[:, best] / np.sqrt(sizes[best])
        rest -= np.outer(unit, unit @ rest)
        residuals = residuals - unit * (unit @ residuals)
    kept = _pruned(values[:, chosen], y - y.mean(), prices[chosen], least)
    terms = np.array(chosen, int)[kept]
    # Their order does not matter, which makes a set cheaper to name than a list.
    return terms, float(np.sum(prices[terms] - np.log(np.arange(1, len(terms) + 1)) / 2))


def _pruned(values: Array, y: Array, prices: Array, least: float) -> Array:
    """The best of the sets that are left as the least useful term is dropped, again and again."""
    n, kept = len(y), np.ones(len(prices), bool)
    inverse = np.linalg.pinv(values.T @ values, hermitian=True)
    weights = inverse @ (values.T @ y)
    error = np.sum((y - values @ weights) ** 2) + least
    best, lowest = kept, np.inf
    for count in range(len(prices), 0, -1):
        cost = (n - count) / 2 * np.log(error / (n - count) / (y @ y / n)) + np.sum(
            prices[kept] + 1
        )
        if cost < lowest:
            best, lowest = kept.copy(), cost
        rises = np.where(kept, weights**2 / inverse.diagonal().clip(1e-300), np.inf)
        k = int(rises.argmin())
        column = inverse[k] / max(inverse[k, k], 1e-300)
        error, kept[k] = error + rises[k], False
        weights, inverse = weights - weights[k] * column, inverse - np.outer(inverse[k], column)
    return best
