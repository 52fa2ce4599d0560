"""The values of a categorical column: their spelling, its levels, and their codes."""

import difflib
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._util.typing import Array
from ogive._util.warnings import UnseenCategoryWarning, warn

from .columns import UNSEEN, Column
from .numerals import TRUTHS

_WHOLE = re.compile(r"(-?\d+)\.0|(\d{4}-\d\d-\d\d)[ T]00:00:00")


def labels(cells: Sequence[Any]) -> Array:
    """Cells as text, with None where missing. A value has one spelling, whether or not it has
    been through a file: True and 1.0 read as 1, and a date has no midnight."""
    texts = [*map(str, cells)]
    spellings = {text: _spelling(text) for text in set(texts)}
    return np.array([spellings[text] for text in texts], object)


def _spelling(text: str) -> str | None:
    text = unicodedata.normalize("NFC", text.strip())
    whole = _WHOLE.fullmatch(text)
    return whole[1] or whole[2] if whole else str(TRUTHS.get(text.lower(), text)) or None


def key(text: str) -> str:
    """What is compared, so that equal text in another Unicode form is equal."""
    return unicodedata.normalize("NFKC", text)


def with_levels(column: Column, values: Array, declared: bool) -> Column:
    """The column with the categories that these labels show.

    Where most cells occur only once, as names and serial numbers do, a later row will seldom
    repeat one. Unless the column was declared categorical, those are pooled and not stored.
    """
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for label, count in sorted(Counter(filter(None, values)).items()):
        counts[spellings.setdefault(key(label), label)] += count
    pooled = not declared and sum(count == 1 for count in counts.values()) > counts.total() / 2
    levels = [label for label, count in counts.most_common() if count > 1 or not pooled]
    return replace(column, categories=_in_code_order(levels), pooled=pooled)


def _in_code_order(levels: list[str]) -> tuple[str, ...]:
    """A level that is spelled as a code gets that code. An array of the levels themselves, such
    as `frame.to_numpy()`, is then read rightly or draws a warning."""
    codes = [str(code) for code in range(len(levels))]
    taken = set(codes) & set(levels)
    others = (level for level in levels if level not in taken)
    return tuple(code if code in taken else next(others) for code in codes)


@functools.lru_cache(64)
def _codes(categories: tuple[str, ...]) -> dict[str, int]:
    return {key(label): code for code, label in reversed([*enumerate(categories)])}


def to_codes(values: Array, column: Column) -> tuple[Array, list[str]]:
    """Each label's code, and the labels that are not among the column's categories."""
    known = _codes(column.categories or ())
    found = {label: known.get(key(label)) for label in dict.fromkeys(values) if label}
    other = np.nan if column.pooled else UNSEEN
    codes = {label: other if code is None else code for label, code in found.items()}
    unseen = [label for label, code in found.items() if code is None]
    return np.array([codes.get(label, np.nan) for label in values], float), unseen


def warn_of_unseen(unseen: list[str], column: Column) -> None:
    folded = {key(label).casefold(): label for label in column.categories or ()}

    def described(label: str) -> str:
        near = difflib.get_close_matches(key(label).casefold(), folded, 1)
        return repr(label) + (f" (did you mean {folded[near[0]]!r}?)" if near else "")

    examples = ", ".join(map(described, unseen[:3]))
    more = f" and {len(unseen) - 3:,} more" * (len(unseen) > 3)
    warn(
        f"column {column.name!r} has values that the model does not know: {examples}{more}. "
        f"They count as {'missing values' if column.pooled else 'an average category'}",
        UnseenCategoryWarning,
    )


def checked_codes(X: Array, columns: Sequence[Column]) -> Array:
    """The numeric array, after a warning for each column that holds a code of no category."""
    for j, column in enumerate(columns):
        if not column.categories:
            continue
        x, last = X[:, j], len(column.categories) - 1
        if len(x) == 1 and 0 <= (code := x.item()) <= last and code.is_integer():
            continue  # a solver's call for one row, which numpy would make four times as slow
        if (invalid := column.unseen(x)).any():
            warn(
                f"column {column.name!r} has {x[invalid][0]:g}, taken as an unseen category. "
                f"An array holds the codes 0 to {last} that `Model.encode` gives. To give the "
                "categories themselves, pass a data frame",
                UnseenCategoryWarning,
            )
    return X
