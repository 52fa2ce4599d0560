"""Fitting one target in turn with the effects of its rare categories."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive._data.categories import Shrinkage
from ogive._data.rows import Rows
from ogive._model.model import Model
from ogive._tables.columns import Column
from ogive._util.runner import Runner

from .assembly import Outcome
from .efforts import EFFORTS
from .fit import EnsembleFit

FitTarget = Callable[[str, Rows, Sequence[Column], Runner, np.random.Generator], Outcome]


def fit_with_effects(
    fit: FitTarget,
    name: str,
    rows: Rows,
    columns: Sequence[Column],
    runner: Runner,
    rng: np.random.Generator,
    refine: bool = True,
) -> Outcome:
    """`fit` runs once. The effects that it reads come from a linear fit and then a fast one.

    With `refine`, they are then estimated once more from its residuals.
    """
    if not (mixed := Shrinkage()(rows, columns)):
        outcome = fit(name, rows, columns, runner, rng)
        target = outcome.finish(outcome.target, rows, columns)
        return outcome._replace(
            target=target, attributes=outcome.attributes | {"category_effects_": {}}
        )
    inner, effects = mixed.inner_columns, mixed.first_estimate()
    with runner.within(1 / 3):
        fast = EnsembleFit(name, inner, EFFORTS["fast"], runner, rng, keeps_suspects=False)
        pilot = fast(mixed.for_pilot(effects, rng), warm=None).target
    effects = mixed.second_estimate(pilot, effects, runner.threads)
    outcome = fit(name, mixed.drawn(effects, rng), inner, runner, rng)
    if refine:
        effects = mixed.last_estimate(outcome.target, effects, runner.threads)

    attributes = outcome.attributes | {"category_effects_": mixed.named(effects)}
    for key, value in attributes.items():
        if isinstance(value, Model):  # such as the stages of a greedy fit
            targets = [mixed.outer(target, effects) for target in value.targets]
            attributes[key] = replace(value, columns=columns, targets=targets)
    target = outcome.finish(mixed.outer(outcome.target, effects), rows, columns)
    return outcome._replace(target=target, attributes=attributes)
