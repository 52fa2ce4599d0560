"""Making a fit monotone, by projecting it onto networks that are so by construction.

The members are free, so each keeps its strengths. Monotone networks are then fitted to their
average, at the rows and at many made-up rows among them. If the truth is monotone, the nearest
monotone function to the average is at least as near to the truth as the average is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import nnls

from ogive._data.input_scaling import centre_and_scale
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._members.monotone_network import MonotoneNetwork
from ogive._model.target import Target
from ogive._network.graph import ONE, Builder, Graph, pruned
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array
from ogive._util.warnings import warn

_network = partial(MonotoneNetwork, rounds=20, varying_noise=False, initial_noise=0.01)


@dataclass(frozen=True, kw_only=True)
class Projection:
    networks: Sequence[MonotoneNetwork] = (
        _network(layers=((("box_cox", 1, 2), ("box_cox", -1, 1)),), rich=True, rounds=12),
        _network(layers=((("tanh", 1, 6), ("softplus", 1, 3), ("softplus", -1, 3)),)),
        _network(
            layers=(
                (("tanh", 0, 4), ("softplus", 1, 3), ("softplus", -1, 3)),
                (("tanh", 1, 2), ("softplus", 1, 2), ("softplus", -1, 2)),
            )
        ),
    )
    n_rows: int = 1500  # real ones, and then as many made-up ones as are needed to reach this
    most_rows: int = 4000
    large_loss: float = 0.03  # of the variance, past which the user hears of a conflict
    n_free: int = 8  # the most free inputs that the networks read one by one

    def __call__(
        self,
        target: Target,
        rows: Rows,
        units: Units,
        columns: Sequence[Column],
        signs: Array,
        runner: Runner,
        rng: np.random.Generator,
    ) -> Target:
        """`signs` has an entry for each of the first columns. Any others are free."""
        signs = np.pad(signs, (0, len(columns) - len(signs)))
        scaling = units.scaling
        named = zip(scaling.origin.tolist(), scaling.labels, strict=True)
        # An indicator of a missing value is free, although its column is not.
        directions = np.array([signs[j] * (label == columns[j].name) for j, label in named], int)
        if not directions.any():
            return target
        X = rows.X[: self.most_rows]
        X = np.r_[X, _made_up(X, units, columns, max(self.n_rows - len(X), len(X) // 2), rng)]
        basis, is_monotone = target.basis(X, runner.threads), directions[units.basis.column] != 0
        average = target.average(basis, runner.threads)[:, 0]
        extended = _with_free_part(target, _typical(basis, is_monotone), is_monotone)
        features = extended(basis[:, :-1], runner.threads)

        weight = np.ones(len(X))
        if target.link:  # an error matters as much as it moves the mean, in units of the noise
            slopes = target.link.secant(average, weight)
            weight = (slopes / target.noise.at(target.link(average)).clip(1e-150)) ** 2
            weight = np.maximum(weight / weight.mean(), 0.02)
        centre, scale = average.mean(), (average / target.scale).std() * target.scale
        if not scale > 1e-9 * target.scale:
            builder = Builder(len(is_monotone))
            return replace(target, monotone=builder.build(builder.add("identity", [ONE], centre)))
        column, kind = np.r_[units.basis.column, len(directions)], np.r_[units.basis.kind, 0]
        y, ones = (average - centre) / scale, np.ones(len(X))
        sample = Sample(np.asfortranarray(features), y, weight, ones, None, column, kind, features)

        free = [j for j in np.argsort(-target.relevance[scaling.origin]) if not directions[j]]
        inputs = (*np.flatnonzero(directions), *free[: self.n_free], len(directions))
        stated = (*directions.tolist(), 0)
        networks = [replace(c, directions=stated, inputs=inputs) for c in self.networks]
        pairs = zip(networks, rng.spawn(len(networks)), strict=True)
        jobs = [partial(network.fit, sample, own) for network, own in pairs]
        fits = [fit for fit in runner.map(jobs) if fit]
        outputs = np.array([fit.fitted for fit in fits])
        means, roots = outputs @ weight / weight.sum(), np.sqrt(weight)
        shares = nnls((outputs.T - means) * roots[:, None], roots * y)[0]

        builder = Builder(len(is_monotone))
        values = builder.graft(extended, builder.inputs)
        parts = [builder.graft(fit.graph, [values[k] for k in fit.reads])[0] for fit in fits]
        level = centre + scale * (np.average(y, weights=weight) - shares @ means)
        output = builder.add("identity", [ONE, *parts], [level, *(scale * shares)])
        monotone = replace(target, monotone=pruned(builder.build(output)))
        return self._judged(monotone, rows[: self.most_rows], columns, signs)

    def _judged(
        self, target: Target, rows: Rows, columns: Sequence[Column], signs: Array
    ) -> Target:
        """With the error that the constraint adds on the rows, and a warning if that is large."""
        free, unit = replace(target, monotone=None).graph(columns), centre_and_scale(rows.y)[1]
        if not unit or target.explained is None:
            return target
        errors = [(rows.y - g(rows.X)[:, 0]) / unit for g in (target.graph(columns), free)]
        own, other = (np.average(error**2, weights=rows.weight) for error in errors)
        # The free fit's training error flatters it, so its error on new rows is the yardstick.
        if (lost := own - max(other, 1 - target.explained)) <= 0:
            return target
        if lost > max(self.large_loss, 4 / len(rows.y) ** 0.5 * (1 - target.explained)):
            slopes = free.core.input_gradient(free.weights, rows.X, 1)[0]
            spreads = [centre_and_scale(x[~np.isnan(x)])[1] / unit for x in rows.X.T]
            against = np.nan_to_num(-signs * slopes * spreads).clip(0)
            name = columns[int(np.sum(against**2, axis=0).argmax())].name
            warn(
                f"the rows contradict monotonic_cst, most of all for {name!r}. It holds all the "
                f"same, and leaves {lost:.0%} more of the variation in {target.name} unexplained"
            )
        return replace(target, explained=target.explained - lost)


def _typical(basis: Array, is_monotone: Array) -> Array:
    """The features of the row whose monotone ones are nearest to their means."""
    own = basis[:, :-1][:, is_monotone]
    return basis[np.sum((own - own.mean(axis=0)) ** 2, axis=1).argmin(), :-1]


def _with_free_part(target: Target, typical: Array, is_monotone: Array) -> Graph:
    """The features, and one more: the members' average with the monotone inputs fixed.

    That reads only the free inputs, and carries whatever the members found in them.
    """
    builder = Builder(len(is_monotone))
    *constants, distance = builder.add("identity", [ONE], np.r_[typical[is_monotone], 0][:, None])
    inputs = np.array(builder.inputs)
    inputs[is_monotone] = constants
    value = builder.graft(target.average, [*inputs.tolist(), distance])
    weights = np.array([-target.centre, 1]) / target.scale
    return builder.build(builder.inputs + builder.add("identity", [ONE, *value], weights))


def _made_up(
    X: Array, units: Units, columns: Sequence[Column], count: int, rng: np.random.Generator
) -> Array:
    """Rows with some of their values drawn anew, which keep the columns' linear relations."""
    rows = X[rng.integers(len(X), size=3 * count)]
    rates = rng.random(len(rows))
    for x, new, column in zip(X.T, rows.T, columns, strict=True):
        (changed,) = np.nonzero(rng.random(len(rows)) < rates)
        values = x[rng.integers(len(x), size=len(changed))]
        if column.categories is None and len(np.unique(known := x[~np.isnan(x)])) > 2:
            drawn = np.quantile(known, rng.uniform(-0.02, 1.02, len(changed)).clip(0, 1))
            values = np.where(np.isnan(values), np.nan, drawn)
        new[changed] = values
    real, made = units.scaling(X), units.scaling(rows)
    centre, d = real.mean(axis=0), real.shape[1]
    covariance = np.cov(real.T, ddof=0).reshape(d, d) + (d / len(X) + 1e-3) * np.eye(d)
    whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
    own, others = (np.sum(((Z - centre) @ whitener) ** 2, axis=1) for Z in (real, made))
    return rows[others <= 1.5 * own.max()][:count]
