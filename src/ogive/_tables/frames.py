"""From arrays and data frames to one numeric array: NaN if missing, and codes for categories."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array
from ogive._util.warnings import IgnoredColumnWarning, IndexMismatchWarning, warn

from . import labels
from .cells import Cells
from .columns import DAY, Column
from .typed import Field, TypedTable

ROUNDING_STEPS = 4  # of a float32 or float16, within which a column is constant


def as_frame(X: Any) -> Any:
    """X as a narwhals frame or a TypedTable, or None if it is not a data frame."""
    if isinstance(X, np.ndarray | list | tuple | TypedTable):
        return X if isinstance(X, TypedTable) else None
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"each column needs a name of its own. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"a lazy {type(X).__name__} holds no rows yet. Call its collect() or compute() first"
        )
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


def check_indexes(X: Any, **others: Any) -> None:
    """Rows are paired by position, so warn if pandas would have paired them otherwise."""
    indexes = {name: getattr(data, "index", None) for name, data in {"X": X, **others}.items()}
    indexed = [(name, index) for name, index in indexes.items() if hasattr(index, "equals")]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):  # type: ignore[arg-type, union-attr]
            warn(
                f"{first} and {name} have different indexes, and their rows are paired by "
                f"position. To pair them by index, pass {name}.loc[{first}.index]",
                IndexMismatchWarning,
            )


def targets(y: Any) -> tuple[list[str], Array, bool]:
    """The targets' names, their values as rows by targets, and whether y is one-dimensional."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if isinstance(y, Field):
        return [y.column.name], y.values[:, None], True
    frame = as_frame(y)
    if frame is not None and frame.shape[1]:
        values = _numeric_frame(frame)
    elif hasattr(y, "to_frame"):  # a series
        values = _numeric_frame(as_frame(y.to_frame("y")))[:, 0]
    else:
        values = checks.numbers(y, "y")
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"y has shape {values.shape}, but it must be rows, or rows by targets")
    if not len(values):
        raise ValueError("y has no rows (0 samples), but at least one is needed")
    checks.require_finite(values, "y")
    if values.ndim == 1:
        name = getattr(y, "name", None)
        return [name if name and isinstance(name, str) else "y"], values[:, None], True
    return names_of(frame) or [f"y{k}" for k in range(values.shape[1])], values, False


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
        checks.require_finite(values, "X", allow_nan=True)
        dtype = X.dtype if isinstance(X, np.ndarray) else values.dtype
        dated, duration = dtype.kind == "M", dtype.kind == "m"
        columns = [Column(f"x{j}", dated=dated, duration=duration) for j in range(values.shape[1])]
        return columns, _without_rounding(values, dtype)
    fields = frame.fields if isinstance(frame, TypedTable) else _inferred(frame)
    columns = [
        f.column
        if f.column.categories is None
        else labels.with_levels(f.column, f.values[used], f.declared)
        for f in fields
    ]
    values = _encoded(fields, columns, new=False)
    _warn_of_ignored(fields, columns, values, used)
    return columns, values


def encode(X: Any, columns: Sequence[Column], named: bool) -> Array:
    """New data in a model's columns. A frame is matched by name if the model was given names."""
    if type(X) is np.ndarray and X.dtype == float and X.shape[1:] == (len(columns),):
        return labels.checked_codes(X, columns)
    frame = as_frame(X)
    if isinstance(frame, TypedTable):
        return _encoded(frame.fields, columns, new=True)
    values = _two_dimensional(X) if frame is None else frame
    if frame is not None and named:
        series = [frame.get_column(name) for name in _matched(frame.columns, columns)]
    elif values.shape[1] != len(columns):
        raise ValueError(
            f"X has {values.shape[1]} features, but ogive is expecting {len(columns)} features "
            "as input, as in the fit"
        )
    elif frame is None:
        return labels.checked_codes(values, columns)
    else:
        series = list(frame.iter_columns())
    typed, cells = _split(series, [column.categories is None for column in columns])
    fields = [typed.get(j) or cells.read(j, column) for j, column in enumerate(columns)]
    return _encoded(fields, columns, new=True)


def _matched(names: Sequence[Any], columns: Sequence[Column]) -> list[Any]:
    """The frame's name for each of a model's columns."""
    exact = {str(name): name for name in names}
    similar = {labels.key(text): name for text, name in exact.items()}
    found = [exact.get(c.name, similar.get(labels.key(c.name))) for c in columns]
    if missing := [c.name for c, name in zip(columns, found, strict=True) if name is None]:
        raise ValueError(
            f"X lacks the column(s) {missing} that the model was fitted on. It has {list(exact)}"
        )
    return found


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


def _inferred(frame: Any) -> list[Field]:
    """A narwhals frame's columns, each as what its type or its cells show it to be."""
    import narwhals.stable.v2 as nw

    names = names_of(frame) or [f"x{j}" for j in range(frame.shape[1])]
    series = list(frame.iter_columns())
    typed, cells = _split(series, [True] * len(series))

    def field(j: int, name: str) -> Field:
        dtype = series[j].dtype
        if j in typed:
            floats = series[j].head(0).to_numpy().dtype if dtype.is_float() else np.dtype(float)
            values = _without_rounding(typed[j].values, floats)
            return Field(replace(typed[j].column, name=name), values)
        if dtype in (nw.Categorical, nw.Enum):
            return replace(cells.read(j, Column(name, categories=())), declared=True)
        return cells.infer(j, name)

    return [field(j, name) for j, name in enumerate(names)]


def _numeric_frame(frame: Any) -> Array:
    if isinstance(frame, TypedTable):
        return np.column_stack([field.values for field in frame.fields])
    typed, cells = _split(list(frame.iter_columns()), [True] * frame.shape[1])
    fields = [typed.get(j) or cells.numeric(j, str(name)) for j, name in enumerate(frame.columns)]
    return np.column_stack([field.values for field in fields])


def _split(series: Sequence[Any], numeric: Sequence[bool]) -> tuple[dict[int, Field], Cells]:
    """Narwhals series by position: those that may be numeric and whose type says that they are,
    and the cells of the rest."""
    typed = {j: field for j, s in enumerate(series) if numeric[j] and (field := _by_type(s))}
    return typed, Cells({j: _cells(s) for j, s in enumerate(series) if j not in typed})


def _by_type(series: Any) -> Field | None:
    import narwhals.stable.v2 as nw

    dtype, name = series.dtype, str(series.name)
    if dtype in (nw.Date, nw.Datetime):
        microseconds = series.dt.timestamp("us").cast(nw.Float64).to_numpy()
        return Field(Column(name, dated=True), checks.numbers(microseconds, name) / (1e6 * DAY))
    if dtype in (nw.Int128, nw.UInt128):  # which numpy lacks
        series = series.cast(nw.Float64)
    plain = dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration)
    if plain and (values := series.to_numpy()).dtype != object:
        return Field(Column(name, duration=dtype == nw.Duration), checks.numbers(values, name))
    return None


def _cells(series: Any) -> list[Any]:
    cells = series.to_list()
    if series.implementation.is_pandas_like():  # whose NA cannot be compared
        return [
            "" if null else c for c, null in zip(cells, series.is_null().to_list(), strict=True)
        ]
    return ["" if cell is None or cell != cell else cell for cell in cells]


def _without_rounding(values: Array, dtype: np.dtype[Any]) -> Array:
    """Make a column constant if it varies only by the rounding of the short type that it had."""
    if dtype not in (np.float32, np.float16):
        return values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    narrow = high - low <= ROUNDING_STEPS * np.finfo(dtype).eps * np.abs(high)
    rounded = narrow & (np.rint([low, high]) != [low, high]).any(axis=0)  # whole numbers are exact
    return np.where(rounded & ~np.isnan(values), low, values) if rounded.any() else values


def _encoded(fields: Sequence[Field], columns: Sequence[Column], new: bool) -> Array:
    values = np.empty((len(fields[0].values), len(columns)), order="F")
    for out, field, column in zip(values.T, fields, columns, strict=True):
        if column.categories is None:
            out[:] = field.values
        elif not column.categories:
            out[:] = np.nan
        else:
            out[:], unseen = labels.to_codes(field.values, column)
            if unseen and new:
                labels.warn_of_unseen(unseen, column)
        if np.isinf(out).any():
            row = np.isinf(out).argmax()
            raise ValueError(f"column {column.name!r} contains infinity at row {row}")
    return values


def _warn_of_ignored(
    fields: Sequence[Field], columns: Sequence[Column], values: Array, used: Array
) -> None:
    for field, column, x in zip(fields, columns, values.T, strict=True):
        x = x[used]
        if column.categories == () and any(field.values[used]):
            reason = "none of its values occurs twice, as in an identifier"
        elif np.isnan(x).all():
            reason = "it has no values"
        elif len(x) > 1 and (x == x[0]).all():
            reason = "it has the same value in every row"
        else:
            continue
        warn(f"column {column.name!r} is ignored, because {reason}", IgnoredColumnWarning)
