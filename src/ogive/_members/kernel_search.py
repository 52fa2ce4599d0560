"""Choosing a Gaussian process's kernel by the search in csrc/members/kernel_search.hpp."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ogive import _core
from ogive._data.features import KIND_VARIANCE, N_KINDS, Kind
from ogive._data.sample import Sample
from ogive._util.runner import Control
from ogive._util.typing import Array


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A sum of stationary kernels on warped inputs and of an additive part, and its prior.

    Each of the first has its own inverse length scale for each input. An input's warp is a
    Box-Cox transform, which lets the length scale change along it.
    """

    activation: str = "exp"  # for the squared exponential, or "matern" for the rougher Matern 3/2
    n_scales: int = 1
    additive: Kind = Kind.NONE  # the last kind of feature that the additive part reads
    sharpness: float = 1.0  # of the first kernel, to start from
    ratio: float = 3.0  # between that of one kernel and the next
    # Precisions of the priors that give the kernels similar relevances, that keep an input from
    # being switched off too soon, that keep a warp mild, and that hold one kind's additive
    # variances together.
    tie: float = 0.3
    hold: float = 0.1
    warp_precision: float = 10.0
    additive_precision: float = 0.1
    # The evidence is that of the first few blocks of rows, taken as independent.
    block_rows: int = 400
    n_blocks: int = 2
    # A step of the search is the last if it gains fewer nats than this for each row in the blocks.
    # They count as having at least 200.
    tolerance: float = 1e-3


class Hyperparameters(NamedTuple):
    log_scales: Array  # inverse lengths: kernels by inputs
    lambdas: Array  # of the inputs' warps
    log_amplitudes: Array  # each kernel's variance
    log_additive: Array  # a standard deviation for each input and kind of feature
    log_noise: float  # a variance


class Choice(NamedTuple):
    """A kernel that has been fitted to a sample."""

    found: Hyperparameters
    varying_noise: bool  # whether the noise is better taken to follow the fitted value
    input_reads: Array
    additive_reads: Array
    additive_stds: Array  # one for each of those


def choose_kernel(
    kernel: Kernel,
    inputs: tuple[int, ...] | None,
    sample: Sample,
    control: Control,
    max_steps: int,
    may_vary: bool,
    earlier: Choice | None,
) -> Choice:
    """`may_vary` says whether to try a noise that follows the fitted value."""
    input_reads, additive_reads = (sample.up_to(k, inputs) for k in (Kind.WARPED, kernel.additive))
    labels = (sample.column * N_KINDS + sample.kind)[additive_reads]
    labels, sets = np.unique(labels, return_inverse=True)
    d, kinds, scales = len(input_reads), labels % N_KINDS, np.arange(kernel.n_scales)
    start = (
        earlier.found
        if earlier
        else Hyperparameters(
            log_scales=np.log(kernel.sharpness * kernel.ratio**scales / (d + 2) ** 0.5).repeat(d),
            lambdas=np.zeros(d),
            log_amplitudes=-3.0 * scales,
            log_additive=0.5 * np.log(0.1 / d * KIND_VARIANCE[kinds]),
            log_noise=-3.0,
        )
    )
    problem = _core.KernelProblem(
        kernel.activation,
        kernel.n_scales,
        sample.read(input_reads).T,
        sample.read(additive_reads).T,
        sets,
        kinds,
        sample.y,
        sample.weight,
        sample.groups,
        sample.group_ratio,
    )
    theta, varying_noise = problem.search(
        np.concatenate(start, axis=None),
        kernel.tie,
        kernel.hold,
        kernel.warp_precision,
        kernel.additive_precision,
        sample.pure_error,
        kernel.block_rows,
        kernel.n_blocks,
        max_steps,
        kernel.tolerance * min(max(len(sample.y), 200), kernel.block_rows * kernel.n_blocks),
        may_vary and sample.groups is None,
        control.should_stop,
    )
    ends = accumulate([len(scales) * d, d, len(scales), len(kinds)], initial=0)
    log_scales, lambdas, log_amplitudes, log_additive = (theta[a:b] for a, b in pairwise(ends))
    found = Hyperparameters(
        log_scales.reshape(-1, d), lambdas, log_amplitudes, log_additive, float(theta[-1])
    )
    varying_noise |= bool(earlier and earlier.varying_noise)
    return Choice(found, varying_noise, input_reads, additive_reads, np.exp(log_additive)[sets])
