"""Runs the Python on the manual's pages. The tests use it to check what each page shows.

A page's Python blocks run in order, as one program. A text block that directly follows one of them
is its output. A picture that the program saves is kept in docs/figures.

As a command, it rewrites those outputs and pictures: python docs/run_pages.py [PAGE...]
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted([*DOCS.glob("*.md"), *DOCS.glob("reference/*.md")])]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?", re.M | re.S
)
NUMBER = re.compile(r"(-?\d+(?:\.\d*)?)")


def run(page: Path) -> list[tuple[re.Match[str], str]]:
    """Each example, and what it printed. They run in the current folder."""
    shutil.copytree(DOCS / "examples", "docs/examples", dirs_exist_ok=True)
    plt.switch_backend("Agg")
    text, names, results = page.read_text("utf-8"), {"__name__": "__main__"}, []
    with warnings.catch_warnings():  # an example may change the filters
        for example in EXAMPLE.finditer(text):
            padding = "\n" * text.count("\n", 0, example.start("code"))  # for tracebacks
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(padding + example["code"], page, "exec"), names)
            results.append((example, printed.getvalue()))
            plt.close("all")
    return results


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
