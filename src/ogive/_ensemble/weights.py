"""How much say each member that has evidence gets in the average.

No member is true, so weights in proportion to the evidence would favour one too much, and the
Laplace approximation errs differently for each kind. A small network therefore scores each member
from its diagnostics, and the weights are the softmax of the scores. A second network then corrects
each score, given how the member stands to the average that the first has made.

`python -m benchmarks.train_weights` trains the networks on generated problems.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import CHOICE_PRICE, Fit
from ogive._network.graph import Graph, Layer
from ogive._util.typing import Array

from .diagnostics import Diagnostics, squared_distances

# Under a link the members err in other ways, so those fits have a rule of their own.
RULE_FILE, LINKED_RULE_FILE = "weights.json", "linked_weights.json"
# A member is dropped, which speeds up prediction, if it is below this weight and also below
# this share of the heaviest.
LEAST_WEIGHT, LEAST_SHARE = 0.005, 1 / 20


@dataclass(frozen=True, eq=False)
class Rule:
    kinds: Sequence[str]  # of member that it was trained on. Any other is judged on its figures
    networks: Sequence[Graph]  # each from `rule_inputs` to a change in the score

    def __call__(self, fits: Sequence[Fit], sample: Sample) -> Array:
        return softmax(self.scores(Diagnostics.of(fits, sample)))

    def scores(self, diagnostics: Diagnostics) -> Array:
        scores = None
        for network in self.networks:
            change = network(rule_inputs(diagnostics, self.kinds, scores))[:, 0]
            scores = change if scores is None else scores + change
        assert scores is not None
        return scores

    def to_json(self) -> str:
        networks = [
            [g.n_inputs, g.layers, g.outputs, g.weights.round(4).tolist()] for g in self.networks
        ]
        return json.dumps({"kinds": self.kinds, "networks": networks}, separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Rule":
        parts = json.loads(text)
        networks = [
            Graph(n_inputs, [Layer(*layer) for layer in layers], outputs, np.array(weights))
            for n_inputs, layers, outputs, weights in parts["networks"]
        ]
        return cls(parts["kinds"], networks)


@cache
def trained_rule(name: str = RULE_FILE) -> Rule:
    return Rule.from_json(files(__package__).joinpath(name).read_text())


def learned_weights(fits: Sequence[Fit], sample: Sample) -> Array:
    is_linked = sample.likelihood.link != "identity"
    return trained_rule(LINKED_RULE_FILE if is_linked else RULE_FILE)(fits, sample)


def rule_inputs(d: Diagnostics, kinds: Sequence[str], scores: Array | None) -> Array:
    """Members by inputs, each of about unit size.

    Each member is compared with an average: that of `scores`, or else of the few best by evidence
    and by leave-one-out error.
    """
    errors, n = np.diag(d.left_out), min(d.count, 2000)
    evidence = d.evidence - CHOICE_PRICE * d.n_chosen
    average = (_by_rank(-evidence) + _by_rank(errors)) / 2 if scores is None else softmax(scores)

    def against_average(values: Array) -> Array:
        return values - average @ values

    error, pure = _log(average @ d.left_out @ average), d.pure_error
    gap, freedom = evidence - np.sort(evidence)[-2:].mean(), average @ d.n_determined + 2
    between, among = (_log(squared_distances(G, average)) for G in (d.between_rows, d.among_rows))
    own = [
        gap / 3,
        gap * 5 / d.count,
        gap * 2 / freedom,
        _log(average) / 3,
        _log(errors) - error,
        against_average(_log(errors)) * d.count / freedom / 2,
        # How the average's leave-one-out error would change with a little more of this member.
        (d.left_out @ average / np.exp(error) - 1) * np.sqrt(d.count),
        against_average(_log(d.absolute_error)) * 2,
        _log(d.noise) - error,
        _log(d.training_error) - error,
        _log(d.noise / (pure[0] + 1e-12)) * pure[1] / 8,
        2 * d.n_determined / n,
        against_average(np.log1p(d.n_determined)) * 2,
        _log(d.n_weights / n),
        against_average(np.log1p(d.n_chosen)),
        d.unevenness,
        against_average(between),
        against_average(among),
        between - error,
        among - error,
        _log(squared_distances(d.left_out, average)) - error,
    ]
    shared = [np.log(n) - 4.3, np.log1p(d.n_inputs) - 1.7, error / 3 + 1, 2 * freedom / n]
    shared += [average @ between - error, average @ d.unevenness, pure[1] / 4]
    inputs, size = np.zeros((len(errors), len(own) + len(shared) + len(kinds))), len(own)
    figures, indicators = inputs[:, : size + len(shared)], inputs[:, size + len(shared) :]
    figures.T[:size], figures[:, size:] = own, shared
    figures[np.isnan(figures)] = 0
    figures[:] = np.arcsinh(figures).clip(-7, 7)
    for row, kind in zip(indicators, d.kinds, strict=True):
        if kind in kinds:
            row[kinds.index(kind)] = 1
    return inputs


def _log(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-14))


def _by_rank(costs: Array) -> Array:
    """Weights that fall by a third from each rank to the next."""
    return softmax(-0.4 * costs.argsort(kind="stable").argsort())


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def heaviest(weights: Array) -> tuple[Array, Array]:
    """The positions of those that are worth keeping, the heaviest first, and their new weights."""
    count = np.count_nonzero(weights >= min(LEAST_WEIGHT, LEAST_SHARE * weights.max()))
    kept = np.argsort(-weights, kind="stable")[:count]
    return kept, weights[kept] / weights[kept].sum()
