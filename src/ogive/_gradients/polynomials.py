"""Polynomials whose terms follow the gradients: most go to the inputs whose slopes vary most."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import HermiteE, Legendre, Polynomial
from scipy.special import factorial

from ogive import _core
from ogive._data.features import Kind
from ogive._data.gradient_sample import SlopedSample
from ogive._members.evidence import Prior
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control
from ogive._util.typing import Array

from .coordinates import ActiveDirections, View
from .joint_fit import Start, Trait

TOP_DEGREE = 14  # in any one input
# Higher degrees than this level off just beyond the data, within a share of half its range. They
# would otherwise explode in a long-tailed input.
FREE_DEGREE, MARGIN = 4, 0.1


def _coefficients(family: type, norms: Array) -> Array:
    """Degrees by powers."""
    rows = (family.basis(k).convert(kind=Polynomial).coef for k in range(TOP_DEGREE + 1))  # type: ignore[attr-defined]
    return np.array([np.pad(row, (0, TOP_DEGREE + 1 - len(row))) for row in rows]) / norms[:, None]


# Orthonormal for an input that is uniform on [-1, 1], and for one that is standard normal.
_DEGREES = np.arange(TOP_DEGREE + 1)
LEGENDRE = _coefficients(Legendre, (2.0 * _DEGREES + 1) ** -0.5)
HERMITE = _coefficients(HermiteE, np.sqrt(factorial(_DEGREES)))


@dataclass(frozen=True, kw_only=True)
class SlopePolynomial:
    """The terms with the greatest prior variance, which falls with each degree in each input, and
    falls faster for an input that has a smaller share of the slopes' variance."""

    n_terms: int = 250
    terms_per_observation: float = 1.5
    work: float = 8e7  # observations times terms squared, at most, in the first fit
    degree_cost: float = 1.2  # the fall in the log variance for each degree
    input_cost: float = 0.5  # and for each input in a term
    share_powers: tuple[float, float] = (0.8, 0.3)  # on an input's share: first degree, and others
    # Of the hyperprior, as in Polynomial: for each type of term, each input, and each term alone.
    strengths: tuple[float, float, float] = (0.3, 1.0, 2.0)
    n_chosen: int = 0  # if set, forward selection keeps at most so many of the terms

    def start(self, view: View, rng: np.random.Generator, control: Control) -> Start:
        data, is_turned = view.data, isinstance(view, ActiveDirections)
        reads = data.values.up_to(Kind.WARPED, view.inputs)
        inputs, x = data.values.column[reads], data.values.read(reads)
        n_runs = data.known.any(axis=1).sum()
        variances = data.likely_variances[inputs]
        most = self.terms_per_observation * (len(x) + data.known.sum()) + 20
        count = (
            self.n_terms
            if self.n_chosen
            else min(self.n_terms, int(most), view.affordable(self.work))
        )
        # An input without slopes has only as many degrees as its values can tell apart.
        levels = np.array([len(np.unique(own[:200])) for own in x.T])
        tops = (levels * (1 + data.known[:, inputs].any(axis=0)) - 1).clip(1, TOP_DEGREE)
        tops = tops.clip(max=4 + (len(x) + n_runs) // 8)
        degrees, costs = self._cheapest(variances / variances.sum(), tops, count)
        if self.n_chosen:
            kept = self._selected(_graph(degrees, x, is_turned), data, reads, control)
            degrees, costs = degrees[kept], 0.3 * costs[kept]
        prior = self._prior(degrees, costs, variances.sum(), data.error_sizes[inputs])
        name = "sparse " * bool(self.n_chosen) + f"polynomial of degree {degrees.sum(axis=1).max()}"
        traits = Trait.POLYNOMIAL | Trait.SPARSE if self.n_chosen else Trait.POLYNOMIAL
        return Start(
            name, traits, reads, _graph(degrees, x, is_turned), prior, np.sqrt(prior.variances)
        )

    def _cheapest(self, shares: Array, tops: Array, count: int) -> tuple[Array, Array]:
        """The constant, the linear terms and the cheapest others, by inputs; and their costs."""
        first, later = self.degree_cost - np.outer(self.share_powers, np.log(shares))
        degrees, costs = np.zeros((1, len(shares)), np.int8), np.zeros(1)
        for j, top in enumerate(tops):
            own = np.r_[0, self.input_cost + first[j] + later[j] * np.arange(top)]
            sums = (costs[:, None] + own).ravel()
            kept = np.argsort(sums, kind="stable")[:count]
            degrees, costs = degrees[kept // len(own)], sums[kept]
            degrees[:, j] = kept % len(own)
        bends, d = degrees.sum(axis=1) > 1, len(shares)
        linear = np.eye(d + 1, d, -1, np.int8)
        return np.r_[linear, degrees[bends]].astype(int), np.r_[np.zeros(d + 1), costs[bends]]

    def _selected(self, pool: Graph, data: SlopedSample, reads: Array, control: Control) -> Array:
        """Forward selection, up to the least extended Bayesian information criterion."""
        seen = data.observations(200, data.first_runs(700), data.values.column[reads])
        sizes = np.where(seen.is_value, 1, data.error_sizes[seen.along] / data.trust[seen.run])
        roots = np.sqrt(seen.weight / np.where(seen.is_value, 1, sizes * len(reads)))
        rows = data.rows(seen, reads)
        terms = roots * _core.observed_jacobian(pool.core, pool.weights, rows, control.threads)
        lengths = np.einsum("ij,ij->i", terms, terms)
        left, residuals, n = lengths.copy(), roots * seen.y, len(roots)
        gains, spanned = terms @ residuals, np.zeros((min(self.n_chosen, n // 2 + 1), n))
        chosen, criteria = [0], list[float]()
        for k, direction in enumerate(spanned):
            direction += terms[chosen[k]]
            for _ in range(2):
                direction -= spanned[:k] @ direction @ spanned[:k]
            direction /= np.linalg.norm(direction)
            along, overlaps = direction @ residuals, terms @ direction
            residuals, gains, left = (
                residuals - along * direction,
                gains - along * overlaps,
                left - overlaps**2,
            )
            criteria.append(
                n * np.log(residuals @ residuals / n + 1e-13) + 1.5 * k * np.log(len(terms))
            )
            is_new = left > 1e-9 * lengths
            if k - np.argmin(criteria) > 8 or not is_new.any():
                break
            chosen.append(int(np.argmax(is_new * gains**2 / np.where(is_new, left, 1))))
        return np.union1d(chosen[: np.argmin(criteria) + 1], np.arange(len(reads) + 1))

    def _prior(self, degrees: Array, costs: Array, bending: float, sizes: Array) -> Prior:
        (p, d), totals, involved = degrees.shape, degrees.sum(axis=1), degrees > 0
        shares = np.exp(-costs[d + 1 :])
        variances = np.r_[10.0, sizes.clip(max=10), 0.3 * min(bending, 10) * shares / shares.sum()]
        first, last = involved.argmax(axis=1), involved[:, ::-1].argmax(axis=1)
        types = totals * 3 + involved.sum(axis=1).clip(1, 3)
        groups = np.array([types, first, last, np.arange(p)], np.int32)
        groups += np.cumsum([0, types.max() + 1, d, d], dtype=np.int32)[:, None]
        groups[:, 0] = groups[1:3, : d + 1] = -1
        by_type, by_input, by_term = self.strengths
        return Prior(
            variances, groups, np.outer([by_type, by_input, by_input, by_term], np.ones(p))
        )


def _graph(degrees: Array, x: Array, is_normal: bool) -> Graph:
    """Frozen layers that give the terms, and their sum with weights of zero. A sum of many inputs
    is near to normal, and a single one is taken to be uniform."""
    builder, polynomials = Builder(x.shape[1]), []
    centres = x.mean(axis=0) if is_normal else (x.min(axis=0) + x.max(axis=0)) / 2
    widths = (x.std(axis=0) if is_normal else np.ptp(x, axis=0) / 2).clip(0.3)
    table = HERMITE if is_normal else LEGENDRE
    reaches = np.abs(x - centres).max(axis=0).clip(0.3) * (1 + min(10 / len(x), 0.5))
    for source, top, centre, width, reach in zip(
        builder.inputs, degrees.max(axis=0).tolist(), centres, widths, reaches, strict=True
    ):
        (t,) = builder.add("identity", [ONE, source], [-centre / width, 1 / width])
        own = _add_polynomials(builder, t, table[1 : 1 + min(top, FREE_DEGREE)], 1.0)
        if top > FREE_DEGREE:
            (t,) = builder.add("limit", [ONE, source], [-centre / reach, 1 / reach], MARGIN)
            own += _add_polynomials(builder, t, table[1 + FREE_DEGREE : 1 + top], reach / width)
        polynomials.append([0, *own])
    factors = ([polynomials[j][k] for j, k in enumerate(own) if k] for own in degrees[1:].tolist())
    terms = [builder.add("product", own)[0] for own in factors]
    output = builder.add("identity", [ONE, *terms], np.zeros(len(degrees)))
    return builder.build(output, n_frozen=len(builder.layers) - 1)


def _add_polynomials(builder: Builder, source: int, coefficients: Array, scale: float) -> list[int]:
    """Polynomials in `scale` times a value, given as degrees by powers."""
    top = int(np.flatnonzero(coefficients[-1])[-1])
    powers = [builder.add("power", [source], scale, k)[0] for k in range(1, top + 1)]
    return builder.add("identity", [ONE, *powers], coefficients[:, : top + 1])
