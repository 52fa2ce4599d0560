"""How many terms a greedy fit keeps."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ogive._util.typing import Array

from .dictionary import sum_graph
from .path import EXACT, Greedy, Stage

N_FOLDS = 5
PATIENCE = 2  # terms tried past the best so far, plus an eighth of their number


def _grow(
    path: Iterator[Stage], score: Callable[[Stage], float], max_terms: int
) -> tuple[list[Stage], int]:
    """The stages until the score has stopped falling, and the position of its least value."""
    stages, scores = [], []
    for stage in islice(path, max_terms + 1):
        stages.append(stage)
        scores.append(score(stage))
        best = int(np.argmin(scores))
        if len(scores) - 1 - best >= PATIENCE + best // 8 or scores[-1] == np.inf:
            break
    return stages, best


def noise_variance(stage: Stage, n: float) -> float:
    return max(stage.error, EXACT) * n / max(n - stage.n_parameters, 1)


def by_penalty(greedy: Greedy, n: float, penalty: float, max_terms: int) -> list[Stage]:
    """The stages up to the one that minimises error + 2 c (parameters / n) log n.

    This is Barron's criterion, as m terms have a metric entropy of about their parameters
    times log n. c is `penalty` times the noise variance, which the same criterion estimates when
    it is divided through by the error.
    """

    def complexity(stage: Stage) -> float:
        free = n - stage.n_parameters  # in place of n, which guards small samples
        return 2 * penalty * stage.n_parameters * np.log(n) / free if free > 0 else np.inf

    stages, best = _grow(
        greedy.path(), lambda s: np.log(max(s.error, EXACT)) + complexity(s), max_terms
    )
    noise = noise_variance(stages[best], n)
    return stages[: 1 + int(np.argmin([s.error + noise * complexity(s) for s in stages]))]


def by_cross_validation(on_rows: Callable[[Array], Greedy], whole: Greedy, max_terms: int) -> int:
    """The number of terms with the least held-out error, growing every fold's fit in step."""
    n = len(whole.y)
    folds = [np.arange(n) % N_FOLDS == k for k in range(min(N_FOLDS, n))]

    def held_out(stage: Stage, rows: Array) -> float:
        graph = sum_graph(stage.terms, stage.coefficients, whole.features.shape[1])
        return whole.weight[rows] @ (graph(whole.features[rows])[:, 0] - whole.y[rows]) ** 2

    together = zip(*(on_rows(~rows).path() for rows in folds), strict=False)
    errors = (Stage([], np.empty(0), sum(map(held_out, stages, folds)), 0) for stages in together)
    return _grow(errors, lambda stage: stage.error, max_terms)[1]
