"""Coordinates that the gradients suggest, in which a member may find the function simpler."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive._data.features import Kind
from ogive._data.gradient_sample import SlopedSample
from ogive._members.protocol import WeightPosterior
from ogive._network.graph import Builder, chained
from ogive._util.runner import UnsuitedError
from ogive._util.typing import Array

from .joint_fit import JointFit, Trait


@dataclass(frozen=True)
class View:
    """The data as they are. A subclass changes them, and changes a fit to them back."""

    data: SlopedSample
    most_inputs: int  # that a member reads

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        """Those worth reading: the steepest, unless their slopes are known to be zero."""
        squares, is_unknown = self.data.mean_squares, self.data.known.sum(axis=0) < 3
        order = np.argsort(-squares, kind="stable")[: self.most_inputs]
        matters = is_unknown | (squares >= 1e-12 * min(squares.max(), 1))
        return tuple(np.sort(order[matters[order]]).tolist())

    def undone(self, fit: JointFit) -> JointFit:
        return fit

    def affordable(self, work: float, most_slopes: int = 3200) -> int:
        """The number of weights whose square, times the first fit's observations, is `work`."""
        return int((work / (1 + min(self.data.known.sum(), most_slopes))) ** 0.5)

    def require_few_bends(self, most: float) -> None:
        """Refuse slopes that vary along more than about so many inputs."""
        variances = self.data.variances
        if variances.sum() ** 2 > most * (variances @ variances):
            raise UnsuitedError("the function bends along too many inputs")


@dataclass(frozen=True)
class ActiveDirections(View):
    """The inputs turned to the principal axes of the gradients, as in Constantine's active
    subspaces. The gradients vary most along the first, so the function bends most there."""

    reads: Array  # the features that are the inputs as they were
    axes: Array  # those inputs by directions
    sizes: Array  # each of those features over its input

    @classmethod
    def of(cls, data: SlopedSample, runs: Array, most_inputs: int) -> "ActiveDirections | None":
        """An input with few slopes among `runs` stays as it is. None if under two have many."""
        values, is_turned = data.values, data.known[runs].mean(axis=0) >= 0.5
        if is_turned.sum() < 2:
            return None
        known = data.known[:, is_turned]
        is_full = known.mean(axis=1) >= 0.5
        if is_full.sum() < 3:
            return None
        G = _filled(data.completed[is_full][:, is_turned], known[is_full])
        # Most of the mean is taken out, since a linear part needs no direction of its own. With
        # fewer runs than inputs, the unit vectors complete the directions.
        spread = np.linalg.svd(G[:2000] - 0.8 * G.mean(axis=0), full_matrices=False)[2][
            :most_inputs
        ]
        turn = np.linalg.qr(np.r_[spread, np.eye(most_inputs, G.shape[1])].T)[0][:, :most_inputs]
        kept = np.flatnonzero(~is_turned)
        kept = kept[np.argsort(-data.mean_squares[kept], kind="stable")[:most_inputs]]
        axes = np.zeros((len(is_turned), turn.shape[1] + len(kept)))
        axes[is_turned, : turn.shape[1]], axes[kept, turn.shape[1] + np.arange(len(kept))] = turn, 1
        slopes = np.c_[np.full((len(known), turn.shape[1]), np.nan), data.slopes[:, kept]]
        slopes[is_full, : turn.shape[1]] = G @ turn / data.trust[is_full, None] ** 0.25
        reads, d = values.unwarped(), axes.shape[1]
        sizes = data.feature_slopes[0, reads]
        turned = replace(
            values,
            features=np.asfortranarray(values.read(reads) / sizes @ axes),
            column=np.arange(d),
            kind=np.full(d, Kind.WARPED),
            probes=values.probes[:, reads] / sizes @ axes,
        )
        inner = SlopedSample(turned, slopes, np.ones(slopes.shape), data.guesses @ axes)
        return cls(inner, most_inputs, reads, axes, sizes)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        """All, since the values may show a slope where the gradients show none."""
        order = np.argsort(-self.data.mean_squares, kind="stable")[: self.most_inputs]
        return tuple(np.sort(order).tolist())

    def undone(self, fit: JointFit) -> JointFit:
        builder = Builder(len(self.reads))
        weights = self.axes[:, fit.reads].T / self.sizes
        turn = builder.build(builder.add("identity", builder.inputs, weights))
        return replace(
            fit,
            name=f"{fit.name} in active directions",
            traits=fit.traits | Trait.ACTIVE_DIRECTIONS,
            reads=self.reads,
            graph=replace(chained(turn, fit.graph), n_frozen=1 + fit.graph.n_frozen),
            left_out_slopes=fit.left_out_slopes @ self.axes.T,
        )


def _filled(G: Array, known: Array, n_sweeps: int = 5) -> Array:
    """Unknown entries from the others in their rows, by shrinking G toward its main directions."""
    if known.all():
        return G
    G = np.where(known, G, np.sum(G * known, axis=0) / known.sum(axis=0).clip(1))
    for _ in range(n_sweeps):
        mean = G.mean(axis=0)
        left, sizes, right = np.linalg.svd(G - mean, full_matrices=False)
        shrunk = sizes**3 / (sizes**2 + np.mean(sizes**2) + 1e-300)
        G = np.where(known, G, mean + left * shrunk @ right)
    return G


@dataclass(frozen=True)
class InsideLink(View):
    """The target as z, where y = (exp(kz) - 1) / k. Its slopes are those of y over 1 + ky.

    Where the slopes grow with the value, as a product's do, z is nearer to linear than y.
    """

    k: float

    @classmethod
    def of(cls, view: View, least_gain: float = 0.1) -> "InsideLink | None":
        """With the k under which the slopes are likeliest to be alike in all runs, if that gains
        so many nats for each slope."""
        data, y = view.data, view.data.values.y
        runs = data.first_runs(4000)
        G, known = data.completed[runs], data.known[runs]
        counts, floor = known.sum(axis=0), 1e-3 * data.error_sizes

        def cost(k: float) -> float:
            gains = (1 + k * y[runs])[:, None]
            own = known * G / gains
            own -= known * own.sum(axis=0) / counts.clip(1)
            spreads = np.sum(own**2, axis=0) / counts.clip(1) + floor
            return (
                float(counts @ np.log(spreads) / 2 + np.sum(known * np.log(gains))) / counts.sum()
            )

        # 1 + ky must stay above zero, so each k takes it this far down at one end of the target.
        reaches = 1 - np.geomspace(0.8, 0.01, 10)
        ks = [k for end in (y.min(), y.max()) if end for k in -reaches / end]
        k = min(
            (k for k in ks if (1 + k * y).min() > 0 and (1 + k * y).max() < 300),
            key=cost,
            default=0.0,
        )
        if cost(k) > cost(0.0) - least_gain:
            return None
        gains = 1 + k * y
        values = replace(data.values, y=np.log(gains) / k, weight=data.values.weight * gains**2)
        slopes, guesses = data.slopes / gains[:, None], data.guesses / gains[:, None]
        return cls(
            replace(data, values=values, slopes=slopes, guesses=guesses), view.most_inputs, k
        )

    def undone(self, fit: JointFit) -> JointFit:
        builder = Builder(1)
        link = builder.build(builder.add("box_cox", builder.inputs, [1, self.k]))
        values = link(fit.left_out_values[:, None])[:, 0]
        return replace(
            fit,
            name=f"link({fit.name})",
            traits=fit.traits | Trait.LINK,
            graph=replace(chained(fit.graph, link), n_frozen=fit.graph.n_frozen),
            posterior=_Padded(fit.posterior, len(link.weights)),
            left_out_values=values,
            left_out_slopes=fit.left_out_slopes * (1 + self.k * values)[:, None],
            left_out_variances=fit.left_out_variances * np.exp(2 * self.k * self.data.values.y),
        )


@dataclass(frozen=True)
class _Padded:
    """A posterior with further weights that are known."""

    posterior: WeightPosterior
    n_known: int

    @property
    def dimension(self) -> int:
        return self.posterior.dimension

    def deviations(self, normals: Array, threads: int) -> Array:
        return np.pad(self.posterior.deviations(normals, threads), ((0, 0), (0, self.n_known)))
