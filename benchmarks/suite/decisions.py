import numpy as np
import pandas as pd
from scipy import stats

import ogive

MIXTURE = dict.fromkeys("abcde", (0, 1)), ["a + b + c + d + e == 1", "a <= 2 * b"]


class Decisions:
    def setup(self):
        self.space = ogive.Space(*MIXTURE)
        X = pd.DataFrame(self.space.design(50))
        y = (np.sin(4 * X.a) + X.b * X.c - X.d**2).rename("y")
        self.estimator = ogive.HierarchicalRegressor("fast").fit(X, y)
        self.inputs = dict.fromkeys(X, stats.norm(0.2, 0.03))

    def time_design(self):
        self.space.design(100)

    def time_suggest_from_runs(self):
        self.estimator.suggest(4, space=self.space)

    def time_suggest_from_a_saved_model(self):
        self.estimator.model_.suggest(1, space=self.space)

    def time_explore(self):
        self.estimator.suggest(10, "explore", space=self.space)

    def time_cheapest_run(self):
        self.estimator.optimum(cost="3 * a + b", limits="y >= 0.8")

    def time_small_chance(self):
        self.estimator.propagate(self.inputs).chance_below(0.3)


class Sampler:
    def setup(self):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
        self.study.optimize(self.objective, 50)
        self.study.sampler = ogive.OptunaSampler(seed=0)

    @staticmethod
    def objective(trial):
        x = np.array([trial.suggest_float(f"x{j}", -1, 1) for j in range(6)])
        return np.sin(3 * x[0] * x[1]) + x @ x

    def time_a_trial_after_fifty(self):
        self.objective(self.study.ask())


class WideSobol:
    def setup(self):
        X = np.random.default_rng(0).random((100, 500))
        self.model = ogive.HierarchicalRegressor("fast").fit(X, X[:, 0] + X[:, 1])

    def time_sobol_indices(self):
        self.model.sobol_indices(n_samples=512)
