"""What an analysis needs from a fitted model. `Model` provides it, and calls the analyses."""

from collections.abc import Sequence
from typing import Any, Protocol

from ogive._tables.columns import Column
from ogive._util.typing import Array


class Scaled(Protocol):
    """A target's usual level and spread, by which its values are standardised."""

    @property
    def centre(self) -> float: ...
    @property
    def scale(self) -> float: ...


class Surrogate(Protocol):
    """See `Model` for the meaning of each part."""

    @property
    def columns(self) -> Sequence[Column]: ...
    @property
    def targets(self) -> Sequence[Scaled]: ...
    @property
    def flat(self) -> bool: ...
    def encode(self, X: Any) -> Array: ...
    def predict(self, X: Any, return_std: bool = False) -> Any: ...
    def gradient(self, X: Any) -> Array: ...
