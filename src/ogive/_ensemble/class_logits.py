"""The logits of a classifier, each of which is an ordinary average of members.

With two classes there is one logit. With more, the probabilities are the softmax of one logit for
each class. Given the others, a class's logit is a logistic regression of that class against the
rest, with the offset -logsumexp(the others). So the logits are fitted in turn, by backfitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from ogive._data.rows import Rows
from ogive._likelihoods.bernoulli import Bernoulli
from ogive._model.link import Link
from ogive._model.noise import Noise
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .assembly import Outcome
from .candidates import CONSTANT, LINE
from .efforts import EFFORTS, Effort
from .fit import EnsembleFit
from .link_scale import LinkedScale
from .random_effects import fit_with_effects

LINEAR = replace(EFFORTS["fast"], candidates=(replace(LINE, rounds=4),))


@dataclass(frozen=True)
class ClassFit:
    """One run of the default classifier. A row's target is the position of its class."""

    names: Sequence[str]  # of the classes
    columns: Sequence[Column]
    effort: Effort
    runner: Runner
    rng: np.random.Generator
    signs: Array | None = None
    # A class with fewer rows, among many others, may be a stray label. Its logit is constant.
    least_rows: int = 3
    n_sweeps: int = 2  # of linear logits, before the one sweep at full effort
    sweeps_time: float = 0.2  # their share of max_time

    def __call__(self, rows: Rows) -> list[Outcome]:
        if (count := len(self.names)) == 2:
            return [self._logit(1, rows, self.effort, None)[0]]
        shares = np.bincount(rows.y.astype(int), rows.weight)
        logits = np.log(shares / shares.sum())[:, None].repeat(len(rows.y), axis=1)

        def sweep(effort: Effort) -> list[Outcome]:
            outcomes = []
            for k in range(count):
                offsets = -logsumexp(np.delete(logits, k, axis=0), axis=0)
                with self.runner.within(1 / (count - k)):
                    outcome, logits[k] = self._logit(k, rows, effort, offsets)
                outcomes.append(outcome)
            return outcomes

        with self.runner.within(self.sweeps_time):
            for _ in range(self.n_sweeps):
                sweep(LINEAR)
        return sweep(self.effort)

    def _logit(
        self, k: int, rows: Rows, effort: Effort, offsets: Array | None
    ) -> tuple[Outcome, Array]:
        """Class k's fit, and its logit at each row as if it had not seen that row.

        If the other classes were given its fitted values, they would take its overfitting as real.
        """
        is_own = rows.y == k
        count = min(rows.observations[is_own].sum(), rows.observations[~is_own].sum())
        if count < self.least_rows <= len(rows.y) / 10:
            effort = replace(LINEAR, candidates=[CONSTANT])
        results, scale = [], LinkedScale(Link("logistic"), "binary", offsets)

        def fit(
            name: str,
            rows: Rows,
            columns: Sequence[Column],
            runner: Runner,
            rng: np.random.Generator,
        ) -> Outcome:
            own = EnsembleFit(name, columns, effort, runner, rng, signs=self.signs)
            results.append(replace(own, likelihood=Bernoulli(), link_scale=scale)(rows, None))
            return Outcome(results[0].target, {})

        own = rows.with_target(is_own.astype(float))
        # A last estimate of random effects needs the probability, which one logit of many lacks.
        outcome = fit_with_effects(
            fit, self.names[k], own, self.columns, self.runner, self.rng, refine=offsets is None
        )
        target = replace(outcome.target, link=None, noise=Noise.normal(0.0))
        logits, (stored, outputs, _) = np.empty(len(rows.y)), results[0].left_out()
        logits[stored] = target.centre + target.scale * outputs
        if offsets is not None and len(rest := np.delete(np.arange(len(logits)), stored)):
            logits[rest] = target.graph(self.columns)(rows.X[rest], self.runner.threads)[:, 0]
        return outcome._replace(target=target), logits
