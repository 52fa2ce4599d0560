"""A target's distribution when the inputs are uncertain."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array, RandomState

from .input_distributions import quantile_functions, rows_at
from .sensitivity import checked_level, power_of_two
from .surrogate import Surrogate

N_DRAWS, N_BLOCKS = 200, 8  # of the posterior, and of the rows, for an interval
N_CENTRES, MOST_LEVELS = 64, 12  # of the importance sampler


class Estimate(NamedTuple):
    """A figure, and bounds that allow for the model's own uncertainty and for sampling."""

    value: float
    lower: float
    upper: float


class Propagation:
    """What `Model.propagate` returns. Each figure is an Estimate.

    They are those of the target's conditional mean, which for a simulator is its output.
    """

    def __init__(
        self,
        model: Surrogate,
        inputs: Mapping[str, Any] | None,
        X: Any,
        level: float,
        n_samples: int,
        random_state: RandomState,
    ) -> None:
        self._model, self._functions = model, quantile_functions(model, inputs, X)
        self._level, self._n = checked_level(level), max(power_of_two(n_samples), N_BLOCKS)
        checks.require_room(32 * self._n * (N_DRAWS + len(model.columns)), "n_samples", "Use fewer")
        self._seed = int(checks.generator(random_state).integers(2**63))
        self._values = self._outputs(self._scores)
        self._holds_data = X is not None

    def __getstate__(self) -> dict[str, Any]:
        if self._holds_data:
            raise TypeError(
                "a result of propagate(X=...) holds the values of X, so it cannot be pickled. Keep "
                "its figures, or describe the columns in inputs"
            )
        return vars(self)

    @property
    def mean(self) -> Estimate:
        return self._estimate(self._values, lambda values: values.mean(axis=0))

    @property
    def std(self) -> Estimate:
        value, lower, upper = self._estimate(self._values, lambda values: values.std(axis=0))
        return Estimate(value, max(lower, 0.0), upper)

    def quantile(self, q: float) -> Estimate:
        """The value that the target stays below with chance `q`."""
        if not checks.positive(q, "q") < 1:
            raise ValueError(f"q is {q}, but it must be between 0 and 1, such as 0.95")
        return self._estimate(self._values, lambda values: np.quantile(values, q, axis=0))

    def chance_above(self, limit: float) -> Estimate:
        """The chance that the target exceeds a limit. It may be as small as about 1e-12."""
        return self._chance(limit, 1)

    def chance_below(self, limit: float) -> Estimate:
        """The chance that the target falls short of a limit."""
        return self._chance(limit, -1)

    def __repr__(self) -> str:
        figures = {"mean": self.mean, "std": self.std}
        figures |= {f"{q:.0%} quantile": self.quantile(q) for q in (0.05, 0.5, 0.95)}
        lines = [
            f"  {name:<13}{v:<10.4g}({low:.4g} to {high:.4g})"
            for name, (v, low, high) in figures.items()
        ]
        return "\n".join(
            [f"{self._model.outputs[0].name}, with {self._level:.0%} intervals:", *lines]
        )

    @cached_property
    def _scores(self) -> Array:
        """Standard normal scores, as rows by columns, which the quantile functions map to rows."""
        from scipy import special, stats  # slow to import, and a Model may never need them

        shares = stats.qmc.Sobol(len(self._functions), rng=self._seed).random(self._n)
        return special.ndtri(shares + 2.0**-31)

    def _rows(self, scores: Array) -> Array:
        from scipy.special import ndtr

        return rows_at(self._functions, ndtr(scores))

    def _outputs(self, scores: Array) -> Array:
        """Rows by the prediction and then each of the posterior's draws."""
        rows = self._rows(scores)
        draws = self._model.sample_y(rows, N_DRAWS, self._seed, kind="mean")
        return np.c_[self._model.predict(rows), draws]

    def _estimate(self, values: Array, figure: Callable[[Array], Array]) -> Estimate:
        """A draw is rougher than the prediction, so the bounds stretch to hold the value."""
        from scipy.special import stdtrit

        figures = figure(values)
        blocks = [figure(block) for block in np.split(values[:, :1], N_BLOCKS)]
        errors = stdtrit(N_BLOCKS - 1, (np.arange(N_DRAWS) + 0.5) / N_DRAWS)  # Student's t
        drawn = figures[1:] + errors * np.std(blocks, ddof=1) / N_BLOCKS**0.5
        lower, middle, upper = np.quantile(
            drawn, [0.5 - self._level / 2, 0.5, 0.5 + self._level / 2]
        )
        shift = figures[0] - middle
        return Estimate(
            float(figures[0]), float(lower + min(shift, 0)), float(upper + max(shift, 0))
        )

    def _chance(self, limit: float, sign: int) -> Estimate:
        (limit,) = checks.vector([limit], "limit", 1)
        passed = sign * (self._values - limit) > 0
        if passed[:, 0].mean() < 0.05:
            scores, weights = self._toward(limit, sign)
            passed = weights[:, None] * (sign * (self._outputs(scores) - limit) > 0)
        found = self._estimate(passed, lambda values: values.mean(axis=0))
        return Estimate(*np.clip(found, 0, 1).tolist())

    def _toward(self, limit: float, sign: int) -> tuple[Array, Array]:
        """Scores that often pass a limit, and their weights, by adaptive importance sampling.

        They come from unit normals around a few of the farthest tenth of the last scores, so they
        can follow several ways to fail. Some stay around the origin, where a draw may fail too.
        """
        from scipy.special import logsumexp

        rng, scores, weights = np.random.default_rng(self._seed), self._scores, np.ones(self._n)
        for _ in range(MOST_LEVELS):
            excess = sign * (self._model.predict(self._rows(scores)) - limit)
            bar = min(np.quantile(excess, 0.9), 0)
            chances = weights * (excess >= bar)
            centres = scores[rng.choice(self._n, N_CENTRES, p=chances / chances.sum())]
            # A column in which they look like any other scores is left as it is.
            centres *= np.mean(centres**2, axis=0) > 1.5
            centres *= np.linspace(0, 6, N_CENTRES).clip(0, 1)[:, None]
            scores = (
                self._scores + centres[np.arange(self._n) % N_CENTRES][rng.permutation(self._n)]
            )
            ratios = logsumexp(scores @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
            weights = N_CENTRES * np.exp(-ratios)
            if bar == 0:
                break
        return scores, weights
