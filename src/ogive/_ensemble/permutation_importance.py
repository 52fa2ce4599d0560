"""How much each column matters to a fit, measured on the training rows.

A column's effect is the squared change in the prediction when it takes another row's value. For a
column that is closely tied to others, that makes rows which could never occur, where a fit may do
anything. So tied columns are swapped together, and share that effect.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from ogive import _core
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

N_ROWS = 256  # that are swapped
CLOSE = 0.7  # a correlation, plain or partial, that ties two inputs
MOST_INPUTS = 300  # of those with the largest effects, among which ties are sought


def relevance(
    fits: Sequence[Fit],
    weights: Array,
    sample: Sample,
    origin: Array,
    n_columns: int,
    threads: int = 1,
) -> Array:
    """Each column's share. `origin` gives the column of each standardised input."""
    owner, rows = origin[sample.column], sample.head(N_ROWS)
    alone = _effects(fits, weights, rows, owner, n_columns, threads)
    cluster = _clusters(sample, owner, alone)
    tied = np.bincount(cluster)[cluster] > 1
    if tied.any():
        together = _effects(
            fits, weights, rows, np.where(tied, cluster, -1)[owner], n_columns, threads
        )
        sums = np.bincount(cluster, alone)[cluster] + 1e-300
        alone = np.where(tied, together[cluster] * (alone / sums), alone)
    return alone / (alone.sum() or 1.0)


def _effects(
    fits: Sequence[Fit], weights: Array, rows: Sample, label: Array, size: int, threads: int
) -> Array:
    """The squared change in the average when the features with each label are swapped, but -1."""
    changes, most = np.zeros((size, len(rows.y))), 2 * np.ptp(rows.y)
    for fit, weight in zip(fits, weights, strict=True):
        present, own = _core.swap_effects(
            fit.graph.core, fit.graph.weights, rows.read(fit.reads), label[fit.reads], threads
        )
        changes[present] += weight * own.clip(-most, most)
    return np.sum(changes**2, axis=1)


def _clusters(sample: Sample, owner: Array, effects: Array) -> Array:
    """A label for each column, which tied columns share."""
    reads = sample.up_to(Kind.LINEAR)
    reads = reads[np.argsort(-effects[owner[reads]], kind="stable")[:MOST_INPUTS]]
    X = sample.head(8 * N_ROWS).read(reads)
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
    n, d = X.shape
    correlation = X.T @ X / n
    # On few rows, inputs look tied by chance. The ridge and the threshold allow for that.
    precision = np.linalg.inv(correlation + max(2 * d / n - 0.5, 1e-3) * np.eye(d))
    partial = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    close = np.maximum(np.abs(correlation), np.abs(partial)) > max(CLOSE, np.tanh(4 / n**0.5))
    first, second = owner[reads][np.array(close.nonzero())]
    if np.array_equal(first, second):
        return np.arange(len(effects))
    ties = np.zeros((len(effects), len(effects)), bool)
    ties[first, second] = True
    return connected_components(ties, directed=False)[1]
