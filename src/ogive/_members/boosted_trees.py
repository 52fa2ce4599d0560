"""Boosted trees: a sum of products of smooth steps, grown greedily.

Several bags are boosted side by side, and each holds out different rows. The error on those says
when to stop. The member is the mean of the bags, and their spread stands for its posterior.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ogive import _core
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .laplace import LEAST_NOISE, implied_leverages
from .protocol import Candidate, Fit
from .working_response import deviance, working_response

ROUND_TREES = 10  # that each bag grows between two looks at the held-out rows and the clock
# Under a likelihood with a link: the trees for each working response; how far that may lie from the
# outputs, on the link's scale; and the information that one unit of ridge stands for.
NEWTON_TREES, MOST_STEP, LINK_RIDGE = 2, 30.0, 0.25


@dataclass(frozen=True)
class BagSpread:
    """A posterior over the bags' weights, under which the member varies as the bags do."""

    dimension: int  # the number of bags
    scale: float

    def deviations(self, normals: Array, threads: int) -> Array:
        centred = normals - normals.mean(axis=1, keepdims=True)
        return self.scale / np.sqrt(self.dimension - 1) * centred


class Growth:
    """The bags so far, from which a later fit can go on."""

    def __init__(
        self, core: _core.Boosting, sample: Sample, folds: list[Array], n_rows: int
    ) -> None:
        self._core, self._sample, self.held_out = core, sample, np.concatenate(folds)
        self._bags = np.repeat(np.arange(len(folds)), [len(rows) for rows in folds])
        self.trees: list[Array] = []  # for each round: bags by trees by weights
        self.fitted: list[Array] = []  # after each round, for the held-out rows
        self.errors: list[float] = []
        is_linked = sample.likelihood.link != "identity"
        self._outputs = np.zeros((len(folds), n_rows)) if is_linked else None

    def add_round(self, rates: Array, threads: int) -> None:
        held_out = self._bags, self.held_out
        if self._outputs is None:
            self.trees.append(self._core.grow(rates, threads))
            self.fitted.append(self._sample.y[self.held_out] - self._core.residuals()[held_out])
        else:
            steps = np.array_split(rates, len(rates) // NEWTON_TREES)
            trees = [self._newton_step(self._outputs, own, threads) for own in steps]
            self.trees.append(np.concatenate(trees, axis=1))
            self.fitted.append(self._outputs[held_out])
        self.errors.append(deviance(self._sample, self.held_out, self.fitted[-1]))

    def _newton_step(self, outputs: Array, rates: Array, threads: int) -> Array:
        """Grow trees on each bag's working response, and add them to its outputs."""
        sample, rows = self._sample, slice(outputs.shape[1])
        pairs = [working_response(sample, rows, own, MOST_STEP) for own in outputs]
        z, weights = np.swapaxes(pairs, 0, 1)
        # The ridge is in units of Fisher's information, so rows that are all but sure add little.
        weights /= max(LINK_RIDGE * sample.likelihood.gain**2, weights.mean())
        weights[self._bags, self.held_out] = 0
        self._core.retarget(z - outputs, weights)
        trees = self._core.grow(rates, threads)
        outputs[:] = z - self._core.residuals()
        return trees


@dataclass(frozen=True, kw_only=True)
class BoostedTrees(Candidate):
    """A trial of a few rounds, which is followed up if it earns a share."""

    has_evidence: ClassVar[bool] = False
    streams: ClassVar[bool] = True
    takes_any_likelihood: ClassVar[bool] = True

    least_rows: int = 100
    leads: bool = True
    usual_share: float = 0.3
    rounds: int = 4  # of the trial
    n_trees: int = 1200  # the most, in all bags together
    # A small table has many bags, so that all of its rows are held out and judge the member.
    n_bags: int = 8
    n_large_bags: int = 4
    large_rows: int = 2500
    most_held_out: int = 2000  # by one bag

    # The rate rises from tree to tree. Noisy tables stop early, with the small steps that suit
    # them, and intricate ones get far enough.
    first_rate: float = 0.07
    last_rate: float = 0.6
    # The mean of the bags overfits later than one bag, so it keeps this many times the best count.
    overshoot: float = 1.5

    leaf_rows: int = 5  # the fewest distinct rows behind any step or region
    ridge: float = 1.0
    tried_share: float = 0.7  # of the inputs, which compete for each step
    most_tried: int = 12
    tree_rows: int = 32_000  # the most that one tree is fitted to
    most_cells: int = 2**22  # of a stream, that all trees together are fitted to
    # The posterior's standard deviation over that of the bags, which share most of their rows.
    spread: float = 2.0

    @property
    def relative_time(self) -> float:
        return 10.0

    def follow_ups(self, count: int) -> list[Self]:
        return [replace(self, rounds=self.n_trees)]

    def fit(
        self,
        sample: Sample,
        rng: np.random.Generator,
        control: Control,
        state: Growth | None = None,
    ) -> Fit:
        reads = sample.up_to(Kind.WARPED, self.inputs)
        n = max(min(len(sample.whole.y), self.most_cells // len(reads)), len(sample.y))
        n_bags = self.n_bags if n < self.large_rows else self.n_large_bags
        depth = int(np.clip(round(0.75 * np.log2(n)), 1, _core.MAX_TREE_DEPTH))
        growth = state or self._start(sample, reads, n, n_bags, depth, rng, control.threads)

        n_rounds = max(self.n_trees // (n_bags * ROUND_TREES), 1)
        rates = np.geomspace(self.first_rate, self.last_rate, n_rounds * ROUND_TREES)
        for own in np.split(rates, n_rounds)[len(growth.trees) : self.rounds]:
            if growth.trees and (control.should_stop() or self._kept(growth) < len(growth.trees)):
                break
            growth.add_round(own, control.threads)
        kept = min(self._kept(growth), len(growth.trees))
        if not np.isfinite(noise := max(growth.errors[kept - 1], LEAST_NOISE)):
            raise FloatingPointError("the fit left the range of floating point")

        graph = _mean_of_bags(np.concatenate(growth.trees[:kept], axis=1), depth, len(reads))
        fitted = graph(sample.read(reads), control.threads)[:, 0]
        return Fit(
            name=f"boosted trees: {n_bags} bags of {kept * ROUND_TREES}, of depth {depth}",
            reads=reads,
            graph=graph,
            posterior=BagSpread(n_bags, self.spread),
            fitted=fitted,
            leverages=implied_leverages(sample, fitted, np.ones(len(fitted), bool), noise),
            noise=noise,
            held_out=growth.held_out,
            held_out_fitted=growth.fitted[kept - 1],
            n_bags=n_bags,
            state=growth,
        )

    def _start(
        self,
        sample: Sample,
        reads: Array,
        n: int,
        n_bags: int,
        depth: int,
        rng: np.random.Generator,
        threads: int,
    ) -> Growth:
        size = min(n / self.n_bags, self.most_held_out)
        folds = [sample.fold(k, n_bags, size) for k in range(n_bags)]
        if not all(map(len, folds)):
            raise UnsuitedError("there are too few groups to hold some out")
        X, y, weight = sample.reader(reads)(np.arange(n))
        weights = np.tile(weight / weight.mean(), (n_bags, 1))
        for own, rows in zip(weights, folds, strict=True):
            own[rows] = 0
        core = _core.Boosting(
            X,
            y,
            weights,
            seeds=rng.integers(2**63, size=n_bags).tolist(),
            depth=depth,
            n_tried=min(int(np.ceil(self.tried_share * len(reads))), self.most_tried),
            least_rows=self.leaf_rows,
            ridge=self.ridge,
            tree_rows=self.tree_rows,
            threads=threads,
        )
        return Growth(core, sample, folds, n)

    def _kept(self, growth: Growth) -> int:
        """How many rounds are wanted, by the held-out errors so far."""
        return int(np.ceil(self.overshoot * (1 + np.argmin(growth.errors))))


def _mean_of_bags(trees: Array, depth: int, n_inputs: int) -> Graph:
    builder = Builder(n_inputs)
    bags = [builder.add("sum", builder.add("tree", builder.inputs, own, depth))[0] for own in trees]
    mean = builder.add("identity", bags, np.full(len(bags), 1 / len(bags)))
    return builder.build(mean, n_frozen=2 * len(bags))
