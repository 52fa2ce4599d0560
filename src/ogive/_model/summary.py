"""A fitted model as text."""

from collections.abc import Sequence

import numpy as np

from ogive._tables.columns import Column
from ogive._util.text import shown

from .target import Target

MOST_MEMBERS, MOST_COLUMNS, MOST_ROWS = 5, 12, 10  # that are listed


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
            *_suspects(target),
            "Members chosen, by weight:",
            *_shares(members, MOST_MEMBERS),
            "Inputs, by relevance:",
            *_shares(inputs, MOST_COLUMNS),
        ]
    )


def _suspects(target: Target) -> list[str]:
    if not len(target.suspects):
        return []
    rows = ", ".join(map(str, target.suspects[:MOST_ROWS])) + ", ..." * (
        len(target.suspects) > MOST_ROWS
    )
    fate = 'They count in the mean and the intervals; outliers="drop" would leave them out.'
    return [
        f"Rows that look like errors ({len(target.suspects)}, counting from 0): {rows}",
        f"  {fate if target.tail else 'They were left out.'}",
    ]


def _shares(entries: list[tuple[float, str]], most: int) -> list[str]:
    if len(entries) > most + 1:
        rest = entries[most:]
        entries = [*entries[:most], (sum(share for share, _ in rest), f"{len(rest)} others")]
    return [f"{share:8.1%}  {name}" for share, name in entries]
