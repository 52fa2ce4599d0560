"""The distribution of an outcome that cannot be negative, given its mean and its variance.

Outcomes are in the units of a Link, so they start at zero, and a share ends at one.
"""

from typing import Any, NamedTuple

import numpy as np

from ogive._util.typing import Array

FAMILIES = ("bernoulli", "count", "gamma", "lognormal", "beta")
TINY = 1e-12


class Family(NamedTuple):
    """At a mean m, the variance is:

    - bernoulli: m (1 - m);
    - count: m + dispersion m^2, which is Poisson's distribution or the negative binomial;
    - gamma or lognormal: dispersion m^power;
    - beta: dispersion m (1 - m).

    With `zeros` = (a, b), an outcome is exactly zero with chance logistic(a + b log m). The others
    have the family's distribution, with a mean that is larger to make up for those.
    """

    name: str
    dispersion: float = 1.0
    power: float = 2.0
    zeros: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        counts = "negative binomial" if self.dispersion else "Poisson"
        own = {"bernoulli": "Bernoulli", "count": counts}.get(self.name, self.name)
        return own + " with exact zeros" * bool(self.zeros)

    @property
    def is_discrete(self) -> bool:
        return self.name in ("bernoulli", "count")

    @property
    def is_share(self) -> bool:
        return self.name in ("bernoulli", "beta")

    def variance(self, mean: Array) -> Array:
        kept, m = self._not_zero(mean)
        if self.is_share:
            own = self.dispersion * m * (1 - m)
        else:
            own = self.dispersion * m**self.power + (m if self.name == "count" else 0)
        return kept * (own + (1 - kept) * m**2)

    def quantile(self, mean: Array, variance: Array, level: Array) -> Array:
        kept, distribution, shapes = self._parts(mean, variance)
        among = ((level - (1 - kept)) / kept).clip(TINY, 1 - TINY)
        return np.where(level > 1 - kept, distribution.ppf(among, *shapes), 0.0)

    def log_density(self, y: Array, mean: Array, variance: Array) -> Array:
        """That of a count, or of an exact zero, is the logarithm of its probability."""
        kept, distribution, shapes = self._parts(mean, variance)
        with np.errstate(divide="ignore"):
            as_zero = np.log(np.where(y == 0, 1 - kept, 0))
        if self.is_discrete:
            return np.logaddexp(as_zero, np.log(kept) + distribution.logpmf(y, *shapes))
        inside = y.clip(1e-4, 1 - 1e-4) if self.is_share else np.maximum(y, 1e-300)
        usual = np.log(kept) + distribution.logpdf(inside, *shapes)
        return np.where(y == 0, as_zero, usual) if self.zeros else usual

    def _not_zero(self, mean: Array) -> tuple[Array, Array]:
        """The chance that an outcome is not one of `zeros`, and its mean if so."""
        mean = mean.clip(TINY, 1 - TINY if self.is_share else 1e100)
        if not self.zeros:
            return np.ones_like(mean), mean
        logit = self.zeros[0] + self.zeros[1] * np.log(mean)
        kept = 1 / (1 + np.exp(logit.clip(-25, 25)))
        return kept, mean / kept

    def _parts(self, mean: Array, variance: Array) -> tuple[Array, Any, tuple[Any, ...]]:
        """That chance; and for such outcomes, scipy's distribution and its parameters."""
        from scipy import stats

        kept, m = self._not_zero(mean)
        v = np.maximum(variance / kept - (1 - kept) * m**2, TINY * m**2)
        if self.name == "bernoulli":
            return kept, stats.bernoulli, (m,)
        if self.name == "count":
            size = m / np.maximum(v / m - 1, 1e-7)
            return kept, stats.nbinom, (size, size / (size + m))
        if self.name == "beta":
            size = np.maximum(m * (1 - m) / v - 1, 0.01)
            return kept, stats.beta, (size * m, size * (1 - m))
        if self.name == "gamma":
            return kept, stats.gamma, (m**2 / v, 0, v / m)
        return kept, stats.lognorm, (np.sqrt(np.log1p(v / m**2)), 0, m / np.sqrt(1 + v / m**2))
