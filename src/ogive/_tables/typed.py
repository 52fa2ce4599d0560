"""A table whose columns have been typed, on its way from a frame or a file to a numeric array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ogive._util.typing import Array

from .columns import Column


@dataclass(frozen=True)
class Field:
    """One column and its values: numbers, or labels if `column.categories` is not None."""

    column: Column
    values: Array
    declared: bool = False  # whether the user said that it is categorical


@dataclass(frozen=True)
class TypedTable:
    """The estimators take this as they take a data frame, and do not type its columns again."""

    fields: Sequence[Field]

    @property
    def columns(self) -> list[str]:
        return [field.column.name for field in self.fields]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.fields)

    def __len__(self) -> int:
        return len(self.fields[0].values)

    def rows(self, rows: Array | list[int]) -> "TypedTable":
        return TypedTable([replace(field, values=field.values[rows]) for field in self.fields])
