"""Fitting many related targets through a few of them. docs/curves.md has the method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ogive._curves.anchor_selection import AnchorSelection, Plan
from ogive._curves.concealment import concealed
from ogive._curves.imputation import filled
from ogive._curves.output_transform import stops_at_zero
from ogive._curves.row_weights import capped, effective_count
from ogive._data.coarse_range import coarse_range
from ogive._ensemble.assembly import Outcome
from ogive._model.anchor_chain import Chain
from ogive._model.curve_head import Anchored
from ogive._model.model import Model
from ogive._model.posterior import Posterior
from ogive._model.readout import Readout
from ogive._model.target import Target
from ogive._tables.columns import Column
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .fit_arguments import Training

# From a table with one target, and the share of the remaining time that it may take.
FitOne = Callable[[Training, float], Outcome]
N_ROWS = 256  # on which errors and effects are measured


def fit_anchors(
    table: Training, selection: AnchorSelection, fit: FitOne
) -> tuple[Model, list[Outcome]] | None:
    """The model and each anchor's outcome, or None if the targets are to be fitted apart."""
    if len(table.names) < selection.least_outputs or not _has_whole_curves(table):
        return None
    curves = _Curves(table, selection.least_rows)
    two_valued = ((curves.Y.min(axis=0) == curves.Y) | (curves.Y.max(axis=0) == curves.Y)).all()
    if two_valued:  # each is then a probability, which a sum of others would not keep to
        return None

    def probe(output: int, values: Array, slopes: Array) -> float:
        own = curves.with_gradients(curves.table_of(table.names[output], values), output, slopes)
        with collecting():  # a fit that is kept gives its own warnings
            target = fit(own, 1 / (selection.n_probes + selection.usual_anchors)).target
            stds = curves.model([target]).predict(curves.mixed, return_std=True)[1]
        return float(np.hypot.reduce(stds.ravel()) / len(stds) ** 0.5)

    # Slopes are those of the outputs as they were given, so the values must be too.
    selection = replace(selection, filters_noise=table.gradients is None)
    if not (plan := selection(curves.X, curves.Y, curves.weights, table.columns, probe)):
        return None
    anchors = _fit_in_turn(curves, plan, selection, fit)
    outcomes, fitted = [a.outcome for a in anchors], np.column_stack([a.fitted for a in anchors])
    targets = [outcome.target for outcome in outcomes]
    head = _head(curves, plan, targets, fitted, selection.bounds)
    explained = _explained(curves, head, targets)  # an anchor's own share would flatter the curve
    targets = [replace(target, explained=explained) for target in targets]
    relevance = np.mean([output.relevance for output in head.outputs(targets)], axis=0)
    model = table.model([replace(targets[0], relevance=relevance)])
    # The outputs' least and greatest values are not kept, as they could trace one row's curve.
    return replace(model, targets=targets, head=head, reached=()), outcomes


def _has_whole_curves(table: Training) -> bool:
    """Whether each row has one weight, most of its values, and its slopes for all or none."""
    weights = table.weights[table.weights.any(axis=1)]
    known = weights > 0
    if min(known.mean(axis=0).min(), known.mean(axis=1).min()) < 0.5:
        return False
    if table.gradients is not None:
        unknown = np.isnan(table.gradients)
        if not known.all() or (unknown != unknown[:, :1]).any():
            return False
    return bool(np.all(~known | (weights == weights.max(axis=1, keepdims=True))))


class _Curves:
    """The rows of a table that are in use, with any holes filled."""

    def __init__(self, table: Training, least_rows: int) -> None:
        self.table, self.used = table, np.asarray(table.weights.any(axis=1))
        self.X = table.values[self.used]
        self.weights = capped(table.weights[self.used].max(axis=1), least_rows)
        self.Y = filled(table.Y[self.used], table.weights[self.used] > 0, self.weights)
        # Made-up rows: each column's values in an order of its own, whatever the table's order.
        places = np.random.default_rng(0).integers(len(self.X), size=(N_ROWS, self.X.shape[1]))
        self.mixed = np.take_along_axis(np.sort(self.X, axis=0), places, axis=0)
        shuffled = np.random.default_rng(0).permutation(len(self.X))[:N_ROWS]
        self.some_rows = self.X[np.lexsort(self.X.T)[shuffled]]
        self.columns = [c.measured(x) for c, x in zip(table.columns, self.X.T, strict=True)]

    def table_of(self, name: str, y: Array, parents: Sequence["_Anchor"] = ()) -> Training:
        """The whole table with one target, and a further column for each parent.

        Rows in which y is NaN are left out.
        """
        table, values = self.table, np.zeros((len(self.used), 1 + len(parents)))
        values[self.used] = np.column_stack([y, *(parent.fitted for parent in parents)])
        left_out = np.isnan(values[:, :1])
        return replace(
            table,
            columns=[*table.columns, *(parent.column for parent in parents)],
            values=np.c_[table.values, values[:, 1:]],
            names=[name],
            Y=np.nan_to_num(values[:, :1]),
            weights=table.weights.max(axis=1, keepdims=True) * ~left_out,
            coded=left_out,
            gradients=None,
        )

    def with_gradients(self, own: Training, output: int, slopes: Array) -> Training:
        """A table of one output, with any gradients that it has, through a link of these slopes."""
        if self.table.gradients is None:
            return own
        gradients = np.full((len(self.used), 1, len(self.columns)), np.nan)
        gradients[self.used, 0] = slopes[:, None] * self.table.gradients[self.used, output]
        return replace(own, gradients=gradients)

    def model(self, targets: Sequence[Target]) -> Model:
        return Model(self.columns, targets, named=False, flat=False)


class _Anchor(NamedTuple):
    """A fitted anchor."""

    outcome: Outcome
    fitted: Array  # its predictions at the rows in use
    mixed: Array  # and at the made-up rows
    errors: Array  # made-up rows by anchors: the standard deviation that each anchor's fit adds

    @property
    def column(self) -> Column:
        """As an input of later anchors, whose features then keep this range and not the rows'."""
        low, high = coarse_range(self.fitted)
        return Column(self.outcome.target.name, low=low, high=high)

    @property
    def error(self) -> float:
        return float(np.hypot.reduce(self.errors, axis=1).mean())


def _fit_in_turn(
    curves: _Curves, plan: Plan, selection: AnchorSelection, fit: FitOne
) -> list[_Anchor]:
    """A hard output is often a simple function of easier ones, so each reads those before it.

    It then inherits their errors, which can outweigh that. So the first few that have parents are
    also fitted alone, and decide for the rest. A given slope is a total derivative, which a fit
    with parents could not use.
    """
    anchors, ratios, bar = list[_Anchor](), list[float](), selection.most_inherited
    reads_parents, dropped = curves.table.gradients is None, plan.unlike & selection.drops_suspects
    for k in range(len(plan.anchors)):
        parents = anchors[: selection.most_parents]
        parents = parents if reads_parents and k >= selection.least_parents else []
        anchor = _fit_anchor(curves, plan, k, parents, dropped, fit)
        if parents and len(ratios) < selection.n_comparisons:
            alone = _fit_anchor(curves, plan, k, [], dropped, fit)
            ratios.append(anchor.error / (alone.error or np.inf))
            anchor = alone if ratios[-1] > bar else anchor
            if len(ratios) == selection.n_comparisons:
                reads_parents = bool(np.prod(ratios) < bar ** len(ratios))
        anchors.append(anchor)
        # A run that is dropped at one anchor is dropped at the later ones too.
        dropped = np.isin(np.flatnonzero(curves.used), anchor.outcome.attributes["outliers_"])
    return anchors


def _fit_anchor(
    curves: _Curves, plan: Plan, k: int, parents: list[_Anchor], dropped: Array, fit: FitOne
) -> _Anchor:
    table, count, output = curves.table, len(plan.anchors), plan.anchors[k]
    name = "log " * (plan.transform.shift is not None) + table.names[output]
    y = np.where(dropped, np.nan, plan.values[:, k])
    slopes = plan.transform.slopes(curves.Y[:, output])
    own = curves.with_gradients(curves.table_of(name, y, parents), output, slopes)
    outcome = fit(own, 1 / (count - k))
    positions = np.flatnonzero(curves.used)
    usual = ~dropped & ~np.isin(positions, outcome.target.suspects)
    fitted = outcome.target.graph(own.columns)(own.values[positions[usual]])[:, 0]
    target = concealed(outcome.target, y[usual], fitted)
    suspects = positions[plan.unlike | ~usual].tolist()
    outcome = outcome._replace(target=replace(target, suspects=suspects))
    chain = Chain([target.graph(own.columns)], len(own.columns))
    X = np.column_stack([curves.mixed, *(parent.mixed for parent in parents)])
    (mixed,), (partials,) = (chain.each(method, X, 1) for method in ("predict", "input_gradient"))
    errors = np.zeros((len(X), count))
    errors[:, k] = Posterior(outcome.target, X, mixed, np.zeros(len(X)), False, 1).std
    for parent, slope in zip(parents, partials.T[len(table.columns) :], strict=True):
        errors += slope[:, None] * parent.errors
    return _Anchor(outcome, chain.each("predict", own.values[curves.used], 1)[0], mixed, errors)


def _head(
    curves: _Curves, plan: Plan, targets: list[Target], fitted: Array, bounds: tuple[float, float]
) -> Anchored:
    readout, shift = Readout(plan.weights, range(len(plan.weights))), plan.transform.shift
    if shift is not None:
        # Duan's smearing: the mean of a logarithm is less than the logarithm of the mean.
        usual = np.ones(len(fitted), bool)
        usual[np.isin(np.flatnonzero(curves.used), [i for t in targets for i in t.suspects])] = 0
        ratios = (curves.Y + shift) * np.exp(-readout(fitted))
        counted = curves.weights * (usual if usual.any() else 1)
        offsets = plan.weights[:, 0] + np.log(np.average(ratios, axis=0, weights=counted))
        readout = Readout(np.c_[offsets, plan.weights[:, 1:]], readout.kept, "exp", shift)
    if stops_at_zero(curves.Y, curves.weights):  # of which a sum of anchors knows nothing
        bounds = max(bounds[0], 0.0), bounds[1]
    scales = np.array([target.scale or 1.0 for target in targets])
    return Anchored(
        curves.table.names,
        replace(readout, bounds=bounds),
        plan.spreads,
        plan.leftovers,
        _mixing((plan.values - fitted) / scales, curves.weights),
        _effects(curves, targets, scales),
    )


def _explained(curves: _Curves, head: Anchored, targets: list[Target]) -> float:
    """The share of the variance of new curves, on the link's scale.

    Each anchor's own error is carried on to those that read it, and the leftover is added.
    """
    chain, size = curves.model(targets)._chain, np.hypot.reduce(head.spreads)
    if not size:
        return 0.0
    responses = chain.responses(chain(curves.some_rows, 1)[1], 1)
    errors = [
        target.scale / size * max(1 - (target.explained or 0), 0) ** 0.5 for target in targets
    ]
    triangle = np.linalg.qr(head.loadings, mode="r")  # which gives the same norms
    carried = np.sum((triangle @ (responses * errors) @ head.mixing) ** 2) / len(responses)
    return float(1 - carried - np.sum((head.leftovers / size) ** 2))


def _mixing(residuals: Array, weights: Array) -> Array:
    """A factor of the residuals' correlation, which few rows shrink toward none."""
    n_rows, n_anchors = effective_count(weights), residuals.shape[1]
    residuals = np.sqrt(weights)[:, None] * residuals
    scores = residuals / np.linalg.norm(residuals, axis=0).clip(1e-150)
    correlation = scores.T @ scores * n_rows / (n_rows + n_anchors)
    np.fill_diagonal(correlation, 1)
    return np.linalg.cholesky(correlation)


def _effects(curves: _Curves, targets: list[Target], scales: Array) -> Array:
    """See `Anchored.effects`."""
    chain, rows = curves.model(targets)._chain, curves.some_rows
    before, effects = np.array(chain(rows, 1)[0]), []
    for j in range(rows.shape[1]):
        swapped = rows.copy()
        swapped[:, j] = np.roll(rows[:, j], 1)
        changes = (chain(swapped, 1)[0] - before) / scales[:, None]
        effects.append(changes @ changes.T / len(rows))
    return np.array(effects)
