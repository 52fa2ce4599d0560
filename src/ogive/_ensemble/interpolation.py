"""Making a fit pass through its rows, for a target that has no noise."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial import KDTree

from ogive._data.input_scaling import Scaling, make_scaling
from ogive._data.rows import Rows, labels
from ogive._model.interpolant import MOST_RUNS, Interpolant, cholesky
from ogive._model.noise import Noise
from ogive._model.target import Target
from ogive._network.graph import ONE, Builder, Graph
from ogive._tables.columns import Column
from ogive._util.typing import Array


@dataclass(frozen=True, kw_only=True)
class Interpolation:
    """A Matern process is fitted to the residuals, and the posterior is conditioned on the rows."""

    # Its length scales that are tried, in units of the usual distance between neighbouring rows.
    lengths: Sequence[float] = (0.5, 1.5, 4.0)
    least_relevance: float = 0.02  # so that rows which differ in any input are told apart
    n_frequencies: int = 32
    tolerance: float = 1e-5  # of the target's spread

    def check(self, name: str, rows: Rows) -> None:
        """Refuse rows that no model can pass through, before any time is spent on them."""
        if len(rows.y) > MOST_RUNS:
            raise ValueError(
                f"noise=0 takes up to {MOST_RUNS:,} distinct rows, but there are "
                f"{len(rows.y):,}. Leave noise unset: a fit to so many comes very near its rows"
            )
        setting = labels(rows.X.T)
        other = rows.y[np.unique(setting, return_index=True)[1]][setting]
        if len(differing := np.flatnonzero(rows.y != other)):
            first, second = sorted([rows.y[differing[0]].item(), other[differing[0]].item()])
            raise ValueError(
                f"noise is 0, but rows with the same inputs have {name} = {first!r} and "
                f"{second!r}. Leave noise unset, or correct those rows"
            )

    def __call__(self, target: Target, rows: Rows, columns: Sequence[Column]) -> Target:
        rows = rows[np.unique(labels(rows.X.T), return_index=True)[1]]  # one run of each setting
        scaling, exact = make_scaling(rows.X, columns), Noise.normal(0.0)
        if not (scaling.labels and target.scale):
            return replace(target, noise=exact)
        residuals = (rows.y - target.graph(columns)(rows.X)[:, 0]) / target.scale
        scales = np.sqrt(target.relevance + self.least_relevance / len(columns))[scaling.origin]
        points = scaling.graph(rows.X) * scales
        scales /= np.median(KDTree(points).query(points, 2)[0][:, 1]) or 1.0

        # A shorter length is always safer, so those below the list are there for close rows.
        best = None
        for length in [*sorted(self.lengths, reverse=True), *min(self.lengths) / 8 ** np.r_[1:4]]:
            if best and length < min(self.lengths):
                break
            with suppress(np.linalg.LinAlgError):
                trial = self._trial(scaling, scales / length, rows.X, residuals)
                best = trial if trial and (not best or trial[0] < best[0]) else best
        if not best:
            raise ValueError(
                f"noise is 0, but rows whose inputs cannot be told apart differ in {target.name}. "
                "Leave noise unset"
            )
        _, scales, kernels, coefficients = best
        waves = self._waves(scaling, scales, target.noise.std)
        interpolant = Interpolant(rows.X, kernels, target.scale * coefficients, waves)
        return replace(target, interpolant=interpolant, noise=exact)

    def _trial(
        self, scaling: Scaling, scales: Array, X: Array, residuals: Array
    ) -> tuple[float, Array, Graph, Array] | None:
        """For inverse lengths: the negative log evidence, those lengths, the kernels, and their
        coefficients. None if rounding keeps them from passing through the rows."""
        builder, points = Builder(X.shape[1]), scaling.graph(X) * scales
        inputs = builder.graft(scaling.graph, builder.inputs)
        # -|x - point|^2 / 2 is linear in x and in the sum of its squares.
        squares = [builder.add("power", [z], 1.0, 2)[0] for z in inputs]
        quadratic = builder.add("identity", squares, -0.5 * scales**2)
        exponents = np.c_[-0.5 * np.sum(points**2, axis=1), points * scales, np.ones(len(X))]
        kernels = builder.build(builder.add("matern", [ONE, *inputs, *quadratic], exponents))
        factor = cholesky(correlations := kernels(X))
        whitened = solve_triangular(factor, residuals, lower=True)
        coefficients = solve_triangular(factor.T, whitened)
        if np.abs(correlations @ coefficients - residuals).max() > self.tolerance:
            return None
        cost = len(X) / 2 * np.log(whitened @ whitened + 1e-300) + np.log(factor.diagonal()).sum()
        return float(cost), scales, kernels, coefficients

    def _waves(self, scaling: Scaling, scales: Array, std: float) -> Graph:
        builder, count = Builder(scaling.graph.n_inputs), self.n_frequencies
        rng, inputs = np.random.default_rng(0), builder.graft(scaling.graph, builder.inputs)
        # The Matern kernel's spectrum is Student's.
        frequencies = rng.normal(size=(count, len(scales))) * scales
        frequencies /= np.sqrt(rng.chisquare(3, (count, 1)) / 3)
        weights = np.c_[np.repeat([0, np.pi / 2], count), np.tile(frequencies, (2, 1))]
        sines = builder.add("sine", [ONE, *inputs], weights)
        return builder.build([builder.add("identity", [s], std / count**0.5)[0] for s in sines])
