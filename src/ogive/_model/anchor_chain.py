"""A model's targets in order, where each may read the predictions of the first few."""

from collections.abc import Sequence

import numpy as np

from ogive import _core
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array

from .target import Target


def inputs_of(k: int, targets: Sequence[Target], columns: Sequence[Column]) -> list[Column]:
    """What target k reads: the model's columns, and then its parents."""
    n_parents = targets[k].basis.n_inputs - len(columns)
    return [*columns, *(Column(parent.name) for parent in targets[:n_parents])]


class Chain:
    def __init__(self, graphs: Sequence[Graph], n_columns: int) -> None:
        self.predictors = [_core.Predictor(graph.core, graph.weights) for graph in graphs]
        self.widths, self.n_columns = [graph.n_inputs for graph in graphs], n_columns
        self.n_parents = max(self.widths) - n_columns

    def __call__(self, X: Array, threads: int) -> tuple[list[Array], Array]:
        """Each target's predictions, and X with a further column for each parent."""
        if not self.n_parents:
            return self.each("predict", X, threads), X
        extended, values = np.empty((len(X), self.n_columns + self.n_parents), order="F"), []
        extended[:, : self.n_columns] = X
        for k in range(len(self.predictors)):
            values.append(self._one(k, "predict", extended, threads))
            if k < self.n_parents:
                extended[:, self.n_columns + k] = values[k]
        return values, extended

    def each(self, method: str, extended: Array, threads: int) -> list[Array]:
        """Each target's "predict" or "input_gradient", with its parents' values held as given."""
        return [self._one(k, method, extended, threads) for k in range(len(self.predictors))]

    def gradients(self, extended: Array, threads: int) -> Array:
        """Rows by targets by columns, through the parents too."""
        partials = self.each("input_gradient", extended, threads)
        return self._carried(np.stack([own[:, : self.n_columns] for own in partials], 1), partials)

    def responses(self, extended: Array, threads: int) -> Array:
        """Rows by targets by targets: the first's change, for a unit error in the second."""
        direct = np.tile(np.eye(len(self.predictors)), (len(extended), 1, 1))
        return self._carried(direct, self.each("input_gradient", extended, threads))

    def _carried(self, changes: Array, partials: list[Array]) -> Array:
        """The chain rule, in place."""
        for k, own in enumerate(partials):
            if n := self.widths[k] - self.n_columns:
                changes[:, k] += np.einsum("ip,ipj->ij", own[:, -n:], changes[:, :n])
        return changes

    def _one(self, k: int, method: str, extended: Array, threads: int) -> Array:
        X = extended[:, : self.widths[k]]
        result, finite = getattr(self.predictors[k], method)(X, threads)
        if not finite:
            checks.require_finite(X[:, : self.n_columns], "X", allow_nan=True)
        return result
