"""A fitted model as text."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ogive._tables.columns import Column
from ogive._util.text import shown
from ogive._util.typing import Array

from .head import Head
from .softmax import Softmax
from .target import Target

MOST_MEMBERS, MOST_COLUMNS, MOST_ROWS = 5, 12, 10  # that are listed


def summary(targets: Sequence[Target], head: Head, columns: Sequence[Column]) -> str:
    names = [column.name for column in columns]
    if isinstance(head, Softmax):
        parts = [_describe_classes(head, targets, names)]
    else:
        parts = [_describe(target, names) for target in targets]
    if ignored := [column.name for column in columns if column.categories == ()]:
        parts.append(f"Ignored, as text that never repeats: {', '.join(ignored)}")
    return "\n\n".join(parts)


def listed(names: Sequence[str]) -> str:
    """The first few, and the last."""
    return ", ".join(names if len(names) <= MOST_COLUMNS else [*names[:3], "...", names[-1]])


def _describe(target: Target, names: list[str]) -> str:
    return "\n".join(
        [
            f"Model of {target.name}, with noise of standard deviation "
            f"{shown(target.noise.std, 3)}",
            *_suspects(target),
            *_members([target], [1.0]),
            *_inputs(target.relevance, names),
        ]
    )


def _describe_classes(head: Softmax, targets: Sequence[Target], names: list[str]) -> str:
    outputs = head.outputs(targets)
    return "\n".join(
        [
            f"Model of the probability of {listed([output.name for output in outputs])}",
            *_members(targets, [1 / len(targets)] * len(targets)),
            *_inputs(outputs[0].relevance, names),
        ]
    )


def _members(targets: Sequence[Target], shares: Sequence[float]) -> list[str]:
    """Each kind of member's weight, averaged over the targets."""
    weights: dict[str, float] = defaultdict(float)
    for target, share in zip(targets, shares, strict=True):
        for member in target.members:
            weights[member.name] += share * member.weight
    entries = [(weights[name], name) for name in sorted(weights, key=lambda name: -weights[name])]
    return ["Members chosen, by weight:", *_shares(entries, MOST_MEMBERS)]


def _inputs(relevance: Array, names: list[str]) -> list[str]:
    entries = [(relevance[j], names[j]) for j in np.argsort(-relevance, kind="stable")]
    return ["Inputs, by relevance:", *_shares(entries, MOST_COLUMNS)]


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
