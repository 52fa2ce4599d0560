"""Ordinary least squares, as the yardstick for a fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

from ogive._data.scaling import make_scaling
from ogive._tables.columns import UNSEEN, Column
from ogive._util.typing import Array

DEGREES = {"linear": 1, "quadratic": 2}
MOST_DENSE = 100  # categories; a column with more has sparse indicators, which enter linearly
MOST_TERMS, MOST_CELLS = 1000, 10**8  # of a quadratic that has products as well as squares


def baselines(
    columns: Sequence[Column], X: Array, Y: Array, weight: Array, new: Array
) -> list[Array]:
    """For each degree, rows by targets: the predictions at `new` of a polynomial in the columns."""
    n, both = len(X), np.r_[X, new]
    many = [j for j, column in enumerate(columns) if len(column.categories or ()) > MOST_DENSE]
    indicators = many and OneHotEncoder(handle_unknown="ignore").fit(X[:, many]).transform(
        both[:, many]
    )
    both[:, many] = UNSEEN
    inputs = make_scaling(both[:n], columns)(both)

    def predictions(degree: int) -> Array:
        terms: Any = _terms(inputs, degree, n)
        terms = sparse.hstack([sparse.csr_array(terms), indicators], "csr") if many else terms
        fits = (LinearRegression().fit(terms[:n], y, w) for y, w in zip(Y.T, weight.T, strict=True))
        return np.transpose([fit.predict(terms[n:]) for fit in fits])

    return [predictions(degree) for degree in DEGREES.values()]


def _terms(inputs: Array, degree: int, n_rows: int) -> Array:
    """A quadratic has only the squares if it has too few rows, or too little room, for products."""
    d, ones = inputs.shape[1], np.ones(len(inputs))
    if degree == 1:
        return np.c_[ones, inputs]
    full = (d + 1) * (d + 2) // 2 <= min(n_rows, MOST_TERMS, MOST_CELLS / n_rows)
    first, second = np.triu_indices(d) if full else (np.arange(d), np.arange(d))
    return np.c_[ones, inputs, inputs[:, first] * inputs[:, second]]
