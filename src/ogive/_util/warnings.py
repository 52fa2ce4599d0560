"""Warnings about the user's data, which can be filtered by their class."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class DataWarning(UserWarning):
    """Some of the data was left out, or read in a way that may not be what was meant."""


class IgnoredColumnWarning(DataWarning):
    """A column has no effect on the model, because it is an identifier or has no values."""


class UnseenCategoryWarning(DataWarning):
    """A category or a code is not one that the model was fitted on."""


class IndexMismatchWarning(DataWarning):
    """Two pandas objects have different indexes, and their rows are paired by position."""


class MissingCodeWarning(DataWarning):
    """A number such as -999 was read as a missing value."""


class GradientWarning(DataWarning):
    """Some gradients were left out, as when those of a column contradict the target's values."""


_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


def warn(message: str, category: type[DataWarning] = DataWarning) -> None:
    """Issue a warning that points at the user's call, however deep in ogive it arises."""
    if (collected := _collected.get()) is not None:
        collected.append(category(message))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "ogive":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collecting() -> Iterator[list[Warning]]:
    """A list that receives what `warn` would issue. Other threads are not affected, as they
    would be by `warnings.catch_warnings`."""
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
