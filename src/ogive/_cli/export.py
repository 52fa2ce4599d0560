"""ogive export"""

from argparse import Namespace

import ogive

from .output import check_ending, check_output


def run(args: Namespace) -> int:
    check_output(args.output, args.model)
    check_ending(args.output, ".c", ".onnx")
    if args.prefix and args.output.suffix.lower() != ".c":
        raise ValueError("--prefix applies only to an --output that ends in .c")
    if args.output.suffix.lower() == ".c":
        ogive.export_c(ogive.load(args.model), args.output, prefix=args.prefix)
    else:
        ogive.export_onnx(ogive.load(args.model), args.output)
    return 0
