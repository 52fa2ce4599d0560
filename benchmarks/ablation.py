"""What each part of the default estimator is worth: the error with it switched off.

Usage: python -m benchmarks.ablation
"""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

import ogive
from ogive import datasets
from ogive._data.features import RAW
from ogive._ensemble import efforts, weights
from ogive._ensemble.efforts import BALANCED
from ogive._members.gaussian_process import Wide
from ogive._members.shallow_network import Narrow

from . import problems

NARROW = [c for c in BALANCED if isinstance(c, Narrow)]
WIDE = [c for c in BALANCED if isinstance(c, Wide)]
GREEDY = [c for c in BALANCED if c not in NARROW + WIDE]


def changed(**fields):
    own = efforts.EFFORTS  # through the module, since a worker gets copies of globals
    return patch.dict(own, balanced=replace(own["balanced"], **fields))


def using(candidates, greedy=True):
    return changed(candidates=candidates + GREEDY * greedy)


def reshaped(change):
    return [replace(c, architecture=change(c.architecture)) for c in NARROW]


def plain(a):
    return replace(a, direct=min(a.direct, RAW), inner=RAW)


def only_the_best(fits, sample):
    return np.eye(len(fits))[np.argmax([fit.score for fit in fits])]


SWITCHES = {
    "nothing": nullcontext,
    "Deep members": lambda: changed(deep=[]),
    "Narrow members": lambda: using(WIDE, greedy=False),
    "Wide members": lambda: using(NARROW),
    "Learned priors and noise in narrow members": lambda: using(
        [replace(c, rounds=0, warm_up=25) for c in NARROW] + WIDE
    ),
    "Functions of single inputs": lambda: using(
        reshaped(plain) + [replace(c, direct=min(c.direct, RAW)) for c in WIDE]
    ),
    "Output bends": lambda: using(
        reshaped(lambda a: replace(a, bend="nothing")) + [c for c in WIDE if not c.bent]
    ),
    "Greedy members": lambda: using(NARROW + WIDE, greedy=False),
    "Averaging": lambda: patch.object(weights, "averaging_weights", only_the_best),
    "The paper's network": lambda: using([c for c in NARROW if not c.architecture.n_units] + WIDE),
}


def error(name, switch="nothing", effort="balanced", n_rows=200):
    if name in datasets.PROBLEMS:
        X, y = datasets.simulate(name, n_rows, 0.1, 0)
        X_test, y_test = datasets.simulate(name, 20_000, 0, 1)
    else:
        X, y, X_test, y_test = problems.draw(name, n_rows, 0.1, seed=200)
    with SWITCHES[switch]():
        model = ogive.HierarchicalRegressor(effort).fit(X, y)
    return np.mean((model.predict(X_test) - y_test) ** 2)


def errors(names, **options):
    return np.array(Parallel(-1)(delayed(error)(name, **options) for name in names))


def row(label, ratios):
    print(f"| {label} | {gmean(ratios):.2f} | {ratios.max():.1f} |", flush=True)


def main():
    names = [*datasets.PROBLEMS, *(k for k, (_, d) in problems.FUNCTIONS.items() if d < 20)]
    usual = errors(names)
    for switch in list(SWITCHES)[2:]:
        row(switch, errors(names, switch=switch) / usual)
    row(f'effort="best", over {len(names)} functions', errors(names, effort="best") / usual)
    for n in 2000, 50_000:
        without = errors(problems.LARGE, switch="Deep members", n_rows=n)
        row(f"Deep members, {n:,} rows", without / errors(problems.LARGE, n_rows=n))


if __name__ == "__main__":
    main()
