"""A target whose cells are the labels of classes."""

from collections import Counter
from itertools import filterfalse

import numpy as np

from ogive._tables.cells import is_missing, is_value
from ogive._util.typing import Array

from .output import abridged
from .table import Table

Classes = tuple[str, ...] | tuple[int, ...]


def holds_classes(table: Table, j: int) -> bool:
    """Whether it has words that repeat, and no number.

    A column with any number may be measurements with stray text, and so may one like "12.5 kg"
    whose cells seldom repeat. Both are then refused as numbers, and the error names the flags.
    """
    cells = [*filterfalse(is_missing, table.cells.columns[j])]
    if not cells or any(map(is_value, cells)):
        return False
    return sum(count == 1 for count in Counter(cells).values()) <= len(cells) / 2


def read_classes(table: Table, j: int) -> tuple[Classes, Array, list[str]]:
    """The classes in order, each row's position among them or NaN, and notes."""
    name = table.names[j]
    cells = table.labels(name)
    texts = set(cells) - {""}
    # Among words, "none" or "-" may well be a class. Among numbers it is a missing value.
    blanks = set(filter(is_missing, texts))
    if all(map(is_value, texts - blanks)):
        texts, blanks = texts - blanks, set()
    whole = all(text.removeprefix("-").isdecimal() and str(int(text)) == text for text in texts)
    classes = tuple(sorted(map(int, texts))) if whole else tuple(sorted(texts))
    codes, counts = {str(label): k for k, label in enumerate(classes)}, Counter(cells)
    sizes = [f"{label} ({counts[label]:,})" for label in codes]
    notes = [f"Read {name} as {len(classes)} classes, with these rows: {abridged(sizes, 12)}."]
    notes += [
        f"{text!r} counts as a class. If it marks a missing value, give it to --missing."
        for text in sorted(blanks)
    ]
    return classes, np.array([codes.get(cell, np.nan) for cell in cells], float), notes
