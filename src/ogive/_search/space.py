"""The runs that can be made."""

from collections.abc import Mapping
from typing import Any

from ogive._util import checks
from ogive._util.public_class import PublicClass
from ogive._util.typing import RandomState

from .axis import parse_axis
from .constraints import Constraints, Run, as_list, parse_constraints, runs_of
from .design import design
from .region import Region

MOST_RUNS = 100_000


class Space:
    """The values that each column may take, and the constraints between columns.

    Parameters
    ----------
    columns : mapping
        For each name: a range as ``(low, high)`` or ``(low, high, "log")``, whole numbers as a
        ``range``, a list of categories or of numbers, or one fixed value.
    constraints : sequence of str or callable
        Text such as ``"a + b + c == 1"``, ``"water <= 0.6 * cement"`` or
        ``"seal == 'lip' or speed < 2000"``. Or a function from a run, as a dict, to whether it is
        allowed.

    Examples
    --------
    >>> space = Space({"speed": (1000, 3000), "stages": range(1, 6)}, ["speed * stages <= 9000"])
    >>> len(space.design(8))
    8
    """

    def __init__(self, columns: Mapping[str, Any], constraints: Constraints = ()) -> None:
        if not isinstance(columns, Mapping):
            raise TypeError(
                f"columns is {columns!r}, but it must be a dict such as {{'x': (0, 1)}}"
            )
        self.columns = dict(columns)
        self.constraints = as_list(constraints)
        self.axes = [parse_axis(name, given) for name, given in columns.items()]
        if not self.axes:
            raise ValueError("a space needs at least one column")
        self.region = Region(self.axes, parse_constraints(self.constraints, self.axes))
        self.region.require_consistent()

    def design(self, n: int, random_state: RandomState = 0) -> list[Run]:
        """`n` runs that fill the space and obey its constraints, each as a dict, in random order.

        Runs repeat only if the space has fewer than `n`.
        """
        n, rng = checks.integer(n, "n", 1, MOST_RUNS), checks.generator(random_state)
        return runs_of(self.axes, rng.permutation(design(self.region, n, rng)))

    def __repr__(self) -> str:
        return f"Space({self.columns!r}" + f", {self.constraints!r}" * bool(self.constraints) + ")"

    def __reduce__(self) -> tuple[Any, ...]:
        return PublicClass(Space), (self.columns, self.constraints)
