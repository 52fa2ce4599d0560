"""Finding a greedy fit's next term. csrc/members/term_search.hpp defines the gain to maximise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ogive import _core
from ogive._util.typing import Array

from .dictionary import COSINE, MONOMIAL, TANH, Neuron, Product, Shape, term_values

# The rounds of a search from many starts. Each gives how many of the best starts are kept, and how
# many steps they then take.
Heats = Sequence[tuple[int, int]]

N_STARTS = 16  # random starts for each shape, beside those that the data suggests
QUICK: Heats = ((8, 3), (4, 5))  # enough where a joint refit follows
THOROUGH: Heats = ((24, 8), (8, 24), (4, 60))
SHARPNESS = (2.0, 5.0, 12.0, 30.0)  # of the sigmoids that lead to a step
# This share of a constant term's squared norm is added to a candidate's, so that a term which is
# zero on all but a few rows cannot win.
FLOOR = 1e-4
N_FREQUENCIES, MAX_FREQUENCY = 32, 7.0  # screened for each cosine; more if it is the only shape
N_PEAKS, N_JUMPS, JUMP_ROWS = 4, 2, 1024
N_THRESHOLDS = 12  # quantiles of an input, from which the search for a factor's knot starts
EXPONENTS = (-1, -0.5, 0.5, 1, 2, 3, 5)
# A product tries a new factor on at most this many inputs, which are ranked on this many bins.
MOST_INPUTS, N_BINS = 32, 8
N_PARENTS = 16  # terms that are screened together
N_REFINED = 3  # how many of the best product terms have their new factor optimised


def _floor_share(shape: Shape) -> float:
    return FLOOR if shape.activation == "hinge" else 0.0


def _unit(rows: Array) -> Array:
    return rows / (np.sqrt((rows * rows).sum(axis=1, keepdims=True)) + 1e-300)


class Found(NamedTuple):
    gain: float
    term: Product
    factor: Array | None = None  # the values of all of its neurons but the last, if known


@dataclass(frozen=True)
class TermProblem:
    """What the next term should fit. Each row is scaled by `roots`, the root of its weight."""

    features: Array  # rows by features, in Fortran order
    roots: Array
    residual: Array
    spanned: Array  # orthonormal rows, orthogonal to the residual
    threads: int

    def climb(
        self, shape: Shape, reads: slice, starts: Array, heats: Heats, factor: Array | None = None
    ) -> tuple[Array, Array]:
        """Optimise a neuron times `factor` from each start. Returns their weights and gains."""
        multiplier = self.roots if factor is None else self.roots * factor
        data = starts, self.features.T[reads], multiplier, self.residual, self.spanned
        floor = _floor_share(shape) * (multiplier @ multiplier)
        floor += 1e-12 * len(multiplier)
        return _core.search_terms(
            *data, shape.activation, shape.degree, floor, shape.lengths, heats, self.threads
        )

    def threshold(self, z: Array, factor: Array | None = None) -> tuple[float, float]:
        """The best gain of a step up in z, and its exact threshold: halfway between two rows."""
        order = np.argsort(-z)
        multiplier = (self.roots if factor is None else self.roots * factor)[order]
        dots = np.cumsum(np.vstack([self.residual, self.spanned])[:, order] * multiplier, axis=1)
        left = np.cumsum(multiplier**2) - np.sum(dots[1:] ** 2, axis=0)
        gains = dots[0] ** 2 / (left.clip(0) + FLOOR * (multiplier @ multiplier) + 1e-300)
        best = np.argmax(gains[:-1] * (np.diff(z[order]) < 0))
        return gains[best] * (z[order[best]] > z[order[best + 1]]), z[order[best : best + 2]].mean()


@dataclass(frozen=True)
class RidgeSearch:
    """Neurons on all of the inputs."""

    shapes: Sequence[Shape]
    heats: Heats
    rng: np.random.Generator

    def n_parameters(self, term: Product) -> int:
        return len(term[0].theta) + 1

    def best(self, problem: TermProblem, terms: Sequence[Product]) -> Found:
        directions = self._directions(problem, terms)
        found = [self._neuron(problem, shape, directions) for shape in self.shapes]
        return max(found, key=lambda candidate: candidate.gain)

    def _directions(self, problem: TermProblem, terms: Sequence[Product]) -> Array:
        """Unit directions: the residual's slope and curvature, those in use, and random ones."""
        X, pull, rng = problem.features, problem.residual * problem.roots, self.rng
        random = rng.normal(size=(N_STARTS, X.shape[1]))
        curved = random[:4]
        for _ in range(4):  # power iteration on X' diag(residual) X
            curved = _unit((curved @ X.T * pull) @ X)
        used = [term[0].theta[1:] for term in terms[-N_STARTS // 2 :]]
        return _unit(np.concatenate([[pull @ X] * 4, curved, curved, [*used, *used, *random]]))

    def _neuron(self, problem: TermProblem, shape: Shape, directions: Array) -> Found:
        rng, count = self.rng, len(directions)
        # Each start has z = 0 at some row, so that it is nonlinear where there is data.
        through = problem.features[rng.integers(len(problem.features), size=count)]
        biases = -(through * directions).sum(axis=1, keepdims=True)
        starts = np.concatenate([biases, directions], axis=1)
        starts *= (2 * rng.integers(2, size=(count, 1)) - 1) * np.exp(
            rng.uniform(-0.5, 1, (count, 1))
        )
        if shape == COSINE:
            starts = np.concatenate([starts, self._peaks(problem)])
        if shape.is_step:
            gain, theta = self._step(problem, starts)
        else:
            thetas, gains = problem.climb(shape, slice(None), starts, self.heats)
            gain, theta = gains.max(), thetas[gains.argmax()]
        return Found(gain, (Neuron(shape, tuple(range(len(theta) - 1)), theta),))

    def _step(self, problem: TermProblem, thetas: Array) -> tuple[float, Array]:
        """A step has no gradient, so sigmoids of growing sharpness find its direction."""
        steps: list[tuple[float, Array]] = []
        for sharpness in SHARPNESS:
            sigmoid = TANH._replace(lengths=(sharpness, sharpness))
            thetas, gains = problem.climb(
                sigmoid, slice(None), thetas, self.heats[len(steps) > 0 :]
            )
            thetas = thetas[np.argsort(-gains)[: self.heats[-1][0]]]
            slopes = thetas[0, 1:] / sharpness
            gain, threshold = problem.threshold(problem.features @ slopes)
            steps.append((gain, np.r_[-threshold, slopes]))
        return max(steps, key=lambda step: step[0])

    def _peaks(self, problem: TermProblem) -> Array:
        """Cosines at peaks of J(t) = the sum of residual * exp(-i t.x).

        For Gaussian inputs and a sum of sinusoids, Barron shows that |J| is a sum of bumps
        exp(-|t - frequency|^2 / 2). So from anywhere on a bump, its peak is t + grad log |J|.
        """
        count = N_FREQUENCIES * (1 if len(self.shapes) > 1 else 48)
        frequencies = _unit(self.rng.normal(size=(count, d := problem.features.shape[1])))
        frequencies *= self.rng.uniform(0, MAX_FREQUENCY, (count, 1))
        both_phases = np.zeros((2, count, 1 + d))
        both_phases[1, :, 0], both_phases[:, :, 1:] = np.pi / 2, frequencies
        heights = problem.climb(COSINE, slice(None), both_phases.reshape(-1, 1 + d), ())[1]
        t = frequencies[np.argsort(-heights[:count] - heights[count:])[:N_PEAKS]]
        X, pull = problem.features[:JUMP_ROWS], (problem.residual * problem.roots)[:JUMP_ROWS]
        peaks = np.empty((N_JUMPS + 1, len(t), 1 + d))
        for peak in peaks:
            phases = (t @ X.T).astype(np.float32)  # whose sines numpy vectorises
            real, imaginary = pull * np.cos(phases), -pull * np.sin(phases)
            J = real.sum(axis=1) + 1j * imaginary.sum(axis=1) + 1e-300
            peak[:, 0], peak[:, 1:] = np.angle(J) + np.pi / 2, t
            jumps = ((real @ X + 1j * (imaginary @ X)) / J[:, None]).imag
            t = t + jumps.clip(-MAX_FREQUENCY, MAX_FREQUENCY)
        return peaks.reshape(-1, 1 + d)


@dataclass(frozen=True)
class ProductSearch:
    """Products, grown by changing the empty product or an existing term in one input.

    A monomial reads the logarithm of input j, which is feature j + n_inputs.
    """

    shapes: Sequence[Shape]
    features: Array
    n_inputs: int
    degree: int | None  # if set, the factors come from a fixed basis of this size

    def n_parameters(self, term: Product) -> int:
        return 1 + len(term) * (1 if self.degree else 2)

    def best(self, problem: TermProblem, terms: Sequence[Product]) -> Found:
        parents, screened = [(), *terms, self._seed(problem)], []
        for first in range(0, len(parents), N_PARENTS):
            screened += self._screened(problem, parents[first : first + N_PARENTS])
        screened.sort(key=lambda found: -found.gain)
        if self.degree:
            return screened[0]
        return max(
            (self._refined(problem, found) for found in screened[:N_REFINED]), key=lambda f: f.gain
        )

    def _screened(self, problem: TermProblem, parents: Sequence[Product]) -> list[Found]:
        """The best few terms that put a neuron from a grid in a parent, or in place of a factor."""
        values = iter(term_values([(n,) for parent in parents for n in parent], self.features))
        rests, products, wanted, ones = [], [], [], np.ones(len(problem.roots))
        for parent in parents:
            factors, inputs = list(islice(values, len(parent))), self._inputs(parent)
            rests.append(parent)
            products.append(math.prod(factors, start=ones))
            wanted.append([j for j in self._promising(problem, products[-1]) if j not in inputs])
            for k, j in enumerate(inputs):
                rests.append(parent[:k] + parent[k + 1 :])
                products.append(math.prod(factors[:k] + factors[k + 1 :], start=ones))
                wanted.append([j])
        mask = np.zeros((len(wanted), self.n_inputs), bool)
        for flags, own in zip(mask, wanted, strict=True):
            flags[own] = True
        used = np.flatnonzero(mask.any(axis=0))
        grids = [grid for j in used for grid in self._starts[j]]
        mask = mask[:, used].repeat(len(self.shapes), axis=1)
        best, gains = _core.screen_factors(
            self.features.T,
            [(read, s.activation, s.degree, _floor_share(s), thetas) for s, read, thetas in grids],
            problem.roots * products,
            mask,
            problem.residual,
            problem.spanned,
            problem.threads,
        )
        found = []
        for position in np.argsort(np.where(mask, -gains, np.inf), axis=None, kind="stable")[
            :N_REFINED
        ]:
            row, column = divmod(int(position), len(grids))
            if mask[row, column]:
                shape, read, thetas = grids[column]
                neuron = Neuron(shape, (read,), thetas[best[row, column]])
                found.append(Found(gains[row, column], (*rests[row], neuron), products[row]))
        return found

    def _inputs(self, term: Product) -> list[int]:
        return [neuron.reads[0] % self.n_inputs for neuron in term]

    def _promising(self, problem: TermProblem, factor: Array) -> Sequence[int]:
        """The inputs along which a factor times the residual varies most."""
        if self.n_inputs <= MOST_INPUTS:
            return range(self.n_inputs)
        pull = problem.residual * problem.roots * factor
        spreads = np.var([np.bincount(bins, pull, N_BINS) for bins in self._bins], axis=1)
        return np.argsort(-spreads)[:MOST_INPUTS].tolist()

    @cached_property
    def _bins(self) -> Array:
        """For each input and row, which of N_BINS equal shares of the rows it falls in."""
        ranks = self.features.T[: self.n_inputs].argsort(kind="stable").argsort()
        return ranks * N_BINS // len(self.features)

    def _seed(self, problem: TermProblem) -> Product:
        """One factor of the residual's strongest two-way interaction.

        Neither factor of a pure interaction gains anything alone, so the search would miss it.
        """
        X = self.features[:, : self.n_inputs]
        strengths = np.abs(np.triu(X.T * (problem.residual * problem.roots) @ X, 1))
        j = int(strengths.argmax()) // self.n_inputs
        like_input = replace(problem, residual=X[:, j] * problem.roots, spanned=problem.spanned[:0])
        shape, read, starts = self._starts[j][0]
        thetas, gains = like_input.climb(shape, slice(read, read + 1), starts, ())
        return (Neuron(shape, (read,), thetas[gains.argmax()]),)

    def _refined(self, problem: TermProblem, found: Found) -> Found:
        *rest, neuron = found.term
        (read,), factor = neuron.reads, found.factor
        if neuron.shape.is_step:
            side = np.sign(neuron.theta[1])
            gain, threshold = problem.threshold(side * self.features[:, read], factor)
            theta = np.array([-threshold, side])
        else:
            (theta,), (gain,) = problem.climb(
                neuron.shape, slice(read, read + 1), neuron.theta[None], THOROUGH[-1:], factor
            )
        return Found(gain, (*rest, neuron._replace(theta=theta)))

    @cached_property
    def _starts(self) -> list[list[tuple[Shape, int, Array]]]:
        """For each input and shape, the feature that is read and the neurons to screen."""
        return [[self._grid(shape, j) for shape in self.shapes] for j in range(self.n_inputs)]

    def _grid(self, shape: Shape, j: int) -> tuple[Shape, int, Array]:
        read = j + self.n_inputs * (shape == MONOMIAL)
        x = self.features[:, read]
        low, high = x.min(), x.max()
        if shape == MONOMIAL:
            thetas = np.array([[-max(q * low, q * high), q] for q in EXPONENTS])
        elif shape == COSINE:  # with periods that divide twice the range
            slopes = np.repeat(np.arange(1, (self.degree or 8) + 1), 2) * np.pi / (high - low)
            thetas = np.c_[np.resize([0, np.pi / 2], len(slopes)) - slopes * low, slopes]
            shape = shape if not self.degree else shape._replace(lengths=(0, np.inf))
        elif shape.activation == "power":
            thetas = np.array([[-(low + high) / 2, 1]])
        elif self.degree:
            knots = np.linspace(low, high, self.degree + 2)[1:-1]
            thetas = np.c_[-knots, np.ones(len(knots))]
        else:
            levels = np.unique(np.quantile(x, np.linspace(0, 1, N_THRESHOLDS), method="nearest"))
            ups = np.c_[-(levels[1:] + levels[:-1]) / 2, np.ones(len(levels) - 1)]
            thetas = np.r_[ups, -ups]
        return shape, read, thetas
