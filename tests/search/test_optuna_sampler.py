import pickle

import numpy as np
import optuna
import pytest
from scipy.spatial.distance import pdist

from ogive import OptunaSampler


def study_of(objective, n_trials, directions=("minimize",), **options):
    study = optuna.create_study(directions=directions, sampler=OptunaSampler(seed=0, **options))
    study.optimize(objective, n_trials, catch=(ZeroDivisionError,))
    return study


def place(trial):
    return np.array([trial.suggest_float(name, 0, 1) for name in "xy"])


def test_every_kind_of_parameter_is_optimised():
    def objective(trial):
        rate, size = (
            trial.suggest_float("rate", 1e-5, 1, log=True),
            trial.suggest_int("n", 2, 20, step=2),
        )
        trial.suggest_float("share", 0.1, 0.7, step=0.1), trial.suggest_int("fixed", 3, 3)
        if (kind := trial.suggest_categorical("kind", [None, "a", 2.5])) == "a":
            trial.suggest_float("only for a", 0, 1)
        return (kind is None) - (np.log10(rate) + 3) ** 2 - (size - 14) ** 2 / 20

    best = study_of(objective, 22, ["maximize"]).best_params
    assert (best["kind"], best["n"], best["rate"]) == (None, 14, pytest.approx(1e-3, rel=0.2))


@pytest.mark.parametrize("by_function", [False, True])
def test_the_optimum_on_a_constraints_edge_is_found(by_function):
    def excess(trial):
        return [0.5 - np.hypot(trial.params["x"], trial.params["y"] + 0.1)]

    def objective(trial):
        x, y = place(trial)
        if not by_function:
            trial.set_constraint("radius", *excess(trial))
        return x + y

    study = study_of(objective, 18, constraints_func=excess if by_function else None)
    assert study.best_value == pytest.approx(0.4, abs=0.01)


def test_two_objectives_spread_along_their_front():
    def objective(trial):
        x, y = place(trial)
        return x, np.sqrt(x) - y

    study = study_of(objective, 18, ["minimize", "maximize"])
    front = sorted(t.params["x"] for t in study.trials[8:] if t.params["y"] < 0.01)
    assert len(front) >= 8
    assert np.diff([0, *front, 1]).max() < 0.3


def test_it_learns_where_trials_fail_and_bears_infinities():
    def objective(trial):
        x, y = place(trial).tolist()
        return np.inf if y > 0.85 else ((x - 0.2) ** 2 + (y - 0.5) ** 2) / (x > 0.4)

    study = study_of(objective, 30)
    assert sum(t.value is None for t in study.trials[-14:]) <= 8
    assert study.best_value < 0.07


def test_workers_that_share_a_storage_get_different_trials():
    study = study_of(lambda trial: np.sum(np.sin(7 * place(trial))), 10)
    trials = [pickle.loads(pickle.dumps(study)).ask()]  # a study can be sent to another process
    for _ in range(4):
        study.sampler = OptunaSampler(seed=0)
        trials.append(study.ask())
        trials[-1].suggest_float("x", 0, 1)  # and it has yet to ask for y
    assert pdist([place(trial) for trial in trials[1:]]).min() > 0.005


def test_a_small_grid_is_not_repeated_and_a_seed_fixes_the_trials():
    def objective(trial):
        return np.sin(trial.suggest_int("a", 0, 3) + 3 * trial.suggest_int("b", 0, 2))

    first, second = (
        [t.params for t in study_of(objective, 12, n_startup_trials=1).trials] for _ in "12"
    )
    assert first == second
    assert len({tuple(params.values()) for params in first}) == 12


def test_threads_share_one_sampler():
    study = optuna.create_study(sampler=OptunaSampler(n_startup_trials=4))
    study.optimize(lambda trial: np.sum(np.sin(7 * place(trial))), 10, n_jobs=3)
    assert len({trial.value for trial in study.trials}) == 10
