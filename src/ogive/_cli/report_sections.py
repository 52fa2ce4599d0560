"""The verdicts, sections and terms of a report."""

from collections.abc import Iterator

from ogive import plots

from .findings import MOST_IN_FULL, Finding
from .held_out_scores import LEVEL, OWN
from .html_page import box, bullets, definitions, fold, image, paragraph, table, tag
from .report_effects import on_inputs
from .report_errors import figures, on_errors, on_replicates

TERMS = {
    "Held-out rows": "Rows that were predicted by a fit that had not seen them. They show how the "
    "model does on new rows, which the rows that it was fitted on cannot.",
    "Baselines": "Simple fits that a model must beat to be worth having: the mean or the shares of "
    "the classes, a linear fit, and a quadratic one.",
    "Relevance": "An input's share of the change in the prediction when it takes another row's "
    "value. It shows what the model uses, which need not be a cause.",
    f"{LEVEL:.0%} band for the mean": "Where the true average lies, nine times in ten. It shows "
    "the model's own uncertainty, and single rows scatter more widely.",
}
TERMS_FOR_NUMBERS = {
    f"{LEVEL:.0%} interval": "Where a single new row lies, nine times in ten. It allows for the "
    "noise as well as the model's uncertainty.",
    "Noise": "The scatter of the target that the inputs do not explain.",
    "RMSE": "The root of the mean squared error, in the target's units. Lower is better.",
    "R²": "The share of the target's variance that is explained. 1 is perfect, and 0 is no better "
    "than the mean.",
}
TERMS_FOR_CLASSES = {
    "Log loss": "The mean of -ln p, where p is the probability given to a row's true class. 0 is "
    "perfect, and a confident mistake costs much.",
    "Accuracy": "The share of rows whose likeliest class was the true one.",
}


def verdict_box(finding: Finding) -> str:
    verdict = finding.verdict
    parts = [
        paragraph(f"{finding.name}: {verdict.headline}"),
        paragraph(*verdict.reasons),
        f"<p>{tag('strong', verdict.advice)}</p>",
        bullets(verdict.cautions),
    ]
    return box(f"verdict {verdict.grade or ''}{' cautioned' * bool(verdict.cautions)}", parts)


def overview(findings: list[Finding]) -> str:
    """For more targets than can each have a section."""
    rows = [
        [own.name, own.verdict.headline, *(figures(own.trial, OWN) if own.trial else ["", ""])]
        for own in findings
    ]
    return table(["target", "verdict", "RMSE", "R²"], rows) + paragraph(
        f"Only the first {MOST_IN_FULL} targets have a section below. For others, save the model "
        "with ogive fit, and name them with --target in a report on that."
    )


def section(finding: Finding) -> Iterator[str]:
    if finding.trial:
        yield from on_errors(finding, finding.trial)
    yield from map(paragraph, finding.row_notes)
    yield from on_replicates(finding)
    if finding.verdict.is_useful:
        yield from on_inputs(finding)
        yield fold("How the model is made", _members(finding))
    else:
        yield paragraph("No effects or optimum are shown, since they would only describe noise.")


def glossary(findings: list[Finding]) -> Iterator[str]:
    yield tag("h2", "Terms")
    yield definitions(
        TERMS | (TERMS_FOR_CLASSES if findings[0].model.classes else TERMS_FOR_NUMBERS)
    )


def _members(finding: Finding) -> Iterator[str]:
    model = finding.model
    yield paragraph(
        "The model is a weighted average of several fits, its members. A member has more weight "
        "the better it accounts for the rows."
    )
    yield tag("pre", finding.summary)
    if model.flat and len(model.targets) == 1:
        yield paragraph("The heaviest member, with its inputs on the left:")
        yield image("The heaviest member's structure", plots.StructureDisplay.from_estimator, model)
