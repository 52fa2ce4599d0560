"""From arrays and data frames to one numeric array: NaN if missing, and codes for categories."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array

from .columns import DAY, Column

MAX_CATEGORIES = 100  # per column; the rarer ones are pooled with the missing values
# Text is an identifier, and ignored, if more than this share of its cells occur only once.
IDENTIFIER_SHARE = 0.5
# Text is a damaged numeric column if at least this share of its cells are numbers.
NUMERIC_SHARE = 0.6
_WHOLE = re.compile(r"(-?\d+)\.0|(\d{4}-\d\d-\d\d)[ T]00:00:00")
_TRUTHS = {"true": "1", "false": "0"}


def as_frame(X: Any) -> Any:
    """X as a narwhals frame, or None if it is not a data frame."""
    if isinstance(X, np.ndarray | list | tuple):
        return None
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"each column needs a name of its own. {error}") from None
    return frame if isinstance(frame, nw.DataFrame) else None


def names_of(frame: Any) -> list[str] | None:
    """A frame's column names as text, unless none of them is text."""
    named = frame is not None and any(isinstance(name, str) for name in frame.columns)
    return [str(name) for name in frame.columns] if named else None


def positions(keys: Iterable[Any]) -> dict[Any, list[int]]:
    """The rows that have each key, in order of first appearance."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return dict(rows)


def targets(y: Any) -> tuple[list[str], Array, bool]:
    """The targets' names, their values as rows by targets, and whether y is one-dimensional."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    values = checks.numbers(y, "y")
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"y has shape {values.shape}, but it must be rows, or rows by targets")
    if not len(values):
        raise ValueError("y has no rows (0 samples), but at least one is needed")
    checks.require_finite(values, "y")
    if values.ndim == 1:
        name = getattr(y, "name", None)
        return [name if name and isinstance(name, str) else "y"], values[:, None], True
    return names_of(as_frame(y)) or [f"y{k}" for k in range(values.shape[1])], values, False


def describe(X: Any, used: Array) -> tuple[list[Column], Array]:
    """The columns of training data, and its values. Only `used` rows define categories."""
    frame = as_frame(X)
    values = _two_dimensional(X) if frame is None else frame
    if len(values) != (n_rows := len(used)):
        raise ValueError(f"X has {len(values)} rows and y has {n_rows}, but they must be equal")
    if not values.shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    if frame is None:
        columns = [Column(f"x{j}") for j in range(values.shape[1])]
        checks.require_finite(values, "X", allow_nan=True)
        return columns, values
    names = names_of(frame) or [f"x{j}" for j in range(frame.shape[1])]
    series = list(frame.iter_columns())
    columns = [_column(name, s, used) for name, s in zip(names, series, strict=True)]
    return columns, _encode_series(series, columns, len(frame))


def encode(X: Any, columns: Sequence[Column], named: bool) -> Array:
    """New data in a model's columns. A frame is matched by name if the model was given names."""
    if type(X) is np.ndarray and X.dtype == float and X.shape[1:] == (len(columns),):
        return X
    frame = as_frame(X)
    values = _two_dimensional(X) if frame is None else frame
    if frame is not None and named:
        found = {str(name): name for name in frame.columns}
        if missing := [column.name for column in columns if column.name not in found]:
            raise ValueError(
                f"X lacks the column(s) {missing} that the model was fitted on. "
                f"It has {list(found)}"
            )
        series = [frame.get_column(found[column.name]) for column in columns]
        return _encode_series(series, columns, len(frame))
    if values.shape[1] != len(columns):
        raise ValueError(
            f"X has {values.shape[1]} features, but ogive is expecting {len(columns)} features "
            "as input, as in the fit"
        )
    if frame is None:
        return values
    return _encode_series(list(frame.iter_columns()), columns, len(frame))


def _two_dimensional(X: Any) -> Array:
    if hasattr(X, "items") and not hasattr(X, "columns") and not hasattr(X, "tocsr"):
        raise ValueError(
            f"X is a {type(X).__name__}, but it must be a data frame or a 2D array. Reshape "
            "your data"
        )
    values = checks.numbers(X, "X")
    if values.ndim != 2:
        raise ValueError(
            f"X has shape {values.shape}, but it must be rows by columns. Reshape your data with "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    return values


def _encode_series(series: Sequence[Any], columns: Sequence[Column], n_rows: int) -> Array:
    values = np.empty((n_rows, len(columns)), order="F")
    for out, cells, column in zip(values.T, series, columns, strict=True):
        if column.categories is None:
            out[:] = numeric(cells)
        else:
            codes: dict[Any, int] = {name: code for code, name in enumerate(column.categories)}
            out[:] = [codes.get(label, np.nan) for label in _labels(cells)]
        if np.isinf(out).any():
            row = np.isinf(out).argmax()
            raise ValueError(f"column {column.name!r} contains infinity at row {row}")
    return values


def numeric(series: Any) -> Array:
    """A narwhals series as numbers. Times count in days, and dates from 1970."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype in (nw.Date, nw.Datetime):
        return numeric(series.dt.timestamp("us")) / (1e6 * DAY)
    plain = dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration)
    if plain and (cells := series.to_numpy()).dtype != object:
        return checks.numbers(cells, series.name)
    values = np.full(len(series), np.nan)
    for row, text in enumerate(_labels(series)):
        if text is None:
            continue
        if (value := float(text) if is_number(text) else days(text)) is None:
            raise ValueError(
                f"column {series.name!r} holds numbers, but row {row} has {text!r}. Correct "
                "or empty that cell, or give the column a categorical type"
            )
        values[row] = value
    return values


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python reads 1_2 as twelve


def days(text: str) -> float | None:
    """Days since 1970, if the text is an ISO date."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / DAY


def label(cell: Any) -> str | None:
    """A cell as text, or None if missing. A value has one spelling, whether or not it has been
    through a file: True and 1.0 read as 1, and a date has no midnight."""
    return None if cell != cell else _spelling(str(cell).strip())


@functools.lru_cache(2**12)
def _spelling(text: str) -> str | None:
    whole = _WHOLE.fullmatch(text)
    return whole[1] or whole[2] if whole else _TRUTHS.get(text.lower(), text) or None


def _labels(series: Any) -> list[str | None]:
    cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return [None if null else label(cell) for cell, null in cells]


def _column(name: str, series: Any, used: Array) -> Column:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration):
        return Column(name)
    declared = dtype in (nw.Categorical, nw.Enum)
    firsts = [] if declared else series.drop_nulls().head(100).to_list()
    if dtype in (nw.Date, nw.Datetime) or any(isinstance(cell, date) for cell in firsts):
        return Column(name, dated=True)
    return Column(name, _categories(series, used, declared))


def _categories(series: Any, used: Array, declared: bool) -> tuple[str, ...] | None:
    labels = np.array(_labels(series), dtype=object)
    counts = Counter(labels[used])
    del counts[None]
    numbers = [count for label, count in counts.items() if is_number(label)]
    if not declared and sum(numbers) >= NUMERIC_SHARE * counts.total():
        return None
    common = sorted((label for label in counts if counts[label] > 1), key=lambda c: (-counts[c], c))
    if len(counts) - len(common) > IDENTIFIER_SHARE * counts.total():
        return ()
    return tuple(common[:MAX_CATEGORIES])
