"""How good a fit is, in words that the summary, the command and the report share."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ogive._analysis.surrogate import Output
from ogive._util.typing import Array

from .target import Target

Grade = Literal["excellent", "good", "fair", "weak", "none"]

# The least share of left-out variation that earns each grade. Classes are held to less, since even
# a true probability leaves much of a single outcome to chance.
LEAST_SHARES: dict[Grade, tuple[float, float]] = {
    "excellent": (0.98, 0.85),
    "good": (0.8, 0.45),
    "fair": (0.4, 0.15),
    "weak": (0.01, 0.01),
}
ADVICE: dict[Grade, str] = {
    "excellent": "Trust it for rows like those that it was fitted on.",
    "good": "Trust it, within its stated uncertainty, for rows like those that it was fitted on.",
    "fair": "Trust its trends, but expect single rows to stray far from them.",
    "weak": "It shows a tendency at most, and says little about a single row.",
    "none": "Do not use it. The inputs may not matter, or the rows may be too few to show how.",
}


def is_probability(targets: Sequence[Target]) -> bool:
    """Whether these are the fit of a target with two values."""
    return all(own.noise.family and own.noise.family.name == "bernoulli" for own in targets)


def own_verdict(targets: Sequence[Target], of_classes: bool) -> tuple[Grade, str] | None:
    """The grade and its reason by the fit's own estimate, if it made one."""
    shares = [target.explained for target in targets if target.explained is not None]
    if len(shares) < len(targets):
        return None
    explained = float(np.mean(shares) if of_classes else np.median(shares))
    share = percent(explained) if explained >= 0.005 else "none"
    return grade_of(explained, of_classes or is_probability(targets)), (
        f"By its own estimate, it explains {share} of the variation in new rows. "
        "Cross-validation is a sterner test."
    )


def grade_of(explained: float, of_classes: bool) -> Grade:
    return next((g for g, least in LEAST_SHARES.items() if explained >= least[of_classes]), "none")


def headline(grade: Grade, of_classes: bool) -> str:
    if grade == "none":
        return f"no better than {'the shares of the classes' if of_classes else 'the mean'}"
    return f"{'an' if grade == 'excellent' else 'a'} {grade} fit"


def percent(share: float) -> str:
    """With the digits that tell it from 100%."""
    if share >= 0.99995:
        return "over 99.99%"
    return f"{share:.{(share >= 0.985) + (share >= 0.9985)}%}"


def relevance_of(outputs: Sequence[Output]) -> Array:
    """Each column's share for several outputs together, which count by their variance."""
    scales = np.array([output.scale for output in outputs])
    sums = (scales / (scales.max() or 1)) ** 2 @ [output.relevance for output in outputs]
    return sums / (sums.sum() or 1)
