"""The ogive command."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from .arguments import check_conflicts, parser

EXTRAS = {
    "matplotlib": "cli",
    "openpyxl": "cli",
    "python_calamine": "cli",
    "tqdm": "cli",
    "onnx": "onnx",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A failure is one line on standard error, and a status that is not zero."""
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files, whatever the locale
    try:
        check_conflicts(args)
        status = importlib.import_module(f".{args.command}", __name__).run(args)
        sys.stdout.flush()
        return status
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        cause = f"this needs {error.name}: install ogive with its [{EXTRAS[error.name]}] extra"
    except OSError as error:
        _abandon_failed_output()
        if isinstance(error, BrokenPipeError):
            return 141
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, MemoryError) as error:
        cause = str(error) or "there is not enough memory"
    except KeyboardInterrupt:
        print("ogive: interrupted", file=sys.stderr)
        return 130
    print("ogive: error:", *cause.split(), file=sys.stderr)
    return 1


def _abandon_failed_output() -> None:
    """Python flushes standard output at exit, and would report its failure a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
