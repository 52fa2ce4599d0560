"""The ogive command."""

import importlib
import io
import sys
from collections.abc import Sequence

from .arguments import parser

EXTRAS = {"matplotlib": "cli", "openpyxl": "cli", "pandas": "cli", "tqdm": "cli", "onnx": "onnx"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A failure is one line on standard error, and a status that is not zero."""
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files, whatever the locale
    try:
        return importlib.import_module(f".{args.command}", __name__).run(args)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        cause = f"this needs {error.name}: install ogive with its [{EXTRAS[error.name]}] extra"
    except BrokenPipeError:
        return 141
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, MemoryError) as error:
        cause = str(error)
    except KeyboardInterrupt:
        print("ogive: interrupted", file=sys.stderr)
        return 130
    print("ogive: error:", *cause.split(), file=sys.stderr)
    return 1
