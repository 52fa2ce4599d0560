"""How much of their noise the rows of a setting or of a group have in common.

A few quick fits decide this before the members are fitted, so that all of those see one sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive._data.replicates import Replicates
from ogive._data.sample import Sample
from ogive._members.protocol import Candidate, Fit
from ogive._util.runner import Runner

from .candidates import LINE, SOFTPLUS, SQUARES
from .input_screening import Screening


@dataclass(frozen=True, kw_only=True)
class SharedNoise:
    pilots: Sequence[Candidate] = (replace(LINE, rounds=8), replace(SOFTPLUS, rounds=10))
    # Ratios of the variance that a group shares to that of each row alone.
    ratios: Sequence[float] = (0, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000, 10_000)

    def of_settings(
        self, replicates: Replicates, sample: Sample, runner: Runner, rng: np.random.Generator
    ) -> float:
        """t^2, from a sample that was merged as if there were none. Both are in its units."""
        fit = self._best(self._screened(sample, runner, rng), sample, runner, rng)
        if not fit:
            return 1.0
        # Each squared residual has the mean (1 - leverage) (t^2 + s^2 / m).
        free, counts = 1 - fit.leverages.clip(0, 0.98), replicates.counts[: len(sample.y)]
        squares = (sample.y - fit.fitted) ** 2 - free * replicates.pure_error / counts
        return max(float(sample.weight @ squares / (sample.weight @ free)), 0.0)

    def of_groups(self, sample: Sample, runner: Runner, rng: np.random.Generator) -> float:
        """The ratio with the greatest evidence."""
        pilots, evidences = self._screened(sample, runner, rng), []
        for ratio in self.ratios:
            fit = self._best(pilots, replace(sample, group_ratio=ratio), runner, rng)
            evidences.append(fit.evidence or 0.0 if fit else -np.inf)
        return self.ratios[int(np.argmax(evidences))]

    def _screened(
        self, sample: Sample, runner: Runner, rng: np.random.Generator
    ) -> list[Candidate]:
        return Screening(screeners=(LINE, SQUARES), most_inputs=0)(self.pilots, sample, runner, rng)

    def _best(
        self, pilots: list[Candidate], sample: Sample, runner: Runner, rng: np.random.Generator
    ) -> Fit | None:
        pairs = zip(pilots, rng.spawn(len(pilots)), strict=True)
        fits = runner.map([partial(pilot.fit, sample, seed) for pilot, seed in pairs])
        return max(filter(None, fits), key=lambda fit: fit.evidence or 0.0, default=None)
