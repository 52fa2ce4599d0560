"""A member for narrow peaks, such as spectral lines and resonances."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import ClassVar

import numpy as np

from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import State
from .protocol import Fit
from .sharp_features import Seed, SeededSum


@dataclass(frozen=True, kw_only=True)
class Peaks(SeededSum):
    """A peak is (1 + u^2)^-a, where u is a scaled distance along one or two inputs.

    That is Pearson's type VII: a Lorentzian at a = 1, and a Gaussian as a grows.
    """

    noun: ClassVar[str] = "peak"

    most_seeds: int = 8
    n_centres: int = 3  # the rows with the largest residuals, around which peaks are tried
    widths: tuple[float, ...] = (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, 0.015, 0.007)  # in stds
    most_paired_inputs: int = 4
    # The rows under a peak, so that it is never one row's error and gives no row's place away.
    least_support: float = 3.0

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        fit = super().fit(sample, rng, control, state)
        peaks = fit.graph.layers[-1].sources[1 + len(fit.reads) :]
        shapes = replace(fit.graph, outputs=peaks)(sample.read(fit.reads))
        if np.any(shapes.sum(axis=0) ** 2 < self.least_support * np.sum(shapes**2, axis=0)):
            raise UnsuitedError("a peak has narrowed to a row or two")
        return fit

    def search(self, inputs: Array, residuals: Array) -> Seed | None:
        (d, n), widths = inputs.shape, np.array(self.widths)
        axes = [
            *combinations(range(d), 1),
            *(combinations(range(d), 2) if d <= self.most_paired_inputs else ()),
        ]
        involved = np.array([[j in own for j in range(d)] for own in axes], np.float32)
        centres = inputs.T[np.argsort(-np.abs(residuals))[: self.n_centres]]
        # In float32, as centres by axes by widths by rows.
        squares = involved @ ((inputs - centres[:, :, None]) ** 2).astype(np.float32)
        shapes = 1 / (1 + squares[:, :, None] / widths[:, None].astype(np.float32) ** 2)
        shapes *= shapes
        sums, norms = shapes.sum(axis=-1), np.einsum("...i,...i", shapes, shapes)
        gains = (shapes @ residuals.astype(np.float32)) ** 2 / (norms - sums**2 / n + 1e-6)
        gains *= sums**2 > 1.5 * self.least_support * norms
        if not gains.max() > 0:
            return None
        centre, own, width = best = np.unravel_index(gains.argmax(), gains.shape)
        add = partial(_add, axes[own], centres[centre], widths[width])
        return Seed(
            shapes[best][None].astype(float), np.log(n * len(axes) * len(widths)) + 2.0, add
        )


def _add(
    axes: tuple[int, ...],
    centre: Array,
    width: float,
    builder: Builder,
    inputs: list[int],
    coefficients: Array,
) -> tuple[int, float]:
    squares = [
        builder.add("power", [ONE, inputs[j]], [-centre[j] / width, 1 / width], 2)[0] for j in axes
    ]
    logarithm = builder.add("log", squares, np.ones(len(squares)))
    return builder.add("exp", logarithm, -2.0)[0], coefficients[0]
