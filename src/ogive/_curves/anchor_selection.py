"""Choosing the anchors of a table's targets, or finding that they are better fitted apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._tables.columns import Column
from ogive._util.typing import Array

from .components import Components
from .kernel_ridge import KernelRidge
from .output_transform import OutputTransform, is_steady, spreads

# The error of a real fit at new rows. It takes an output's position, its values on the link's scale
# with NaN in rows to leave out, and the link's slopes there.
Probe = Callable[[int, Array, Array], float]


class Plan(NamedTuple):
    """Every value is on the link's scale."""

    transform: OutputTransform
    anchors: Array  # their positions among the outputs, the easiest to predict first
    values: Array  # rows by anchors
    weights: Array  # outputs by an offset and then the anchors
    spreads: Array  # of the outputs
    leftovers: Array  # as in Anchored
    unlike: Array  # whether each row's curve has a shape that no other has


@dataclass(frozen=True, kw_only=True)
class AnchorSelection:
    """When targets share anchors, and how many.

    The leftover is what the anchors cannot show of a new curve. It is measured against the error
    of separate fits, which comes from a few real ones.
    """

    bounds: tuple[float, float] = (-np.inf, np.inf)  # on every output
    drops_suspects: bool = False
    filters_noise: bool = True  # whether an anchor's values are those of the nearest components
    least_outputs: int = 16
    least_rows: int = 10
    n_probes: int = 3
    # Anchors are added until the leftover is the first share of that error. Beyond the usual
    # number, they are added only until it is the second.
    wanted_leftover: float = 0.06
    allowed_leftover: float = 0.7
    own_leftover: float = 0.1  # of its own spread, that is wanted for each output however small
    usual_anchors: int = 15
    most_anchors: int = 64
    # An anchor reads the predictions of the first ones, its parents, unless its error then looks
    # so many times larger. Errors that it inherits tend to look larger than they are.
    least_parents: int = 3
    most_parents: int = 8
    n_comparisons: int = 3
    most_inherited: float = 1.8
    # With a leftover above this share, the targets are fitted apart if they are affordable or
    # have less than half of their variance in common.
    apart_leftover: float = 1.3
    affordable_outputs: int = 100
    component_rows: int = 600
    pilot_rows: int = 300
    pilot_outputs: int = 256

    def __call__(self, X: Array, Y: Array, columns: Sequence[Column], probe: Probe) -> Plan | None:
        first, copies = _distinct(Y)
        if len(first) < self.least_rows:
            return None
        X, Y, n_outputs = X[first], Y[first], Y.shape[1]
        rows, outputs = _evenly(len(Y), self.pilot_rows), _evenly(n_outputs, self.pilot_outputs)
        pilot = KernelRidge(X[rows], columns)
        transform = OutputTransform.of(Y, pilot, rows, outputs)
        if not transform.weights.any():
            return None
        scores, linked = transform.scores(Y), transform.linked(Y)
        components, usual = self._components(scores)
        if not usual.all():
            rows = np.flatnonzero(usual)[_evenly(usual.sum(), self.pilot_rows)]
            pilot = KernelRidge(X[rows], columns)

        def error_of(k: int) -> float:
            own = outputs[k]
            values, slopes = np.where(usual, linked[:, own], np.nan), transform.slopes(Y[:, own])
            return transform.weights[own] * probe(own, values[copies], slopes[copies])

        errors = np.sqrt(np.mean(pilot.residuals(scores[rows][:, outputs]) ** 2, axis=0))
        ratio = self._beside_pilot(errors, error_of)
        if not (count := self._count(components, ratio * np.sqrt(np.mean(errors**2)))):
            return None
        for i in np.flatnonzero(~usual):
            scores[i] = components.nearest_in_most_places(scores[i], count)
        anchors, filters = components.anchors(count)
        values = scores @ filters if self.filters_noise else scores[:, anchors]
        errors = pilot.residuals(values[rows]).std(axis=0)
        order = np.argsort(errors / values[rows].std(axis=0), kind="stable")
        anchors, values = anchors[order], values[:, order]

        # The loadings come from every row, and from here on all is in the link's own units.
        regressors, units = np.c_[np.ones(len(Y)), values][usual], transform.weights[anchors]
        fitted = np.linalg.lstsq(regressors, (linked - transform.centres)[usual])[0]
        fitted[:, transform.weights == 0] = 0
        loadings, centres = fitted[1:].T * units, transform.centres[anchors]
        weights = np.c_[transform.centres + fitted[0] - loadings @ centres, loadings]
        leftover = components.leftover_stds(count) / np.where(
            transform.weights, transform.weights, 1
        )
        # Where only noise is left, the mean misses just what the noise has put into the loadings.
        is_noise = count == components.n_above_noise < components.most
        shares = [(1 + count) / usual.sum(), 1] if is_noise else [1, 0]
        return Plan(
            transform,
            anchors,
            (centres + values / units)[copies],
            weights,
            spreads(linked[usual]) * (transform.weights > 0),
            np.outer(np.sqrt(shares), leftover),
            ~usual[copies],
        )

    def _components(self, scores: Array) -> tuple[Components, Array]:
        """Those of the usual rows, and whether each row is one."""
        rows, usual = _evenly(len(scores), self.component_rows), np.ones(len(scores), bool)
        most = min(self.most_anchors, 3 * scores.shape[1] // 4)
        components = Components(scores[rows], most)
        usual[rows] = ~components.unlike_the_rest()
        return components if usual.all() else Components(scores[rows[usual[rows]]], most), usual

    def _beside_pilot(self, errors: Array, error_of: Callable[[int], float]) -> float:
        """The error of real fits as a share of the pilot's, at outputs where most of that lies."""
        if not errors.any():
            return 0.0
        order, shares = np.argsort(errors), (np.arange(self.n_probes) + 0.5) / self.n_probes
        totals = np.cumsum(errors[order] ** 2)
        probed = np.unique(order[np.searchsorted(totals, shares * totals[-1])])
        ratios = np.array([error_of(k) / errors[k] for k in probed]).clip(max=1)
        return float(np.sqrt(np.mean(ratios**2)))

    def _count(self, components: Components, apart: float) -> int:
        """The number of anchors, or zero if the targets are better fitted apart."""
        leftovers = components.leftovers[: components.n_above_noise + 1]
        wanted, allowed = (
            int(np.sum(leftovers[:-1] > share * apart))
            for share in (self.wanted_leftover, self.allowed_leftover)
        )
        count = max(min(wanted, self.usual_anchors), allowed)
        affordable = components.scores.shape[1] <= self.affordable_outputs
        unrelated = leftovers[count] ** 2 > leftovers[0] ** 2 / 2
        poor = leftovers[count] > max(self.apart_leftover * apart, 1e-6 * leftovers[0])
        if poor and (affordable or unrelated):
            return 0
        steady, stds = is_steady(components.scores), components.scores.std(axis=0)
        for enough in range(count, min(self.usual_anchors, components.n_above_noise) + 1):
            if np.all((components.leftover_stds(enough) <= self.own_leftover * stds)[steady]):
                return enough
        return count


def _distinct(Y: Array) -> tuple[Array, Array]:
    """A row for each distinct curve, in an order of their own, and each row's place among those."""
    sizes = np.abs(Y).max(axis=0).clip(1e-300)
    keys = np.sum(Y / sizes * np.random.default_rng(0).normal(size=len(sizes)), axis=1)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _evenly(size: int, most: int) -> Array:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)
