"""The architectures that Bauer and Kohler's estimate chooses among."""

import itertools
import math
from collections.abc import Mapping, Sequence
from numbers import Integral

from ogive._network.network import MAX_LEVEL, MAX_WEIGHTS, count_weights
from ogive._util import checks

Grid = str | Mapping[str, int | Sequence[int]]

PAPER_UNITS = (1, 2, 3, 4, 5, 6, 11, 16, 21, 26, 31, 36, 41, 46)
# The values that the paper reports being chosen.
CHOSEN = {"level": (0, 1, 2), "n_terms": (1, 2), "order": (1, 2), "n_units": PAPER_UNITS}
LEAST = {"level": 0, "n_terms": 1, "order": 1, "n_units": 1}
# The default grid's cap: room for 46 units of order 1 on the paper's 7 inputs, which need 1749.
DEFAULT_WEIGHTS_PER_INPUT = 200
# A grid is refused past this many combinations, or products of a weight with a row in all the
# iterations of all its fits: about an hour of one core.
MAX_COMBINATIONS, MAX_WORK = 100_000, 2e13
# An iteration's cost for each weight, in rows: L-BFGS-B's own. BFGS adds weights^2 / BFGS_SPEED.
LBFGS_ROWS, BFGS_SPEED = 200, 3


def candidates(grid: Grid, n_features: int, max_weights: int | str | None) -> list[dict[str, int]]:
    """The distinct architectures in a grid that have at most `max_weights`, smallest first."""
    values = _values(grid, n_features)
    if max_weights == "auto":
        max_weights = DEFAULT_WEIGHTS_PER_INPUT * (n_features + 2) if grid == "default" else None
    limit = math.inf if max_weights is None else checks.integer(max_weights, "max_weights", 1)
    if (size := math.prod(map(len, values.values()))) > MAX_COMBINATIONS:
        raise ValueError(
            f"the grid is too large: it has {size:,} combinations, and the limit is "
            f"{MAX_COMBINATIONS:,}"
        )
    found = {}
    for level, n_terms, order, n_units in itertools.product(*(values[key] for key in LEAST)):
        shape = level, n_terms if level else 1, order, n_units  # level 0 has no terms
        found[shape] = count_weights(n_features, level, order, n_terms, n_units)
    kept = sorted((count, shape) for shape, count in found.items() if count <= limit)
    if not kept:
        raise ValueError(
            f"max_weights is {max_weights}, but the grid's smallest network has "
            f"{min(found.values()):,}"
        )
    return [dict(zip(LEAST, shape, strict=True), n_weights=count) for count, shape in kept]


def require_feasible(
    shapes: Sequence[Mapping[str, int]], n_rows: int, n_iterations: int, method: str
) -> None:
    """Refuse a grid that would not finish. `n_iterations` counts all of a candidate's starts."""
    counts = [shape["n_weights"] for shape in shapes]
    overhead = [LBFGS_ROWS + p * p // BFGS_SPEED * (method == "BFGS") for p in counts]
    work = n_iterations * sum(p * (n_rows + more) for p, more in zip(counts, overhead, strict=True))
    if work > MAX_WORK or max(counts) > MAX_WEIGHTS:
        raise ValueError(
            f"the grid is too large to finish: {len(counts):,} candidates with {sum(counts):,} "
            f"weights in all, the largest with {max(counts):,}, on {n_rows:,} rows. "
            "Set max_weights, or give a smaller grid"
        )


def _values(grid: Grid, n_features: int) -> dict[str, Sequence[int]]:
    # The paper's order never exceeds the number of inputs.
    values: dict[str, Sequence[int]] = {**CHOSEN, "order": CHOSEN["order"][:n_features]}
    if not isinstance(grid, Mapping):
        if checks.one_of(grid, "grid, unless it is a dict,", ("default", "paper")) == "paper":
            values |= {"n_terms": range(1, 6), "order": range(1, n_features + 1)}
        return values
    for key, given in grid.items():
        least = LEAST[checks.one_of(key, "a key of grid", LEAST)]
        listed = [given] if isinstance(given, Integral | int | float) else given
        values[key] = [
            checks.integer(value, f"a value of grid[{key!r}]", least) for value in listed
        ]
        if key == "level" and max(values[key], default=0) > MAX_LEVEL:
            raise ValueError(f"the grid is too large: the limit on level is {MAX_LEVEL}")
        if not values[key]:
            raise ValueError(f"grid[{key!r}] is empty, but it needs at least one value")
    return values
