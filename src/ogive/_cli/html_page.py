"""The pieces of an HTML page. Each takes plain text, and escapes it."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ogive.plots._panels import Panels

DPI, SCALE = 150, 85  # pixels to the inch, in an image and on the page
TITLE = "Model of "
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">"""
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
p, li, dd { max-width: 46rem }
h1 { line-height: 1.2; font-size: 1.8rem }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.5rem }
h3 { margin: 2rem 0 0 }
img { max-width: 100%; height: auto }
.figures { display: flex; flex-wrap: wrap; gap: 1rem .5rem; align-items: flex-end; margin: 1rem 0 }
.wide { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #e3e3e3; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.verdict { border-left: .4rem solid #777; background: #f5f5f5; padding: .1rem 1rem; margin: 1rem 0 }
.verdict > :first-child { font-size: 1.25rem; font-weight: 600; margin-bottom: 0 }
.verdict ul { padding-left: 1.2rem }
.excellent, .good { border-color: #1a7f4b; background: #f0f8f3 }
.fair, .weak, .cautioned { border-color: #c98200; background: #fdf7ea }
.none { border-color: #b3261e; background: #fcf1f0 }
details { margin: 1.5rem 0 }
summary { cursor: pointer; font-weight: 600 }
pre { white-space: pre-wrap; font-size: .85rem }
dt { font-weight: 600; margin-top: .6rem }
dd { margin: 0 }
@media print { h2, h3 { break-after: avoid } img, table, .verdict { break-inside: avoid } }
"""


def page(subject: str, parts: Iterable[str]) -> str:
    head = tag("title", TITLE + subject) + f"<style>{STYLE}</style>"
    return "\n".join([HEAD, head, tag("h1", TITLE + subject), *parts, "</html>"])


def is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(1000).startswith(f"{HEAD}\n<title>{TITLE}")


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def paragraph(*sentences: str) -> str:
    return tag("p", " ".join(filter(None, sentences)))


def bullets(items: Sequence[str]) -> str:
    return f"<ul>{''.join(tag('li', item) for item in items)}</ul>" if items else ""


def definitions(terms: dict[str, str]) -> str:
    return f"<dl>{''.join(tag('dt', term) + tag('dd', text) for term, text in terms.items())}</dl>"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[tag("th", head) for head in heads], *([tag("td", c) for c in row] for row in rows)]
    body = "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
    return box("wide", [f"<table>{body}</table>"])


def box(classes: str, parts: Iterable[str]) -> str:
    """Around parts that are HTML already."""
    return f'<div class="{classes}">{"".join(parts)}</div>'


def fold(title: str, parts: Iterable[str], is_open: bool = False) -> str:
    """Around parts that are HTML already."""
    return f"<details{' open' * is_open}>{tag('summary', title)}{''.join(parts)}</details>"


def image(description: str, draw: Callable[..., Any], *args: Any, **options: Any) -> str:
    """`draw` takes `ax` and returns a display."""
    return drawing(description, lambda ax: draw(*args, **options, ax=ax).size())


def panels(display: Panels, descriptions: Iterable[str]) -> str:
    """An image for each, so that they can wrap on a narrow screen."""

    def draw(k: int, ax: Any) -> tuple[float, float]:
        display.draw_panel(k, ax)
        return display.PANEL

    images = (drawing(text, partial(draw, k)) for k, text in enumerate(descriptions))
    return box("figures", images)


def drawing(description: str, draw: Callable[[Any], tuple[float, float]]) -> str:
    """`draw` returns a size in inches."""
    figure, png = Figure(layout="constrained"), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.set_size_inches(size := draw(figure.subplots()))
        figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    width, height = (round(SCALE * inches) for inches in size)
    return f'<img alt="{escape(description)}" width="{width}" height="{height}" src="{source}">'
