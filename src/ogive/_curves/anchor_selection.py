"""Choosing the anchors of a table's targets, or finding that they are better fitted apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._tables.columns import Column
from ogive._util.typing import Array

from .components import Components
from .kernel_ridge import KernelRidge
from .output_transform import OutputTransform, is_steady
from .row_weights import capped, effective_count, root_mean_squares, sampled, spreads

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

    Below, leftover(k) is the root mean square of what k components leave of a new curve, and
    `apart` is the error of fitting each output separately, which comes from a few real fits.
    """

    bounds: tuple[float, float] = (-np.inf, np.inf)  # on every output
    drops_suspects: bool = False
    filters_noise: bool = True  # whether an anchor's values are those of the nearest components
    least_outputs: int = 16
    least_rows: int = 10  # distinct curves
    n_probes: int = 3  # real fits, from which `apart` is estimated
    # There are k = max(min(wanted, usual_anchors), allowed) anchors, for the least counts with
    #     leftover(wanted) <= wanted_leftover * apart
    #     leftover(allowed) <= allowed_leftover * apart
    wanted_leftover: float = 0.06
    allowed_leftover: float = 0.7
    usual_anchors: int = 15
    most_anchors: int = 64
    # k then rises, if some count up to usual_anchors gives every output however small
    #     its own leftover <= own_leftover * its standard deviation
    own_leftover: float = 0.1
    # After the first least_parents, an anchor also reads the predictions of up to most_parents of
    # the first ones. The first n_comparisons such anchors are fitted both ways, and keep them if
    #     expected error with parents <= most_inherited * expected error without
    # The geometric mean of those ratios decides for the rest. The bar is above one because
    # inherited errors tend to look larger than they are.
    least_parents: int = 3
    most_parents: int = 8
    n_comparisons: int = 3
    most_inherited: float = 1.8
    # The targets are fitted apart if leftover(k) > apart_leftover * apart, and also either
    #     the number of outputs <= affordable_outputs,  or  leftover(k)^2 > leftover(0)^2 / 2
    apart_leftover: float = 1.3
    affordable_outputs: int = 100
    # The sizes of the samples for the components, and for the pilot: a quick kernel ridge fit.
    component_rows: int = 600
    pilot_rows: int = 300
    pilot_outputs: int = 256

    def __call__(
        self, X: Array, Y: Array, row_weights: Array, columns: Sequence[Column], probe: Probe
    ) -> Plan | None:
        """The rows' weights are at most one. Copies of a curve count once, as the heaviest."""
        first, copies = _distinct(Y)
        if len(first) < self.least_rows:
            return None
        X, Y, w = X[first], Y[first], np.zeros(len(first))
        np.maximum.at(w, copies, row_weights)
        w, outputs = capped(w, self.least_rows), _evenly(Y.shape[1], self.pilot_outputs)

        def pilot_on(some: Array) -> tuple[Array, KernelRidge]:
            rows, weights = sampled(w[some], self.pilot_rows)
            return some[rows], KernelRidge(X[some[rows]], weights, columns)

        rows, pilot = pilot_on(np.arange(len(Y)))
        transform = OutputTransform.of(Y, w, pilot, rows, outputs)
        if not transform.weights.any():
            return None
        scores, linked = transform.scores(Y), transform.linked(Y)
        components, usual = self._components(scores, w)
        if not usual.all():
            rows, pilot = pilot_on(np.flatnonzero(usual))

        def error_of(k: int) -> float:
            own = outputs[k]
            values, slopes = np.where(usual, linked[:, own], np.nan), transform.slopes(Y[:, own])
            return transform.weights[own] * probe(own, values[copies], slopes[copies])

        errors = pilot.errors(scores[rows][:, outputs])
        ratio = self._beside_pilot(errors, error_of)
        if not (count := self._count(components, ratio * np.sqrt(np.mean(errors**2)))):
            return None
        for i in np.flatnonzero(~usual):
            scores[i] = components.nearest_in_most_places(scores[i], count)
        anchors, filters = components.anchors(count)
        values = scores @ filters if self.filters_noise else scores[:, anchors]
        errors = pilot.errors(values[rows]) / spreads(values[usual], w[usual])
        order = np.argsort(errors, kind="stable")
        anchors, values = anchors[order], values[:, order]

        # The loadings come from every row, and from here on all is in the link's own units.
        regressors, units = np.c_[np.ones(len(Y)), values][usual], transform.weights[anchors]
        roots, kept = np.sqrt(w[usual, None]), (linked - transform.centres)[usual]
        fitted = np.linalg.lstsq(roots * regressors, roots * kept)[0]
        fitted[:, transform.weights == 0] = 0
        loadings, centres = fitted[1:].T * units, transform.centres[anchors]
        weights = np.c_[transform.centres + fitted[0] - loadings @ centres, loadings]
        leftover = components.leftover_stds(count) / np.where(
            transform.weights, transform.weights, 1
        )
        # Where only noise is left, the mean misses just what the noise has put into the loadings.
        is_noise = count == components.n_above_noise < components.most
        shares = [(1 + count) / effective_count(w[usual]), 1] if is_noise else [1, 0]
        return Plan(
            transform,
            anchors,
            (centres + values / units)[copies],
            weights,
            root_mean_squares(kept - np.average(kept, axis=0, weights=w[usual]), w[usual])
            * (transform.weights > 0),
            np.outer(np.sqrt(shares), leftover),
            ~usual[copies],
        )

    def _components(self, scores: Array, weights: Array) -> tuple[Components, Array]:
        """Those of a sample of the usual rows, and whether each row of the table is usual."""
        rows, own = sampled(weights, self.component_rows)
        most = min(self.most_anchors, 3 * scores.shape[1] // 4)
        components = Components(scores[rows], own, most)
        usual = ~components.unlike_the_rest(scores, rows)
        if not (kept := usual[rows]).all():
            components = Components(scores[rows[kept]], own[kept], most)
        return components, usual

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
        steady = is_steady(components.scores, components.weights)
        stds = spreads(components.scores, components.weights)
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
