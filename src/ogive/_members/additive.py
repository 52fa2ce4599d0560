"""A member that is a sum of smooth functions of every input, however many there are."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._util.typing import Array

from .shallow_network import ShallowNetwork, Sharing


@dataclass(frozen=True, kw_only=True)
class Additive(ShallowNetwork):
    """Each input has a line, a square and cosines. With many inputs, each has fewer of those."""

    additive: Kind = Kind.COSINE
    additive_variance: float = 1.0
    link: Literal["output", "neurons", "none"] = "none"
    keeps_all_inputs: bool = True
    most_weights: int = 1500  # unless a line and a square for each input are more
    sharing: Sharing = Sharing(by_kind=0.1, by_input=2.0, by_feature=2.0)  # noqa: RUF009
    rounds: int = 12
    warm_up: int = 1
    rows_per_weight: float = 1.0

    @property
    def name(self) -> str:
        return "additive"

    def _reads(self, sample: Sample) -> Array:
        reads = super()._reads(sample)
        column = sample.column[reads]
        rank = np.arange(len(reads)) - np.searchsorted(column, column)  # among its input's
        return reads[rank < max(self.most_weights // sample.n_inputs, 2)]
