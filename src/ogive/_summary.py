"""A fitted model as text."""

from typing import TYPE_CHECKING

import numpy as np

from ._target import Target

if TYPE_CHECKING:
    from ._model import Model

MOST_MEMBERS, MOST_COLUMNS = 5, 12  # that are listed


def shown(value: object, digits: int = 4) -> str:
    """A number to so many digits, with no exponent unless it is very large or small."""
    return f"{float(f'{value:.{digits}g}'):.10g}" if isinstance(value, float) else str(value)


def summary(model: "Model") -> str:
    parts = [_describe(target, [c.name for c in model.columns]) for target in model.targets]
    if ignored := [column.name for column in model.columns if column.categories == ()]:
        parts.append(f"Ignored, as text that hardly repeats: {', '.join(ignored)}")
    return "\n\n".join(parts)


def _describe(target: Target, names: list[str]) -> str:
    members = [(member.weight, member.name) for member in target.members]
    inputs = [(target.relevance[j], names[j]) for j in np.argsort(-target.relevance, kind="stable")]
    return "\n".join(
        [
            f"Model of {target.name}, with noise of standard deviation "
            f"{shown(target.noise.std, 3)}",
            "Members chosen, by weight:",
            *_shares(members, MOST_MEMBERS),
            "Inputs, by relevance:",
            *_shares(inputs, MOST_COLUMNS),
        ]
    )


def _shares(entries: list[tuple[float, str]], most: int) -> list[str]:
    if len(entries) > most + 1:
        rest = entries[most:]
        entries = [*entries[:most], (sum(share for share, _ in rest), f"{len(rest)} others")]
    return [f"{share:8.1%}  {name}" for share, name in entries]
