"""Choosing a Gaussian process's kernel by the exact evidence of a few hundred values and slopes.

The process is a squared exponential on warped inputs z, plus a linear part. An observation is
c f(z) + v . grad f(z). For two of them, with u = z - z', the first part has the covariance

    amplitude exp(-|u|^2 / 2) ((c - v . u) (c' + v' . u) + v . v')
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import exprel

from ogive._data.gradient_sample import Observations, SlopedSample
from ogive._util.runner import Control
from ogive._util.typing import Array

JITTER = 1e-11  # of each variance, which keeps the covariance positive definite
FAILED = 1e12  # the cost where it is not


class SlopeKernel(NamedTuple):
    """Each of the last five is the logarithm of a variance."""

    log_scales: Array  # each input's inverse length
    lambdas: Array  # of the inputs' Box-Cox warps
    log_gains: Array  # of the factors that put each input's slopes right
    amplitude: float
    linear: float  # this and the next two are over the inputs' error sizes
    bias: float
    slope_noise: float
    value_noise: float

    @classmethod
    def of(cls, theta: Array) -> "SlopeKernel":
        scales, lambdas, gains = theta[:-5].reshape(3, -1)
        return cls(scales, lambdas, gains, *theta[-5:].tolist())


class KernelEvidence:
    """Minus the log marginal likelihood of some observations, as a function of a SlopeKernel."""

    def __init__(self, data: SlopedSample, seen: Observations, reads: Array) -> None:
        rows, d, inputs = data.rows(seen, reads), len(reads), data.values.column[reads]
        self.x, self.v, self.c, self.y = rows[:, :d], rows[:, d:-1], rows[:, -1], seen.y
        self.along = (seen.along[:, None] == inputs).astype(float)  # observations by inputs
        sizes, terms = data.error_sizes[inputs], self.c[:, None] * self.x + self.v
        self.constant, self.linear = np.outer(self.c, self.c), terms * sizes @ terms.T
        self.bias = self.along * sizes @ self.along.T
        self.slope_noise = self.along @ sizes / seen.weight
        self.value_noise = self.c / seen.weight

    def __call__(self, kernel: SlopeKernel) -> tuple[float, Array]:
        """The cost, and its gradient in the order of the kernel's fields."""
        x, scales, lambdas = self.x, np.exp(kernel.log_scales), kernel.lambdas
        warped, stretch = x * exprel(lambdas * x), np.exp(lambdas * x)
        z, v = scales * warped, scales * stretch * self.v
        half = 0.5 * (np.sum(z * z, axis=1) - kernel.amplitude)
        k = np.exp(z @ z.T - half - half[:, None])
        q = v @ z.T + (self.c - np.sum(v * z, axis=1))[:, None]
        smooth = k * (q * q.T + v @ v.T)
        linear, bias, slope_noise, value_noise = np.exp(kernel[-4:])
        K = smooth + self.constant + linear * self.linear + bias * self.bias
        diagonal = K.reshape(-1)[:: len(K) + 1]
        diagonal *= 1 + JITTER
        diagonal += slope_noise * self.slope_noise + value_noise * self.value_noise
        factor, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1)
        if failed:
            return FAILED, np.zeros(3 * len(scales) + 5)
        log_gains = self.along @ kernel.log_gains
        y = self.y * np.exp(log_gains)
        alpha = lapack.dpotrs(factor, y, lower=1)[0]
        cost = 0.5 * y @ alpha + np.log(factor.diagonal()).sum() - log_gains.sum()

        # The gradient is the sum of W dK, where W = (K^-1 - alpha alpha') / 2.
        inverse = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        W = inverse.T @ inverse
        W -= np.outer(alpha, alpha)
        W /= 2
        smooth *= W
        k *= W
        by_q, totals = k * q.T, smooth.sum(axis=1)
        sums = by_q.sum(axis=1)[:, None]
        by_v = 2 * (by_q @ z - sums * z + k @ v)
        by_z = 2 * (by_q.T @ v - sums * v + smooth @ z - totals[:, None] * z)
        is_slight = np.abs(lambdas) < 1e-5
        bend = np.where(is_slight, x * x / 2, (x * stretch - warped) / (lambdas + is_slight))
        return float(cost), np.r_[
            np.sum(by_z * z + by_v * v, axis=0),
            np.sum(by_z * scales * bend + by_v * v * x, axis=0),
            (alpha * y - 1) @ self.along,
            totals.sum(),
            linear * np.vdot(W, self.linear),
            bias * np.vdot(W, self.bias),
            slope_noise * W.diagonal() @ self.slope_noise,
            value_noise * W.diagonal() @ self.value_noise,
        ]


@dataclass(frozen=True, kw_only=True)
class KernelSearch:
    n_observations: int = 240
    n_values: int = 60  # of them, at least
    least_inputs: int = 10  # whose slopes are among them. They are those whose slopes vary most
    n_steps: int = 20
    # Standard deviations of the priors: on a log scale, about a line in the log of the spread of
    # that input's slopes; on a warp; and on a log gain.
    scale_spread: float = 0.7
    warp_spread: float = 0.2
    gain_spread: float = 0.3

    def observations(self, data: SlopedSample, inputs: Array) -> Observations:
        """A few hundred of those along these inputs."""
        n_slopes = self.n_observations - min(len(data.slopes), self.n_values)
        known = data.known[:, inputs] & (data.trust == 1)[:, None]
        (runs,) = np.nonzero(known.any(axis=1))
        order = np.argsort(-data.variances[inputs] * known.any(axis=0), kind="stable")
        order = order[: max(n_slopes // max(len(runs), 1), self.least_inputs)]
        counts = np.cumsum(known[runs][:, order].sum(axis=1) + (runs >= self.n_values))
        runs = runs[: max(np.searchsorted(counts, n_slopes, "right"), 2)]
        n_values = max(self.n_observations - known[runs][:, order].sum(), self.n_values)
        return data.observations(n_values, runs, inputs[order])

    def __call__(
        self,
        data: SlopedSample,
        seen: Observations,
        reads: Array,
        control: Control,
        free_gains: Array | None = None,
        resumed: SlopeKernel | None = None,
    ) -> tuple[SlopeKernel, float]:
        """The best kernel on these features, and its log evidence. Gains stay at one, unless
        `free_gains` says for each feature whether its input's may move."""
        evidence, d = KernelEvidence(data, seen, reads), len(reads)
        inputs = data.values.column[reads]
        variances = data.likely_variances[inputs]
        spreads = 0.5 * np.log(variances / variances.sum())
        line = np.linalg.qr(np.c_[np.ones(d), spreads])[0]

        # The search moves in units that give each parameter about the same curvature.
        units = np.r_[np.full(d, 0.3), np.full(d, 0.05), np.full(d, 0.05), 0.7, 1.0, 2.0, 1.0, 1.0]

        def cost(position: Array) -> tuple[float, Array]:
            control.should_stop()
            kernel = SlopeKernel.of(units * position)
            total, gradient = evidence(kernel)
            away = kernel.log_scales - 0.7 * spreads
            # The line's own slope is held loosely, and its height not at all.
            pull = (away - 0.9 * line @ (line.T @ away) - 0.1 * away.mean()) / self.scale_spread**2
            pulls = (
                pull,
                kernel.lambdas / self.warp_spread**2,
                kernel.log_gains / self.gain_spread**2,
            )
            gradient[:-5] += np.concatenate(pulls)
            prior = np.concatenate(pulls) @ np.r_[away, kernel.lambdas, kernel.log_gains] / 2
            return total + prior, units * gradient

        least = np.log(max(data.values.pure_error.least, 1e-10))
        warps, gains = 3 / np.abs(evidence.x).max(axis=0).clip(2), np.zeros(d)
        gains = gains if free_gains is None else 3.0 * free_gains
        lows = np.r_[np.full(d, -12.0), -warps, -gains, -16, -12, -22, -22, least]
        highs = np.r_[np.full(d, 3.5), warps, gains, 8, 4, 1, 1, 2]
        start = np.r_[0.7 * spreads - 0.9, np.zeros(2 * d), 0.0, -1.0, -5.0, -4.0, -4.0]
        start = np.concatenate(resumed, axis=None) if resumed else start
        found = minimize(
            cost,
            start.clip(lows, highs) / units,
            jac=True,
            method="L-BFGS-B",
            bounds=np.c_[lows / units, highs / units],
            options={"maxfun": self.n_steps, "ftol": 1e-3, "maxcor": 20},
        )
        return SlopeKernel.of(units * found.x), -float(found.fun)
