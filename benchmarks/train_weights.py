"""Train the rule that weighs the members, and calibrate their posterior. Rerun it as they change.

Usage: python -m benchmarks.train_weights [--problems 9000] [--cache FILE] [--afresh | --linked]

Every member is fitted to each generated problem, which takes about 0.1 s of one core. Any weights
w then have the test error w'Gw, where G holds the mean products of the members' errors. The rule
minimises the mean logarithm of that, and replaces the one in the source tree.

Training goes on from the present rule at a low rate, which keeps what that learned from earlier
members. After a change to the rule's inputs or a new kind of member, pass --afresh.

With --linked, it trains the rule for classes and counts instead, starting from the other rule.
"""

import argparse
import json
import pickle
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ogive._ensemble.calibration import COEFFICIENTS_FILE
from ogive._ensemble.weights import (
    LINKED_RULE_FILE,
    RULE_FILE,
    Rule,
    rule_inputs,
    softmax,
    trained_rule,
)
from ogive._network.graph import ONE, Builder

from .generated.calibration import calibrate
from .generated.linked_trials import LinkedLosses, LinkedTrial, linked_trial
from .generated.trials import trial, whole_trial

SOURCE = Path(__file__).parents[1] / "src/ogive/_ensemble"
WIDTHS, N_NETWORKS = (24, 12), 2
STEPS, BATCH, RATE, DECAY = 4000, 64, 0.008, 0.3
RESUMED_SHARE = 0.04  # of the rate
# An error below this share of the noise is not worth lowering, and nor is one below this.
NOISE_SHARE, LEAST_ERROR = 0.02, 3e-7
HIDDEN_KINDS = 0.4  # how often a member's kind is withheld, so that a new kind is weighed well


class SquaredErrors:
    """The loss of any weights on each of some trials, which have up to `size` members."""

    def __init__(self, trials, size):
        self.floors = np.array([NOISE_SHARE * t.noise + LEAST_ERROR for t in trials])
        self.grams = np.zeros((len(trials), size, size))
        for gram, t in zip(self.grams, trials, strict=True):
            errors = t.errors.astype(float)
            gram[: len(errors), : len(errors)] = errors @ errors.T / errors.shape[1]
        self.best = np.array([np.mean(t.errors.astype(float) ** 2, axis=1).min() for t in trials])

    def __call__(self, weights, rows):
        """The losses, and their slopes by the weights."""
        pulls = np.einsum("tjk,tk->tj", self.grams[rows], weights)
        return np.sum(weights * pulls, axis=1), 2 * pulls


class Stack:
    """Trials as arrays, padded to one number of members."""

    def __init__(self, trials):
        self.size = max(len(t.diagnostics.kinds) for t in trials)
        self.present = self.padded([np.ones(len(t.diagnostics.kinds), bool) for t in trials])
        if isinstance(trials[0], LinkedTrial):
            self.losses = LinkedLosses(trials, self.padded([t.outputs for t in trials]))
        else:
            self.losses = SquaredErrors(trials, self.size)

    def padded(self, arrays):
        out = np.zeros((len(arrays), self.size, *arrays[0].shape[1:]), arrays[0].dtype)
        for row, own in zip(out, arrays, strict=True):
            row[: len(own)] = own
        return out

    def log_ratios(self, scores, rows=slice(None)):
        """The log of each loss over the best single member's, and its slope by each score."""
        weights = softmax(np.where(self.present[rows], scores, -np.inf))
        (losses, slopes), floors = self.losses(weights, rows), self.losses.floors[rows]
        ratios = np.log((losses + floors) / (self.losses.best[rows] + floors))
        slopes = slopes - np.sum(weights * slopes, axis=1, keepdims=True)
        return ratios, weights * slopes / (losses + floors)[:, None]


def untrained(n_inputs, rng):
    builder = Builder(n_inputs)
    values = builder.inputs
    for width in WIDTHS:
        weights = rng.normal(0, 0.7 / len(values) ** 0.5, (width, 1 + len(values)))
        values = builder.add("tanh", [ONE, *values], weights)
    sources = builder.inputs + values
    return builder.build(builder.add("identity", sources, np.zeros(len(sources))))


def train_network(stack, inputs, earlier, n_kinds, rng, start=None):
    """By Adam, on the core's own derivatives."""
    graph = start or untrained(inputs.shape[-1], rng)
    weights, mean, square = graph.weights.copy(), 0, 0
    for step in range(STEPS):
        rows = rng.integers(len(inputs), size=BATCH)
        present = stack.present[rows]
        X, scores, own = inputs[rows][present], earlier[rows], np.float32(weights)
        X[rng.random(len(X)) < HIDDEN_KINDS, -n_kinds:] = 0
        scores[present] += graph.core.predict(own, X, 1)[0][0]
        ratios, slopes = stack.log_ratios(scores, rows)
        slopes *= (1 + 0.3 * ratios.clip(0, 3))[:, None]  # a bad miss counts for more
        gradient = graph.core.transposed_times(own, X, 1, np.float32(slopes[present]))[0] / BATCH
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = RATE * (RESUMED_SHARE if start else 1) * min(step / 100, 1 - step / STEPS)
        weights -= rate * (mean / (np.sqrt(square) + 1e-6) + DECAY * weights)
    return type(graph)(graph.n_inputs, graph.layers, graph.outputs, weights)


def train(trials, start=None, seed=0):
    stack, rng, networks = Stack(trials), np.random.default_rng(seed), []
    kinds = sorted({kind for t in trials for kind in t.diagnostics.kinds})
    if start and (new := set(kinds) - set(start.kinds)):
        raise SystemExit(f"the present rule does not know {sorted(new)}: pass --afresh")
    kinds = start.kinds if start else kinds
    for own in start.networks if start else [None] * N_NETWORKS:
        rule = Rule(kinds, networks)
        scores = [rule.scores(t.diagnostics) if networks else None for t in trials]
        inputs = [
            np.float32(rule_inputs(t.diagnostics, kinds, s))
            for t, s in zip(trials, scores, strict=True)
        ]
        earlier = stack.padded(scores) if networks else np.zeros(stack.present.shape)
        network = train_network(stack, stack.padded(inputs), earlier, len(kinds), rng, own)
        networks = [*networks, network]
    return Rule(kinds, networks)


def report(rule, trials):
    """The rule's error over that of the best single member, chosen with hindsight."""
    stack = Stack(trials)
    ratios = stack.log_ratios(stack.padded([rule.scores(t.diagnostics) for t in trials]))[0]
    labels = np.array([t.family if t.effort == "balanced" else t.effort for t in trials])
    return ", ".join(
        f"{label} {np.exp(ratios[labels == label].mean()):.3f}" for label in np.unique(labels)
    )


def collect(n_problems):
    """Every other problem is also fitted with the fast members, and every twentieth is larger.

    A few more, of up to 50,000 rows, get a whole default fit and serve only the calibration.
    """
    jobs = [
        delayed(trial)(seed, effort, 700 if seed % 20 else 1600)
        for seed in range(n_problems)
        for effort in ["balanced", "fast"][: 2 - seed % 2]
    ]
    jobs += [delayed(whole_trial)(seed) for seed in range(10**6, 10**6 + n_problems // 36)]
    large = range(2 * 10**6, 2 * 10**6 + n_problems // 120)
    jobs += [delayed(whole_trial)(seed, 10_000, 50_000) for seed in large]
    return [own for own in Parallel(-1, verbose=1)(jobs) if own]


def collect_linked(n_problems):
    efforts = [
        (seed, effort)
        for seed in range(n_problems)
        for effort in ["balanced", "fast"][: 2 - seed % 2]
    ]
    return [
        own for own in Parallel(-1, verbose=1)(delayed(linked_trial)(*e) for e in efforts) if own
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=9000)
    parser.add_argument("--cache", type=Path, help="a file that keeps the fits between runs")
    parser.add_argument("--afresh", action="store_true", help="start from random weights")
    parser.add_argument("--linked", action="store_true", help="for classes and counts")
    args = parser.parse_args()
    fit_all = collect_linked if args.linked else collect
    cached = args.cache and args.cache.exists()
    trials = pickle.loads(args.cache.read_bytes()) if cached else fit_all(args.problems)
    if args.cache and not cached:
        args.cache.write_bytes(pickle.dumps(trials))
    even = [t for t in trials if t.effort != "whole"]
    unseen, seen = ([t for t in even if (t.seed % 11 == 0) == held] for held in (True, False))
    rule = train(seen, None if args.afresh else trained_rule())
    print("trained on:", report(rule, seen), "\nunseen:    ", report(rule, unseen))
    (SOURCE / (LINKED_RULE_FILE if args.linked else RULE_FILE)).write_text(rule.to_json())
    if args.linked:
        return
    coefficients = calibrate(rule, trials).round(4).tolist()
    (SOURCE / COEFFICIENTS_FILE).write_text(json.dumps(coefficients) + "\n")


if __name__ == "__main__":
    main()
