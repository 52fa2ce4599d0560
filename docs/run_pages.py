"""Runs the examples on the manual's pages. The tests use it to check what each page shows.

A page's Python blocks run in order, as one program, and so do its ogive commands. A text block that
directly follows an example is its output or, if its last line is "...", the start of that.
A picture that an example saves is kept in docs/figures.

As a command, it rewrites those outputs and pictures: python docs/run_pages.py [PAGE...]
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt

from ogive._cli import main

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted([*DOCS.glob("*.md"), *DOCS.glob("reference/*.md")])]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.M | re.S,
)
NUMBER = re.compile(r"(-?\d+(?:\.\d*)?)")


def run(page: Path) -> list[tuple[re.Match[str], str]]:
    """Each example, and the part of its output that the page should show.

    They run in the current folder.
    """
    shutil.copytree(DOCS / "examples", "docs/examples", dirs_exist_ok=True)
    plt.switch_backend("Agg")
    text, names, results = page.read_text("utf-8"), {"__name__": "__main__"}, []
    # An example may change the warnings' filters, and Dask's changes the environment.
    with warnings.catch_warnings(), mock.patch.dict(os.environ):
        for example in EXAMPLE.finditer(text):
            with contextlib.redirect_stdout(io.StringIO()) as output:
                if example["language"] == "sh":
                    run_commands(example["code"])
                else:
                    padding = "\n" * text.count("\n", 0, example.start("code"))  # for tracebacks
                    exec(compile(padding + example["code"], page, "exec"), names)
            plt.close("all")
            shown, lines = (example["shown"] or "").splitlines(), output.getvalue().splitlines()
            if shown[-1:] == ["..."]:
                lines = [*lines[: len(shown) - 1], "..."]
            results.append((example, "".join(line + "\n" for line in lines)))
    return results


def run_commands(code: str) -> None:
    for line in code.splitlines():
        if line.startswith("ogive ") and main(shlex.split(line, comments=True)[1:]) != 0:
            raise RuntimeError(f"this command failed: {line}")


def agrees(shown: str, printed: str) -> bool:
    """Whether the words are the same, and the numbers are close.

    A fit amplifies rounding, so its results differ a little between machines. A number may be off
    by 3%, or by two in its last decimal place.
    """
    old, new = NUMBER.split(shown), NUMBER.split(printed)
    if [words.split() for words in old[::2]] != [words.split() for words in new[::2]]:
        return False
    for a, b in zip(old[1::2], new[1::2], strict=True):
        last_place = 10.0 ** -len(a.partition(".")[2]) if "." in a else 0
        if abs(float(a) - float(b)) > max(0.03 * abs(float(a)), 2.001 * last_place):
            return False
    return True


def refresh(page: Path) -> None:
    text = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for example, printed in reversed(run(page)):
            if example["shown"] is not None:
                text = text[: example.start("shown")] + printed + text[example.end("shown") :]
        for picture in Path().glob("*.png"):
            shutil.copy(picture, DOCS / "figures")
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
