"""ogive suggest"""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import ogive
from ogive._search.axis import Axis
from ogive._search.batch import LARGEST_BATCH
from ogive._search.campaign import LEAST_RESULTS, Campaign
from ogive._search.constraints import Run, runs_of
from ogive._search.goals import parse_goals, parse_limits
from ogive._search.space import Space
from ogive._tables import labels
from ogive._tables.columns import Column
from ogive._tables.missing_codes import USUAL_CODES, codes_for
from ogive._tables.numerals import TRUTHS
from ogive._tables.typed import Field, TypedTable
from ogive._util import checks
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .arguments import goals_of
from .output import listed, print_json, print_notes
from .run_sheet import check_sheet_output, rounded, write_sheet
from .space_file import read_space
from .table import Table
from .workbook import MOST_EXACT

FAILED = "failed"  # what the user writes for a run that gave no result


def run(args: Namespace) -> int:
    check_sheet_output(args.output, args.table, args.space)
    space, wanted = read_space(args.space), goals_of(args)
    if not wanted:
        raise ValueError(
            "say what the runs are for, with --maximize, --minimize, --hit or --explore"
        )
    checks.integer(args.runs, "--runs", 1, LARGEST_BATCH)
    args.missing = [*args.missing, FAILED, FAILED.title(), FAILED.upper()]
    table = Table(args, list(wanted))
    inputs = [table.find(axis.name) for axis in space.axes]
    names = [name for j, name in table.names.items() if j not in inputs]

    def spelled(name: str) -> str:
        return table.names[table.find(name)]

    if both := [name for name in wanted if spelled(name) not in names]:
        raise ValueError(f"the goal names {both[0]!r}, which is a column of {args.space}")
    wanted = {spelled(name): goal for name, goal in wanted.items()}
    goals = parse_goals(wanted, 0, names, ("max", "min", "explore"))
    limits = parse_limits(args.limit, names, spelled)

    points = np.transpose([_values(table, axis) for axis in space.axes])
    results, failed = np.full((len(table), len(names)), np.nan), np.zeros(len(table), bool)
    for k in {*goals, *limits}:
        results[:, k] = _results(table, j := table.find(names[k]))
        failed |= [str(cell).strip().lower() == FAILED for cell in table.columns[j]]
    done = failed | ~np.isnan(results[:, list(goals)]).any(axis=1)
    campaign = Campaign(space.region, points[done], results[done], goals, limits, failed[done])
    if "explore" in goals.values() and np.sum(done & ~failed) >= LEAST_RESULTS:
        runs = _explored(space, campaign, points[~done | failed], args)
    else:
        rng = np.random.default_rng([args.seed, len(table)])
        runs = runs_of(space.axes, campaign.next_points(args.runs, points[~done], rng))

    _write(args, table, inputs, rounded(space, runs))
    print_notes([*table.notes, *_notes(args, table, space, points, done)])
    return 0


def _notes(args: Namespace, table: Table, space: Space, points: Array, done: Array) -> list[str]:
    notes = []
    for axis, values in zip(space.axes, points.T, strict=True):
        slack = 0.1 * (axis.high - axis.low)  # a setting is seldom met exactly
        outside = (values < axis.low - slack) | (values > axis.high + slack)
        if outside.any() and axis.count > 1 and not axis.labels:
            lines = listed(table.lines[outside])
            notes.append(f"column {axis.name!r} is outside the space on {lines}, and used as it is")
    if not done.all():
        notes.append(f"no result yet, so taken as under way: {listed(table.lines[~done])}")
    if args.output and table.has_other_lines:
        notes.append(
            f"{args.output} has the header and the runs, but no other line of {table.path}"
        )
    return notes


def _values(table: Table, axis: Axis) -> Array:
    """A column of points. A category that the space no longer has gets a code after the others."""
    kind = Column(axis.name, () if axis.labels else None, dated=axis.dated)
    values = table.cells.read(table.find(axis.name), kind).values
    if axis.labels:
        known = [label or "" for label in labels.labels(axis.labels)]
        # A sheet has an apostrophe before text that looks like a formula.
        values = np.array([v if v in known else v and v.removeprefix("'") for v in values], object)
        others = sorted({*filter(None, values)} - {*known})
        values = labels.to_codes(values, replace(kind, categories=(*known, *others)))[0]
        if others:
            table.notes.append(f"column {axis.name!r} has {others}, which the space does not list")
    if not (given := np.isfinite(values)).all():
        raise ValueError(f"column {axis.name!r} has no value on {listed(table.lines[~given])}")
    return values


def _results(table: Table, j: int) -> Array:
    try:
        values = table.cells.numeric(j, table.names[j]).values
    except ValueError as error:
        raise ValueError(f"{error}. For a run that gave no result, write {FAILED}") from None
    if (
        wrong := np.isinf(values) | np.isin(values, codes_for(values, np.array(USUAL_CODES)))
    ).any():
        raise ValueError(
            f"column {table.names[j]!r} has {values[wrong][0]:g} on {listed(table.lines[wrong])}. "
            f"Write {FAILED} for a run that gave no result, or leave the cell empty while it runs"
        )
    return values


def _explored(space: Space, campaign: Campaign, pending: Array, args: Namespace) -> list[Run]:
    """Runs that improve the default fit, whose members disagree where the target has detail."""
    rows = ~np.isnan(campaign.results).all(axis=1)
    known = ~np.isnan(results := campaign.results[rows])
    used = [k for k in sorted({*campaign.goals, *campaign.limits}) if known[:, k].any()]
    fields = [
        Field(
            Column(a.name, ()),
            labels.labels([dict(enumerate(a.labels)).get(c, f"other {c}") for c in x]),
            True,
        )
        if a.labels
        else Field(Column(a.name, dated=a.dated), x)
        for a, x in zip(space.axes, campaign.points[rows].T, strict=True)
    ]
    with collecting():  # of columns that are fixed
        model = ogive.HierarchicalRegressor(random_state=args.seed)
        model.fit(TypedTable(fields), np.nan_to_num(results[:, used]), known[:, used].squeeze())
    return model.suggest(
        args.runs,
        {used.index(k): goal for k, goal in campaign.goals.items()},
        space=space,
        limits={used.index(k): ends for k, ends in campaign.limits.items() if k in used},
        pending=runs_of(space.axes, pending[space.region.contains(pending)]),
        random_state=args.seed,
    )


def _typed(table: Table, j: int) -> Sequence[Any]:
    """A column of a text file for a workbook, in which numbers must not be text."""
    with suppress(ValueError):  # words among numbers
        field = table.cells.infer(j, "")
        truths = any(cell.strip().lower() in TRUTHS for cell in table.columns[j])
        if field.column.categories is None and not (field.column.unit or truths):
            pairs = zip(field.values.tolist(), table.columns[j], strict=True)
            return [value if abs(value) < MOST_EXACT else cell for value, cell in pairs]
    return table.columns[j]


def _write(args: Namespace, table: Table, inputs: list[int], runs: list[Run]) -> None:
    """A file gets the whole sheet and then the new runs. Standard output gets only those."""
    new = (dict(zip(inputs, own.values(), strict=True)) for own in runs)
    rows = [[own.get(j, "") for j in table.names] for own in new]
    typed = table.separator and args.output and args.output.suffix.lower() == ".xlsx"
    columns = [_typed(table, j) if typed else table.columns[j] for j in table.names]
    old = list(zip(*columns, strict=True)) if args.output else []
    mark = "," if table.separator and (args.decimal == "," or table.cells.marks == {","}) else "."
    if args.output or not args.json:
        header = [table.header[j] for j in table.names]
        separator = (table.separator or ",").replace(" ", ",")
        write_sheet(args.output, [header, *old, *rows], separator, mark, args.encoding)
    if args.json:
        print_json(runs)
