"""How often 90% intervals for uncertain inputs hold the truth, on UQTestFuns' problems.

The models are fitted to few runs. The truth is a published value, as UQTestFuns' manual lists it,
or else comes from many runs of the function itself.
"""

import numpy as np
import uqtestfuns
from scipy import stats

import ogive


def _ishigami(a=7, b=0.1):
    alone, joint = (
        np.array([(1 + b * np.pi**4 / 5) ** 2 / 2, a**2 / 8, 0]),
        8 * b**2 * np.pi**8 / 225,
    )
    return np.r_[alone, alone + joint * np.array([1, 0, 1])] / (alone.sum() + joint)


# The first-order and then the total indices, with None where none are published.
SENSITIVITY = {
    "Ishigami": _ishigami(),
    "Moon3D": np.array([25, 4, 9, 28, 4, 12]) / 41,
    "SobolLevitan": np.repeat([0.286993, 0.105712, 0.396179, 0.161558], [1, 5, 1, 5]),
    "SaltelliLinear": np.tile(9.0 ** np.arange(6) / np.sum(9.0 ** np.arange(6)), 2),
    **dict.fromkeys(("Borehole", "OTLCircuit", "Piston", "WingWeight", "Friedman6D", "Flood")),
}
ARGUMENTS = {"SobolLevitan": (6,), "SaltelliLinear": (6,)}  # their numbers of inputs
# A failure probability, and the runs of the Monte Carlo estimate that it is, or of one as precise.
RELIABILITY = {
    "CantileverBeam2D": (9.594e-3, 1e6),  # Li et al. (2018)
    "ConvexFailDomain": (4.2692e-3, 6e5),  # Waarts (2000), to 2%
    "FourBranch": (4.460e-3, 1e8),  # Schöbi et al. (2017)
    "GaytonHat": (2.85e-5, 5e7),  # Echard et al. (2013)
    "HyperSphere": (3.381e-2, 1e6),  # Li et al. (2018)
    "RSCircularBar": (9.4231e-5, np.inf),  # Verma et al. (2015)
    "RSCircularPipeCrack": (3.4353e-2, 1e6),  # Li et al. (2018)
    "RSDampedOscillator": (4.78e-3, 1.3e5),  # Bourinet et al. (2011), to 4%
    "RSQuadratic": (2.7009e-4, np.inf),  # Waarts (2000)
    "RSSpeedReducerShaft": (7.850e-4, 1e6),  # Du and Sudjianto (2004)
    "UndampedOscillator": (2.834e-2, 7e4),  # Echard et al. (2011)
}


class Simulator:
    def __init__(self, name):
        self.function = getattr(uqtestfuns, name)(*ARGUMENTS.get(name, ()))
        self.inputs = {f"x{j}": m for j, m in enumerate(self.function.prob_input.marginals)}

    def rows(self, shares):
        pairs = zip(self.inputs.values(), shares.T, strict=True)
        return np.column_stack([marginal.icdf(u) for marginal, u in pairs])

    def __call__(self, shares):
        return self.function(self.rows(shares)).reshape(len(shares), -1)[:, 0]

    def fitted(self, seed, into_tails):
        """On a hypercube of 20 runs and 10 for each input, which may reach to 4 deviations."""
        d = len(self.inputs)
        shares = stats.qmc.LatinHypercube(d, rng=seed).random(20 + 10 * d)
        shares = stats.norm.cdf(8 * shares - 4) if into_tails else shares
        return ogive.HierarchicalRegressor().fit(self.rows(shares), self(shares))


def _sobol(simulator, published, seeds):
    """For each index: whether its interval holds the truth, and its width."""
    truth, judged = published, slice(None)
    if published is None:
        uniform = [stats.uniform()] * len(simulator.inputs)
        found = stats.sobol_indices(func=lambda u: simulator(u.T), n=2**16, dists=uniform, rng=0)
        truth = np.r_[found.first_order, found.total_order]
        judged = truth > 0.005  # a smaller one is known too roughly, even from so many runs
    for seed in seeds:
        model = simulator.fitted(seed, into_tails=False)
        found = model.sobol_indices(inputs=simulator.inputs, random_state=seed)
        lower, upper = np.hstack([found.first_order_interval, found.total_order_interval])
        yield from np.c_[(lower <= truth) & (truth <= upper), upper - lower][judged]


def _failure(simulator, published, seeds):
    """Whether the interval holds the published value, meets that value's own 90% interval, and
    holds the estimate from 2^22 runs; and its width over the published value."""
    value, n_runs = published
    slack = 1.645 * np.sqrt(value / n_runs)
    shares = stats.qmc.Sobol(len(simulator.inputs), rng=0).random(2**22) + 2.0**-31
    direct = np.mean(simulator(shares) < 0)
    for seed in seeds:
        model = simulator.fitted(seed, into_tails=True)
        _, lower, upper = model.propagate(simulator.inputs, random_state=seed).chance_below(0)
        meets = lower - slack <= value <= upper + slack
        yield lower <= value <= upper, meets, lower <= direct <= upper, (upper - lower) / value


def coverage(seeds):
    known = {name: values for name, values in SENSITIVITY.items() if values is not None}
    for title, problems, measure in [
        ("published Sobol indices held", known, _sobol),
        ("other Sobol indices held", {n: None for n in SENSITIVITY if n not in known}, _sobol),
        ("failure probabilities: published held, met, direct held", RELIABILITY, _failure),
    ]:
        everything = []
        for name, published in problems.items():
            results = np.array([*measure(Simulator(name), published, seeds)])
            everything += results[:, :-1].tolist()
            held = " ".join(f"{share:5.0%}" for share in results[:, :-1].mean(axis=0))
            print(f"{name:22}{held}   median width {np.median(results[:, -1]):.2g}", flush=True)
        shares = ", ".join(f"{share:.0%}" for share in np.mean(everything, axis=0))
        print(f"{title}: {shares} of {len(everything)}\n")
