"""A fitted model as text."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ogive._tables.columns import Column
from ogive._util.text import shown
from ogive._util.typing import Array

from .curve_head import Anchored
from .head import Head
from .softmax_head import Softmax
from .target import Target
from .verdict import ADVICE, headline, own_verdict, relevance_of

MOST_MEMBERS, MOST_COLUMNS, MOST_ROWS = 5, 12, 10  # that are listed
LINK_NAMES = {"exp": "logarithmic", "logistic": "logit"}  # by their inverses


def summary(targets: Sequence[Target], head: Head, columns: Sequence[Column]) -> str:
    names = [column.name for column in columns]
    if isinstance(head, Softmax):
        parts = [_describe_classes(head, targets, names)]
    elif isinstance(head, Anchored):
        parts = [_describe_curve(head, targets, names)]
    else:
        parts = [_describe(target, names) for target in targets]
    if ignored := [column.name for column in columns if column.categories == ()]:
        parts.append(f"Ignored, as text that never repeats: {', '.join(ignored)}")
    return "\n\n".join(parts)


def listed(names: Sequence[str]) -> str:
    """The first few, and the last."""
    return ", ".join(names if len(names) <= MOST_COLUMNS else [*names[:3], "...", names[-1]])


def _describe(target: Target, names: list[str]) -> str:
    facts = [_noise(target.noise.std), *_assumptions(target), *_suspects([target])]
    return _model(target.name, [target], False, facts, _inputs(target.relevance, names))


def _model(
    name: str, targets: Sequence[Target], of_classes: bool, facts: list[str], inputs: list[str]
) -> str:
    """It opens with the verdict, if the fit made an estimate of how good it is."""
    opening = [f"Model of {name}"]
    if own := own_verdict(targets, of_classes):
        grade, reason = own
        opening = [f"Model of {name}: {headline(grade, of_classes)}. {ADVICE[grade]}", reason]
        inputs = [] if grade == "none" else inputs  # whose shares would only describe noise
    return "\n".join([*opening, *facts, *inputs, *_members(targets)])


def _noise(std: float) -> str:
    return f"The noise has a standard deviation of {shown(std, 3)}."


def _assumptions(target: Target) -> list[str]:
    family, link = target.noise.family, target.link
    likelihood = f"Likelihood: {family.label if family else 'Gaussian'}"
    if link:
        likelihood += f", with a {LINK_NAMES.get(link.activation, link.activation)} link"
    facts = {
        "The noise's size depends on the inputs.": target.noise.variation,
        "It is monotonic in the inputs that were named.": target.monotone,
        "It passes through its rows.": target.interpolant,
    }
    return [likelihood, *_bounds(*target.bounds), *(text for text, part in facts.items() if part)]


def _bounds(low: float, high: float) -> list[str]:
    ends = {"at least": low, "at most": high}
    texts = [f"{words} {shown(end)}" for words, end in ends.items() if np.isfinite(end)]
    return [f"It is always {' and '.join(texts)}."] if texts else []


def _describe_classes(head: Softmax, targets: Sequence[Target], names: list[str]) -> str:
    outputs = head.outputs(targets)
    name = f"the probability of {listed([output.name for output in outputs])}"
    return _model(name, targets, True, [], _inputs(outputs[0].relevance, names))


def _describe_curve(head: Anchored, targets: Sequence[Target], names: list[str]) -> str:
    outputs = head.outputs(targets)
    noises = [output.noise_std for output in outputs]
    leftover = np.hypot.reduce(head.leftovers.ravel()) / (np.hypot.reduce(head.spreads) or 1)
    facts = [
        _noise(np.hypot.reduce(noises) / len(noises) ** 0.5),
        f"It follows from {len(targets)} fitted outputs: {listed([t.name for t in targets])}",
        f"They leave out {leftover:.2%} of the spread, which the intervals allow for.",
        *_bounds(*head.readout.bounds),
        *_suspects(targets)[:1],
    ]
    return _model(listed(head.names), targets, False, facts, _inputs(relevance_of(outputs), names))


def _members(targets: Sequence[Target]) -> list[str]:
    """Each kind of member's weight, averaged over the targets."""
    weights: dict[str, float] = defaultdict(float)
    for target in targets:
        for member in target.members:
            weights[member.name] += member.weight / len(targets)
    entries = [(weights[name], name) for name in sorted(weights, key=lambda name: -weights[name])]
    return ["Members chosen, by weight:", *_shares(entries, MOST_MEMBERS)]


def _inputs(relevance: Array, names: list[str]) -> list[str]:
    entries = [(relevance[j], names[j]) for j in np.argsort(-relevance, kind="stable")]
    return ["Inputs, by relevance:", *_shares(entries, MOST_COLUMNS)]


def _suspects(targets: Sequence[Target]) -> list[str]:
    if not (suspects := sorted({row for target in targets for row in target.suspects})):
        return []
    rows = ", ".join(map(str, suspects[:MOST_ROWS])) + ", ..." * (len(suspects) > MOST_ROWS)
    fate = 'They count in the mean and the intervals; outliers="drop" would leave them out.'
    return [
        f"Rows that look like errors ({len(suspects)}, counting from 0): {rows}",
        f"  {fate if any(target.tail for target in targets) else 'They were left out.'}",
    ]


def _shares(entries: list[tuple[float, str]], most: int) -> list[str]:
    if len(entries) > most + 1:
        rest = entries[most:]
        entries = [*entries[:most], (sum(share for share, _ in rest), f"{len(rest)} others")]
    return [f"{share:8.1%}  {name}" for share, name in entries]
