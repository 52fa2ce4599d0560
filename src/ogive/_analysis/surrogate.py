"""What an analysis needs from a fitted model. `Model` provides it, and calls the analyses."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ogive._tables.columns import Column
from ogive._util.typing import Array, RandomState

from .support import Support


class Output(NamedTuple):
    """One of the things that a model predicts."""

    name: str
    centre: float  # its usual level
    scale: float  # and spread
    noise_std: float
    relevance: Array  # each column's share


class Surrogate(Protocol):
    """See `Model` for the meaning of each part."""

    @property
    def columns(self) -> Sequence[Column]: ...
    @property
    def outputs(self) -> Sequence[Output]: ...
    @property
    def flat(self) -> bool: ...
    @property
    def support(self) -> Support: ...
    @property
    def reached(self) -> Sequence[tuple[float, float]]: ...
    def single(self, k: int) -> "Surrogate": ...
    def predict_interval(
        self, X: Any, level: float, kind: str | None = None
    ) -> tuple[Array, Array]: ...
    def sample_y(
        self, X: Any, n_samples: int, random_state: RandomState, *, kind: str
    ) -> Array: ...
    def encode(self, X: Any) -> Array: ...
    def predict(self, X: Any, return_std: bool = False) -> Any: ...
    def gradient(self, X: Any) -> Array: ...
