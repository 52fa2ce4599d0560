"""The example package that calls the C API."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path


def build_example(folder):
    """Build it inside `folder`, against the installed ogive, and import it."""
    source = Path(__file__).parents[1] / "docs/examples/downstream"
    copy = shutil.copytree(source, Path(folder, "plant"))
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=copy, check=True)
    sys.path.append(str(copy))
    return importlib.import_module("plant")
