"""What each part of the default estimator is worth: the error with it switched off.

Usage: python -m benchmarks.ablation
"""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

import ogive
from ogive import datasets
from ogive._data.features import Kind
from ogive._ensemble.efforts import EFFORTS
from ogive._members.additive import Additive
from ogive._members.boosted_trees import BoostedTrees
from ogive._members.cycles import Cycles
from ogive._members.deep_network import DeepNetwork
from ogive._members.gaussian_process import GaussianProcess
from ogive._members.greedy_sum import GreedySum
from ogive._members.peaks import Peaks
from ogive._members.polynomial import Polynomial
from ogive._members.shallow_network import ShallowNetwork
from ogive._members.sparse_polynomial import SparsePolynomial

from . import problems

DEFAULT = EFFORTS["balanced"]


def changed(changes):
    """The default effort, with a change to each member of the given kinds. None leaves it out."""
    members = (changes.get(type(c), lambda same: same)(c) for c in DEFAULT.candidates)
    return replace(DEFAULT, candidates=[member for member in members if member])


def without(*kinds):
    return changed(dict.fromkeys(kinds, lambda member: member if member.essential else None))


def on_plain_inputs(network):
    return replace(network, additive=min(network.additive, Kind.LINEAR), hidden=Kind.LINEAR)


def with_plain_additive_part(process):
    additive = min(process.kernel.additive, Kind.LINEAR)
    return replace(process, kernel=replace(process.kernel, additive=additive))


def only_the_heaviest(fits, sample):
    return np.eye(len(fits))[DEFAULT.weigh(fits, sample).argmax()]


SWITCHES = {
    "Shallow networks": without(ShallowNetwork),
    "Gaussian processes": without(GaussianProcess),
    "Boosted trees": without(BoostedTrees),
    "Polynomials": without(Polynomial, SparsePolynomial),
    "Cycles, peaks and the additive member": without(Cycles, Peaks, Additive),
    "Greedy sums": without(GreedySum),
    "Learned priors and noise in shallow networks": changed(
        {ShallowNetwork: lambda c: replace(c, rounds=0, warm_up=25)}
    ),
    "Functions of single inputs": changed(
        {ShallowNetwork: on_plain_inputs, GaussianProcess: with_plain_additive_part}
    ),
    "Links": changed(
        {
            ShallowNetwork: lambda c: replace(c, link="none"),
            GaussianProcess: lambda c: None if c.link_finder else c,
        }
    ),
    "Averaging": replace(DEFAULT, weigh=only_the_heaviest),
    "The paper's network": changed({ShallowNetwork: lambda c: None if c.n_units else c}),
}


def error(name, effort="balanced", n_rows=200):
    if name in datasets.PROBLEMS:
        X, y = datasets.simulate(name, n_rows, 0.1, 0)
        X_test, y_test = datasets.simulate(name, 20_000, 0, 1)
    else:
        X, y, X_test, y_test = problems.draw(name, n_rows, 0.1, seed=200)
    model = ogive.HierarchicalRegressor(effort).fit(X, y)
    return np.mean((model.predict(X_test) - y_test) ** 2)


def errors(names, **options):
    return np.array(Parallel(-1)(delayed(error)(name, **options) for name in names))


def row(label, ratios):
    print(f"| {label} | {gmean(ratios):.2f} | {ratios.max():.1f} |", flush=True)


def main():
    names = [*datasets.PROBLEMS, *(k for k, (_, d) in problems.FUNCTIONS.items() if d < 20)]
    usual = errors(names)
    for label, effort in SWITCHES.items():
        row(label, errors(names, effort=effort) / usual)
    row(f'effort="best", over {len(names)} functions', errors(names, effort="best") / usual)
    for n in 2000, 50_000:
        shallow = errors(problems.LARGE, effort=without(DeepNetwork), n_rows=n)
        row(f"Deep members, {n:,} rows", shallow / errors(problems.LARGE, n_rows=n))


if __name__ == "__main__":
    main()
