"""ogive optimum"""

import re
from argparse import Namespace
from typing import Any

import numpy as np

import ogive
from ogive._tables.cells import Cells
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.warnings import collecting

from .arguments import goals_of
from .output import abridged, print_json, print_notes
from .space_file import read_space
from .verdict import without_trial

MOST_LISTED = 12  # outputs. Of more, only those that the flags name are printed


def run(args: Namespace) -> int:
    model, goals = ogive.load(args.model), goals_of(args)
    if len(goals) + bool(args.cost) != 1:
        known = abridged([output.name for output in model.outputs], MOST_LISTED, last=True)
        raise ValueError(
            f"give just one of --maximize, --minimize, --hit and --cost. The model predicts {known}"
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
    if not args.cost and not (verdict := without_trial(model.only(target))).is_useful:
        print_notes([f"the model is {verdict.headline}, so this optimum means little"])
    if args.json:
        print_json(
            best._asdict() | {"predictions": best.predictions, "stds": best.stds, "cost": best.cost}
        )
        return 0
    lines = [f"Least cost: {shown(best.cost)}"] * bool(args.cost)
    names = list(best.predictions)
    if len(names) > MOST_LISTED:
        words = " ".join([*goals, *args.limit, args.cost or ""])
        names = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words)]
    what = "Probability of" if model.classes else "Predicted"
    lines += [
        f"{what} {name}: {shown(best.predictions[name])} +- {shown(best.stds[name], 2)}"
        for name in names
    ]
    if others := len(best.predictions) - len(names):
        lines.append(f"--json has the other {others:,} outputs")
    place = (
        f"  {name} = {shown(value)}" for name, value in best.inputs.items() if value is not None
    )
    spread = "the probability" if model.classes else "a new run"
    print(*lines, "at", *place, f"Each +- is the standard deviation of {spread} there.", sep="\n")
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
