"""ogive export"""

from argparse import Namespace

import ogive

from .. import _checks
from .output import check_output


def run(args: Namespace) -> int:
    check_output(args.output, args.model)
    if (
        _checks.one_of(args.output.suffix.lower(), "the ending of --output", (".c", ".onnx"))
        == ".c"
    ):
        ogive.export_c(ogive.load(args.model), args.output, prefix=args.prefix)
    else:
        ogive.export_onnx(ogive.load(args.model), args.output)
    return 0
