"""The mean and polynomials, as yardsticks for a fit. For classes they are logistic."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from ogive._data.input_scaling import make_scaling
from ogive._tables.columns import UNSEEN, Column
from ogive._tables.frames import positions
from ogive._util.typing import Array

from .held_out_scores import MEAN

DEGREES = {"linear": 1, "quadratic": 2}
MOST_DENSE = 100  # categories; a column with more has sparse indicators, which enter linearly
MOST_TERMS, MOST_CELLS = 1000, 10**8  # of a quadratic that has products as well as squares


def baselines(
    columns: Sequence[Column], X: Array, Y: Array, weight: Array, new: Array
) -> dict[str, Array]:
    """Each one's predictions at `new`, as rows by targets, by ordinary least squares."""
    answers = {}
    alike = positions(own.tobytes() for own in weight.T).values()  # targets that share one solve
    for name, known, asked in _designs(columns, X, new):
        answers[name] = np.empty((len(new), Y.shape[1]))
        for own in alike:
            fit = LinearRegression().fit(known, Y[:, own], weight[:, own[0]])
            answers[name][:, own] = fit.predict(asked).reshape(len(new), -1)
    return answers | {MEAN: np.tile(np.average(Y, 0, weight), (len(new), 1))}


def class_baselines(
    columns: Sequence[Column], X: Array, codes: Array, weight: Array, new: Array
) -> dict[str, Array]:
    """Each one's probabilities at `new`, as rows by classes, with scikit-learn's usual penalty."""
    shares = np.tile(np.bincount(codes, weight) / weight.sum(), (len(new), 1))
    answers = dict.fromkeys([*DEGREES, MEAN], shares)
    for name, known, asked in _designs(columns, X, new) if codes.any() else ():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = LogisticRegression(max_iter=300).fit(known, codes, weight / weight.mean())
        answers[name] = fit.predict_proba(asked)
    return answers


def _designs(columns: Sequence[Column], X: Array, new: Array) -> Iterator[tuple[str, Any, Any]]:
    """Each polynomial's name, and its terms at X and at `new`."""
    n, both = len(X), np.r_[X, new]
    many = [j for j, column in enumerate(columns) if len(column.categories or ()) > MOST_DENSE]
    indicators = many and OneHotEncoder(handle_unknown="ignore").fit(X[:, many]).transform(
        both[:, many]
    )
    both[:, many] = UNSEEN
    inputs = make_scaling(both[:n], columns)(both)
    for name, degree in DEGREES.items():
        terms: Any = _terms(inputs, degree, n)
        terms = sparse.hstack([sparse.csr_array(terms), indicators], "csr") if many else terms
        yield name, terms[:n], terms[n:]


def _terms(inputs: Array, degree: int, n_rows: int) -> Array:
    """A quadratic has only the squares if it has too few rows, or too little room, for products."""
    d, ones = inputs.shape[1], np.ones(len(inputs))
    if degree == 1:
        return np.c_[ones, inputs]
    full = (d + 1) * (d + 2) // 2 <= min(n_rows, MOST_TERMS, MOST_CELLS / n_rows)
    first, second = np.triu_indices(d) if full else (np.arange(d), np.arange(d))
    return np.c_[ones, inputs, inputs[:, first] * inputs[:, second]]
