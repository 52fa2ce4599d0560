"""Predictions of rows that a fit did not see, and their scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive._util.typing import Array

LEVEL = 0.9  # of the intervals
OWN, MEAN = "ogive", "mean"  # the model's key among the predictions, and the plainest baseline's
LEAST_PROBABILITY = 1e-15
ROUNDING = 1e-14  # a relative error that even the mean of a constant may have


class Gain(NamedTuple):
    """The share of a baseline's loss that the model saves, and its standard error."""

    share: float
    error: float


@dataclass(frozen=True)
class Trial:
    """Arrays are rows by outputs. The loss is the squared error or, for classes, the log loss."""

    observed: Array  # for classes, one in the column of the row's own
    weight: Array  # zero where a value is unknown. Classes have one column
    predictions: dict[str, Array]  # the model's, and each baseline's
    interval: tuple[Array, Array] | None  # None for classes
    lines: Array
    units: Array  # labels from zero. Rows with one label are not independent

    @property
    def of_classes(self) -> bool:
        return self.interval is None

    @property
    def n_units(self) -> int:
        return len(np.unique(self.units))

    def part(self, rows: Array | bool = True, outputs: slice = slice(None)) -> "Trial":
        """Those of these rows that have a value of these outputs."""
        kept = rows & self.weight[:, outputs].any(axis=1), outputs
        return replace(
            self,
            observed=self.observed[kept],
            weight=self.weight[kept],
            predictions={name: own[kept] for name, own in self.predictions.items()},
            interval=self.interval and (self.interval[0][kept], self.interval[1][kept]),
            lines=self.lines[kept[0]],
            units=self.units[kept[0]],
        )

    def scores(self) -> dict[str, float]:
        """The model's, and each baseline's with its name in front."""
        scores: dict[str, float] = {}
        for name in self.predictions:
            prefix = "" if name == OWN else f"{name}_"
            scores |= {prefix + key: value for key, value in self.scores_of(name).items()}
        return scores if self.of_classes else scores | {"coverage_90": self.coverage}

    def scores_of(self, name: str) -> dict[str, float]:
        loss = float(self.losses(name).sum() / self.weight.sum())
        if not self.of_classes:
            return {"rmse": self._scale * loss**0.5, "r2": self.explained(name)}
        right = self.predictions[name].argmax(axis=1) == self.observed.argmax(axis=1)
        return {"log_loss": loss, "accuracy": self.average(right[:, None])}

    def explained(self, name: str = OWN) -> float:
        """The share of these rows' variance, or deviance, about their own mean."""
        return float(1 - self.losses(name).sum() / (self._losses(self._centre).sum() or np.inf))

    def by_output(self, name: str = OWN) -> tuple[Array, Array]:
        """Each output's RMSE and R2."""
        errors, spreads = self.losses(name).sum(axis=0), self._losses(self._centre).sum(axis=0)
        rmse = self._scale * np.sqrt(errors / self.weight.sum(axis=0).clip(1e-300))
        return rmse, 1 - errors / np.where(spreads > 0, spreads, np.inf)

    def gain(self, baseline: str) -> Gain:
        """The error is that of a ratio of two sums over independent units."""
        own, other = (np.bincount(self.units, self.losses(n).sum(axis=1)) for n in (OWN, baseline))
        if not other.any():
            return Gain(0.0, np.inf)
        ratio = own.sum() / other.sum()
        return Gain(float(1 - ratio), float(np.linalg.norm(own - ratio * other) / other.sum()))

    @property
    def coverage(self) -> float:
        assert self.interval
        return self.average(
            (self.interval[0] <= self.observed) & (self.observed <= self.interval[1])
        )

    def average(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))

    def losses(self, name: str = OWN) -> Array:
        """Times their weights, and in units where a square cannot overflow."""
        return self._losses(self.predictions[name])

    def _losses(self, predicted: Array) -> Array:
        if self.of_classes:
            chance = np.sum(predicted * self.observed, axis=1, keepdims=True)
            return -self.weight * np.log(chance.clip(LEAST_PROBABILITY))
        errors = np.where(self.weight > 0, self.observed - predicted, 0) / self._scale
        return self.weight * np.where(np.abs(errors) > ROUNDING, errors, 0) ** 2

    @cached_property
    def _centre(self) -> Array:
        return np.sum(self.observed * (self.weight / self.weight.sum(axis=0).clip(1e-300)), axis=0)

    @cached_property
    def _scale(self) -> float:
        return float(np.abs(self.observed[self.weight > 0]).max()) or 1.0
