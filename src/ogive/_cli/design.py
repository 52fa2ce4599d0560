"""ogive design"""

from argparse import Namespace

from .output import print_json
from .run_sheet import check_sheet_output, rounded, write_sheet
from .space_file import read_space


def run(args: Namespace) -> int:
    check_sheet_output(args.output, args.space)
    space, targets = read_space(args.space), [*dict.fromkeys(args.target)]
    if both := [name for name in targets if name in space.columns]:
        raise ValueError(f"--target names {both[0]!r}, which is a column of {args.space}")
    count = args.runs or max(2 * int((space.region.counts > 1).sum()), 8)
    runs = rounded(space, space.design(count, args.seed))
    if args.output or not args.json:
        rows = [[*own.values(), *[""] * len(targets)] for own in runs]
        write_sheet(args.output, [[*space.columns, *targets], *rows])
    if args.json:
        print_json(runs)
    return 0
