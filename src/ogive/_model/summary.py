"""A fitted model as text."""

from collections.abc import Sequence

import numpy as np

from ogive._tables.columns import Column
from ogive._util.text import shown

from .target import Target

MOST_MEMBERS, MOST_COLUMNS = 5, 12  # that are listed


def summary(targets: Sequence[Target], columns: Sequence[Column]) -> str:
    parts = [_describe(target, [c.name for c in columns]) for target in targets]
    if ignored := [column.name for column in columns if column.categories == ()]:
        parts.append(f"Ignored, as text that never repeats: {', '.join(ignored)}")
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
