from functools import partial

import numpy as np

import ogive
from benchmarks import categories, problems, scaling

CASES = {  # the estimator, and a function with its rows
    "fast": (partial(ogive.HierarchicalRegressor, "fast"), "enzyme", 200),
    "default, 30 rows": (ogive.HierarchicalRegressor, "enzyme", 30),
    "default": (ogive.HierarchicalRegressor, "enzyme", 200),
    "best": (partial(ogive.HierarchicalRegressor, "best"), "enzyme", 200),
    "default, 2000 rows": (ogive.HierarchicalRegressor, "enzyme", 2000),
    "default, 5000 rows with steps": (ogive.HierarchicalRegressor, "tariff", 5000),
    "default, 100,000 rows": (ogive.HierarchicalRegressor, "sources", 100_000),
    "Bauer-Kohler": (ogive.BauerKohlerRegressor, "enzyme", 200),
    "greedy ridges": (ogive.GreedyRegressor, "three_ridges", 2000),
    "greedy products": (partial(ogive.GreedyRegressor, "product"), "waves", 500),
}


class Fit:
    params, param_names = list(CASES), ("case",)

    def setup(self, case):
        make, name, n_rows = CASES[case]
        self.model, (self.X, self.y, self.X_test, self.y_test) = (
            make(),
            problems.draw(name, n_rows, 0.1),
        )

    def time_fit(self, _):
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, _):
        self.model.fit(self.X, self.y)

    def track_error(self, _):
        return 1 - self.model.fit(self.X, self.y).score(self.X_test, self.y_test)


class ManyCategories:
    def setup(self):
        self.model, self.data = (
            ogive.HierarchicalRegressor("fast"),
            categories.draw(20_000, 1000, 0),
        )

    def time_fit(self):
        self.model.fit(*self.data[:2])

    def track_error(self):
        return categories.measure(self.model, *self.data)[1]


class Throughput:
    def setup(self):
        self.sets = [problems.draw("enzyme", 200, 0.1, seed)[:2] for seed in range(40)]
        X, y = self.sets[0]
        self.warm = ogive.HierarchicalRegressor(warm_start=True).fit(X[:190], y[:190])

    def time_fit_many(self):
        for _ in ogive.fit_many(ogive.HierarchicalRegressor("fast"), self.sets):
            pass

    def time_fit_many_on_one_core(self):
        for _ in ogive.fit_many(ogive.HierarchicalRegressor("fast"), self.sets, n_jobs=1):
            pass

    def track_serial_share(self):
        return scaling.measure(200, ["enzyme"])[0]

    def time_warm_start(self):
        self.warm.fit(*self.sets[0])

    def track_coverage(self):
        X, y = map(np.concatenate, zip(*self.sets[1:], strict=True))
        low, high = self.warm.predict_interval(X)
        return np.mean((low < y) & (y < high))
