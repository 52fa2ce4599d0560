"""Measure suggested runs beside Optuna's samplers, and the intervals for uncertain inputs.

    python -m benchmarks.decisions search        regret after a few dozen runs, and time per run
    python -m benchmarks.decisions constrained   the same, under limits on other targets
    python -m benchmarks.decisions pareto        the hypervolume that two objectives fall short by
    python -m benchmarks.decisions time          one suggestion at 50 runs
    python -m benchmarks.decisions explore       error after runs that explore, over a hypercube's
    python -m benchmarks.decisions uncertain     how often intervals hold the true value

Optuna's GPSampler needs torch. Leave it out with `--samplers ogive tpe`.
"""

import argparse
import time

import numpy as np
import optuna
from scipy import stats

import ogive

from .search_problems import CONSTRAINED, LOCAL_FEATURES, PARETO, PROBLEMS

SOLVED = 1e-4  # smaller regrets count as equal
SAMPLERS = {
    "ogive": ogive.OptunaSampler,
    "gp": optuna.samplers.GPSampler,
    "tpe": optuna.samplers.TPESampler,
}


def place(trial, n_inputs, n_categories=0):
    def share(j):
        if not n_categories or j > 2:
            return trial.suggest_float(f"x{j}", 0, 1)
        if j == 2:
            return (trial.suggest_int(f"x{j}", 0, n_categories - 1) + 0.5) / n_categories
        return (trial.suggest_categorical(f"x{j}", range(n_categories)) + 0.5) / n_categories

    return np.array([share(j) for j in range(n_inputs)])


def search_regret(problem, sampler, rng):
    """The best true value that was run, as a share of a typical one."""
    function, truths = problem.make(rng), []
    typical = np.median([function(x) for x in rng.random((300, problem.n_inputs))])

    def objective(trial):
        truths.append(function(place(trial, problem.n_inputs, problem.n_categories)) / typical)
        return truths[-1] + problem.noise * rng.normal()

    optuna.create_study(sampler=sampler).optimize(objective, problem.n_runs)
    return min(truths)


def constrained_regret(problem, sampler, rng):
    function, n_inputs, n_runs, least = problem
    values = [max(function(x)[0] for x in rng.random((100, n_inputs)))]
    typical = np.median([function(x)[0] for x in rng.random((300, n_inputs))])

    def objective(trial):
        value, *excesses = function(place(trial, n_inputs))
        for k, excess in enumerate(excesses):
            trial.set_constraint(str(k), excess)
        values.extend([value] * bool(max(excesses) <= 0))
        return value

    optuna.create_study(sampler=sampler).optimize(objective, n_runs)
    return (min(values) - least) / abs(typical - least)


def hypervolume(results, corner):
    first, second = np.minimum(results, corner)[np.argsort(results[:, 0])].T
    return np.diff(first, append=corner[0]) @ (corner[1] - np.minimum.accumulate(second))


def pareto_regret(problem, sampler, rng):
    function, n_inputs, n_runs, best_points, corner = problem
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * 2)
    study.optimize(lambda trial: tuple(function(place(trial, n_inputs))), n_runs)
    found = np.array([trial.values for trial in study.trials])
    return 1 - hypervolume(found, corner) / hypervolume(function(best_points.T).T, corner)


def compare(problems, regret, args):
    print(f"{'':20}" + "".join(f"{name:>10}{'ms':>6}" for name in args.samplers))
    table = []
    for name, problem in problems.items():
        table.append([])
        print(f"{name:20}", end="")
        for sampler in args.samplers:
            start = time.process_time()
            regrets = [
                regret(problem, SAMPLERS[sampler](seed=seed), np.random.default_rng(seed))
                for seed in range(args.first_seed, args.first_seed + args.repetitions)
            ]
            each = (time.process_time() - start) / args.repetitions / problem[2]
            table[-1].append(stats.gmean(np.maximum(regrets, SOLVED)))
            print(f"{table[-1][-1]:10.2g}{1e3 * each:6.0f}", end="", flush=True)
        print()
    if len(args.samplers) > 1:
        ratios = [first / min(others) for first, *others in table]
        print(f"over the best other: {stats.gmean(ratios):.2f}, and at worst {max(ratios):.2f}")


def time_at_fifty(args):
    """Each sampler makes the first 50 runs itself, and the next 10 are timed."""
    for name in "Goldstein-Price", "tuning", "wells among 10":
        problem = PROBLEMS[name]
        function, line = problem.make(np.random.default_rng(0)), f"{problem.n_inputs:3} inputs"
        for sampler in args.samplers:
            study = optuna.create_study(sampler=SAMPLERS[sampler](seed=0))
            for count in 50, 10:
                start = time.process_time()
                study.optimize(lambda t: function(place(t, problem.n_inputs)), count)  # noqa: B023
            line += f"{sampler:>8}{100 * (time.process_time() - start):6.0f} ms"
        print(line, flush=True)


def explore(args):
    """A third of the runs are a hypercube, and the rest come in four batches."""
    ratios = []
    for name, (function, n_inputs, n_runs) in LOCAL_FEATURES.items():
        space, errors = ogive.Space({f"x{j}": (0, 1) for j in range(n_inputs)}), []
        X_test = np.random.default_rng(0).random((4000, n_inputs))

        def fit(runs, function=function):
            X = np.array([list(run.values()) for run in runs])
            return ogive.HierarchicalRegressor().fit(X, function(X.T))

        for seed in range(args.first_seed, args.first_seed + args.repetitions):
            runs = space.design(n_runs // 3, seed)
            while len(runs) < n_runs:
                runs += fit(runs).suggest(n_runs // 6, "explore", space=space, random_state=seed)
            models = fit(runs), fit(space.design(n_runs, seed))
            errors.append([np.mean((m.predict(X_test) - function(X_test.T)) ** 2) for m in models])
        ours, hypercube = stats.gmean(errors) ** 0.5
        ratios.append(ours / hypercube)
        print(f"{name:20}{ours:10.2g}{hypercube:10.2g}{ratios[-1]:8.2f}", flush=True)
    print(f"RMSE over a Latin hypercube's: {stats.gmean(ratios):.2f}")


def uncertain(args):
    from .uncertain_inputs import coverage

    coverage(range(args.first_seed, args.first_seed + args.repetitions))


PARTS = {
    "search": lambda args: compare(PROBLEMS, search_regret, args),
    "constrained": lambda args: compare(CONSTRAINED, constrained_regret, args),
    "pareto": lambda args: compare(PARETO, pareto_regret, args),
    "time": time_at_fifty,
    "explore": explore,
    "uncertain": uncertain,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=list(SAMPLERS))
    parser.add_argument("--repetitions", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=100)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    arguments = parser.parse_args()
    PARTS[arguments.part](arguments)
