"""What `ogive fit` prints."""

from collections.abc import Iterator

from ogive._util.text import shown

from .findings import MOST_IN_FULL, Finding, input_names, p_value
from .held_out_scores import OWN, Trial
from .output import abridged, listed

PLUS_MINUS = "Each +- is the standard deviation of a new run there."


def fit_text(findings: list[Finding], notes: list[str]) -> str:
    """The verdicts, the notes on the table, and then each target's details."""
    if len(findings) > MOST_IN_FULL:
        return "\n".join([*_overview(findings), "", *notes])
    blocks = [*map(verdict_lines, findings), notes, *map(_details, findings)]
    return "\n\n".join(text for block in blocks if (text := "\n".join(block).strip()))


def verdict_lines(finding: Finding) -> list[str]:
    verdict = finding.verdict
    return [
        f"{finding.name}: {verdict.headline}. {verdict.advice}",
        *(f"  {reason}" for reason in verdict.reasons),
        *(f"  Caution: {caution}" for caution in verdict.cautions),
    ]


def _overview(findings: list[Finding]) -> Iterator[str]:
    width = max(len(finding.name) for finding in findings)
    yield f"{len(findings):,} targets were fitted apart. --json has the details of each."
    for own in findings:
        scores = _scores(own.trial, OWN) if own.trial else ""
        yield f"  {own.name:<{width}}  {own.verdict.headline:<24} {scores}".rstrip()
    cautions = dict.fromkeys(text for own in findings for text in own.verdict.cautions)
    yield from (f"Caution, for some: {text}" for text in list(cautions)[:3])
    if lines := sorted({line for f in findings for line in (*f.suspect_lines, *f.outlier_lines)}):
        yield f"Rows with a value that looks like an error or a code: {listed(lines)}."


def _details(finding: Finding) -> Iterator[str]:
    model = finding.model
    if trial := finding.trial:
        yield f"Cross-validated error in {finding.name}:"
        yield from (f"  {name:<10} {_scores(trial, name)}" for name in trial.predictions)
    if test := finding.lack_of_fit:
        yield (
            f"Repeats of a setting have a standard deviation of {shown(test.pure_error, 3)}. "
            f"The test of lack of fit gives {p_value(test)}."
        )
    yield from finding.row_notes
    if not finding.verdict.is_useful:
        return
    yield "\n" + finding.summary
    for end, best in finding.optima.items():
        place = [f"{name} = {shown(best.inputs[name])}" for name in input_names(model)]
        yield f"Predicted {end} of {finding.name}: {shown(best.prediction)} +- {shown(best.std, 2)}"
        yield f"  at {abridged(place, 12)}"
    if finding.optima:
        yield PLUS_MINUS


def _scores(trial: Trial, name: str) -> str:
    scores = trial.scores_of(name)
    if trial.of_classes:
        return f"log loss {shown(scores['log_loss']):<10} accuracy {scores['accuracy']:.1%}"
    return f"RMSE {shown(scores['rmse']):<10} R2 {scores['r2']:.4f}"
