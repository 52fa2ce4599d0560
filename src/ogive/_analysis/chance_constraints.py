"""Limits on the targets, which a new run must meet with a stated probability."""

from typing import Any

import numpy as np

from ogive._search.goals import Limits
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.typing import Array

from .surrogate import Surrogate


class Margins:
    """How far within its limits each target's interval for a new run lies."""

    def __init__(self, model: Surrogate, limits: Limits, probability: float) -> None:
        if not checks.positive(probability, "probability") < 1:
            raise ValueError(f"probability is {probability}, but it must be between 0 and 1")
        self.probability = probability
        self.limits = [
            (model.single(k), *ends) for k, ends in limits.items() if np.isfinite(ends).any()
        ]

    def _interval(self, model: Surrogate, X: Array, two_sided: Any) -> tuple[Array, Array]:
        level = self.probability if two_sided else 2 * self.probability - 1
        lower, upper = model.predict_interval(X, max(abs(level), 1e-9))
        return (lower, upper) if level >= 0 else (upper, lower)

    def __call__(self, X: Array) -> Array:
        margins = [np.empty((len(X), 0))]
        for model, low, high in self.limits:
            lower, upper = self._interval(model, X, np.isfinite([low, high]).all())
            own = np.c_[lower - low, high - upper][:, np.isfinite([low, high])]
            margins.append(own / (model.outputs[0].scale or 1.0))
        return np.hstack(margins)

    def why_not(self, row: Array, inputs: dict[str, Any], searched_space: bool) -> str:
        wanted: list[str] = []
        reached: list[str] = []
        for model, low, high in self.limits:
            ends = np.isfinite([low, high])
            name, interval = model.outputs[0].name, np.ravel(self._interval(model, row, ends.all()))
            for texts, values in (wanted, np.r_[low, high]), (reached, interval):
                pairs = zip(np.array([">=", "<="])[ends], values[ends].tolist(), strict=True)
                texts += [f"{name} {sign} {shown(value)}" for sign, value in pairs]
        place = ", ".join(f"{name} = {shown(value)}" for name, value in [*inputs.items()][:12])
        return (
            f"no run {'in the space' if searched_space else 'that the data support'} has "
            f"{' and '.join(wanted)} with probability {self.probability:g}. The nearest has "
            f"{' and '.join(reached)}, at {place}"
        )
