"""How often 90% intervals for uncertain inputs hold the truth, on UQTestFuns' problems.

The truth comes from many runs of each function itself. The model is fitted to few.
"""

import numpy as np
import uqtestfuns
from scipy import stats

import ogive

SENSITIVITY = (
    "Ishigami",
    "Borehole",
    "OTLCircuit",
    "Piston",
    "WingWeight",
    "Friedman6D",
    "Flood",
    "Moon3D",
)
RELIABILITY = (
    *("CantileverBeam2D", "ConvexFailDomain", "FourBranch", "GaytonHat", "HyperSphere"),
    *("RSCircularBar", "RSCircularPipeCrack", "RSQuadratic", "RSSpeedReducerShaft"),
    "UndampedOscillator",
)


class Simulator:
    def __init__(self, name):
        self.function = getattr(uqtestfuns, name)()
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


def _sobol(simulator, seeds):
    uniform = [stats.uniform()] * len(simulator.inputs)
    truth = stats.sobol_indices(func=lambda u: simulator(u.T), n=2**16, dists=uniform, rng=0)
    truth = np.r_[truth.first_order, truth.total_order]
    for seed in seeds:
        found = simulator.fitted(seed, into_tails=False).sobol_indices(inputs=simulator.inputs)
        lower, upper = np.hstack([found.first_order_interval, found.total_order_interval])
        # An index near zero is known too roughly, even from so many runs, to judge its interval.
        yield from np.c_[(lower <= truth) & (truth <= upper), upper - lower][truth > 0.005]


def _failure(simulator, seeds):
    shares = stats.qmc.Sobol(len(simulator.inputs), rng=0).random(2**21) + 2.0**-31
    truth = np.mean(simulator(shares) < 0)
    for seed in seeds:
        model = simulator.fitted(seed, into_tails=True)
        _, lower, upper = model.propagate(simulator.inputs, random_state=seed).chance_below(0)
        yield lower <= truth <= upper, (upper - lower) / truth


def coverage(seeds):
    for title, names, measure in [
        ("Sobol indices", SENSITIVITY, _sobol),
        ("failure probabilities, with widths over the truth", RELIABILITY, _failure),
    ]:
        everything = []
        for name in names:
            results = np.array([*measure(Simulator(name), seeds)])
            everything += results[:, 0].tolist()
            held, width = results[:, 0].mean(), np.median(results[:, 1])
            print(f"{name:22}held {held:5.0%}   median width {width:.2g}", flush=True)
        print(f"{title}: {np.mean(everything):.0%} of {len(everything)}\n")
