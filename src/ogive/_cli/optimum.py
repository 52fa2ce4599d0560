"""ogive optimum"""

from argparse import Namespace
from typing import Any

import numpy as np

import ogive
from ogive._tables.cells import Cells
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.warnings import collecting

from .arguments import goals_of
from .output import print_json, print_notes
from .space_file import read_space


def run(args: Namespace) -> int:
    model, goals = ogive.load(args.model), goals_of(args)
    if len(goals) + bool(args.cost) != 1:
        names = ", ".join(output.name for output in model.outputs)
        raise ValueError(
            f"give just one of --maximize, --minimize, --hit and --cost. The model predicts {names}"
        )
    ((target, goal),) = goals.items() or [(0, "min")]
    space = read_space(args.space) if args.space else None
    columns = (space.columns if space else {}) | dict(_fixed(model, *pair) for pair in args.fix)
    with collecting() as notes:
        best = model.optimum(
            goal,
            target=target,
            space=columns or None,
            constraints=[*(space.constraints if space else ()), *args.constraint],
            cost=args.cost,
            limits=args.limit,
            probability=args.probability,
            random_state=args.seed,
        )
    print_notes(notes)
    if args.json:
        print_json(
            best._asdict() | {"predictions": best.predictions, "stds": best.stds, "cost": best.cost}
        )
        return 0
    lines = [f"Least cost: {shown(best.cost)}"] * bool(args.cost)
    lines += [
        f"Predicted {name}: {shown(value)} +- {shown(best.stds[name], 2)}"
        for name, value in best.predictions.items()
    ]
    place = (
        f"  {name} = {shown(value)}" for name, value in best.inputs.items() if value is not None
    )
    print(*lines, "at", *place, sep="\n")
    return 0


def _fixed(model: ogive.Model, name: str, text: str) -> tuple[str, Any]:
    """The value that --fix gives a column, read as a cell of that column would be."""
    columns = {column.name: column for column in model.columns}
    column = columns[checks.one_of(name, "the column of --fix", columns)]
    if column.categories is not None:
        return name, text
    (value,) = Cells({0: [text]}).read(0, column).values
    if not np.isfinite(value):
        raise ValueError(f"--fix gives {name!r} the value {text!r}, but it must be a number")
    return name, float(value)
