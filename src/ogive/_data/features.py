"""Fixed functions of each single input, which the members read in place of the inputs.

Each kind of function has unit variance on the data, and a member learns a prior variance per
input and kind. All continue smoothly outside the data.
"""

from dataclasses import dataclass

import numpy as np

from ogive._network.graph import ONE, Builder, Graph
from ogive._util.typing import Array

# LINEAR is the input, on a logarithmic scale if it is skewed; only then is there a RAW as well.
LINEAR, RAW, SQUARE, WAVE, LEFT, RIGHT, RIPPLE = range(7)
N_KINDS = 7
NOTHING = -1  # a member reads the kinds up to some last one, and this is before the first
KIND_NAMES = {
    NOTHING: "",
    RAW: "lines",
    SQUARE: "squares",
    WAVE: "waves",
    RIGHT: "curves",
    RIPPLE: "ripples",
}
KIND_VARIANCE = np.array([1, 0.3, 0.1, 0.1, 0.03, 0.03, 0.003])  # relative, before any is learned

N_WAVES = 8  # cosines, with amplitudes that fall as 1 / k^2
N_RIPPLES = 16  # the cosines after them, for steps and kinks, once there are rows to support them
RIPPLE_ROWS = 400
MARGIN = 0.2  # of half the range: squares and cosines level off within this of the data
# Of half the range: how far outside the data the logarithms at each edge would be infinite.
POLES = np.array([0.06, 0.01])
WARP_GAIN = 0.1  # nats per row by which a logarithmic scale must look more normal
WARP_WIDTHS = np.array([1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4])  # of the interquartile range
MAX_ROWS = 4096  # that the shapes are measured on


@dataclass(frozen=True)
class Basis:
    graph: Graph  # standardised inputs to features
    column: Array  # each feature's input
    kind: Array


def plain_basis(n_inputs: int) -> Basis:
    """The inputs themselves."""
    builder = Builder(n_inputs)
    return Basis(builder.build(builder.inputs), np.arange(n_inputs), np.full(n_inputs, LINEAR))


def make_basis(X: Array, ends: Array, ripples: bool) -> Basis:
    """The basis for a sample of standardised inputs. `ends` holds their least and greatest."""
    rows = np.sort(np.r_[X, ends].T)
    levels = 1 + np.count_nonzero(np.diff(rows), axis=1)
    n_cosines = N_WAVES + N_RIPPLES * ripples
    builder, outputs, kinds = Builder(X.shape[1]), [], []
    for source, x, n_levels, warp in zip(builder.inputs, rows, levels, _warps(rows), strict=True):
        values, own = _shapes(builder, source, x[[0, -1]], n_levels, warp, n_cosines)
        outputs.append(values)
        kinds.append(np.array(own))
    shapes = builder.build([value for values in outputs for value in values])(X)
    features, first = [], 0
    for values, kind in zip(outputs, kinds, strict=True):
        mixing = _standardiser(shapes[:, first : first + len(kind)], kind)
        features += builder.add_unordered("identity", [ONE, *values], mixing)
        first += len(kind)
    column = np.repeat(np.arange(len(kinds)), [len(kind) for kind in kinds])
    return Basis(builder.build(features), column, np.concatenate([np.empty(0, int), *kinds]))


def _warps(rows: Array) -> list[tuple[float, float] | None]:
    """For each sorted input, the centre and width that make asinh((x - centre) / width) normal."""
    x = rows[:, 1:-1][:, np.linspace(0, rows.shape[1] - 3, 65).astype(int)]
    # Most inputs are plainly neither long-tailed nor lopsided, which saves the search.
    shorter_side = np.minimum(x[:, 32] - x[:, 0], x[:, -1] - x[:, 32])
    bulk = np.minimum(x[:, 48] - x[:, 16], 1.2 * shorter_side)
    skewed = np.flatnonzero(x[:, -1] - x[:, 0] > 3.5 * bulk)
    warps: list[tuple[float, float] | None] = [None] * len(rows)
    for j in skewed:
        spread = x[j, 48] - x[j, 16]
        # Ties would draw the width to zero, so it stays above the gap to the next value.
        steps = np.diff(x[j])
        if spread == 0 or np.count_nonzero(steps) < 5:
            continue
        centres = np.repeat(x[j, [0, 32, -1]], len(WARP_WIDTHS))
        distance = np.abs(x[j] - centres[:, None])
        nearest = np.where(distance > 0, distance, np.inf).min(axis=1)
        widths = np.maximum(np.tile(spread * WARP_WIDTHS, 3), nearest)
        z = (x[j] - centres[:, None]) / widths[:, None]
        cost = np.log(np.arcsinh(z).std(axis=1) * widths) + 0.5 * np.log1p(z * z).mean(axis=1)
        if cost[best := cost.argmin()] < np.log(x[j].std()) - WARP_GAIN:
            warps[j] = centres[best], widths[best]
    return warps


def _shapes(
    builder: Builder,
    source: int,
    ends: Array,
    n_levels: int,
    warp: tuple[float, float] | None,
    n_cosines: int,
) -> tuple[list[int], list[int]]:
    """Add one input's functions. Returns their values and kinds."""
    values, kinds = [source], [LINEAR]
    if n_levels <= 2:
        return values, kinds
    if warp:
        centre, width = warp
        (warped,) = builder.add("asinh", [ONE, source], [-centre / width, 1 / width])
        values, kinds = [warped, source], [LINEAR, RAW]
        source, ends = warped, np.arcsinh((ends - centre) / width)
    slope = 2 / (ends[1] - ends[0])
    bias = -1 - slope * ends[0]  # t = bias + slope x spans [-1, 1]
    (t,) = builder.add("limit", [ONE, source], [bias, slope], MARGIN)
    values += builder.add("power", [t], 1.0, 2)
    kinds += [SQUARE]
    if n_levels > 3:
        k = np.arange(1, min(n_cosines, 2 * n_levels - 4) + 1)
        phases = np.pi / 2 * np.array([1 + k, k / (1 + MARGIN)]).T
        values += builder.add("sine", [ONE, t], phases)
        edges = np.kron([[1 + bias, slope], [1 - bias, -slope]], 1 / POLES[:, None])
        values += builder.add("log", [ONE, source], edges)
        kinds += (
            [WAVE if i <= N_WAVES else RIPPLE for i in k]
            + [LEFT] * len(POLES)
            + [RIGHT] * len(POLES)
        )
    return values, kinds


def _standardiser(shapes: Array, kind: Array) -> Array:
    """Weights on a bias and the shapes that give the features.

    Squares are made orthogonal to the input, and waves to both, so that each kind is switched
    on only for what the simpler ones cannot do.
    """
    mean = shapes.mean(axis=0)
    centred = shapes - mean
    covariance = centred.T @ centred / len(shapes)
    mixing = np.eye(len(kind))
    for cosines, decay in (WAVE, 2), (RIPPLE, 1):
        (at,) = np.nonzero(kind == cosines)
        mixing[at, at] = (1.0 + np.arange(len(at)) + N_WAVES * (cosines == RIPPLE)) ** -decay
    for simple in np.flatnonzero((kind == LINEAR) | (kind == SQUARE)):
        overlap = mixing @ (covariance @ mixing[simple])
        later = (kind > kind[simple]) & ((kind == SQUARE) | (kind == WAVE))
        mixing[later] -= np.outer(overlap[later] / (overlap[simple] + 1e-12), mixing[simple])
    variances = np.bincount(kind, ((mixing @ covariance) * mixing).sum(axis=1))[kind]
    mixing /= np.sqrt(np.maximum(variances, 1e-8))[:, None]
    return np.c_[-mixing @ mean, mixing]
