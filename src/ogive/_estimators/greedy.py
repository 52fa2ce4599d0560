"""The estimator for Barron's greedy approximation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import plain_units
from ogive._ensemble.assembly import Assembly, Outcome, usual_limits
from ogive._greedy import term_count
from ogive._greedy.dictionary import MONOMIAL, Shape, shapes_for, sum_graph
from ogive._greedy.path import UPDATES, Greedy, Stage
from ogive._greedy.readable_terms import readable, with_logarithms
from ogive._greedy.term_search import QUICK, THOROUGH, ProductSearch, RidgeSearch
from ogive._members.laplace import fit_without_prior
from ogive._model.model import Model
from ogive._model.target import Target
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._tables.missing_codes import USUAL_CODES
from ogive._util import checks
from ogive._util.runner import Runner
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState
from ogive.greedy import Bounds

from .base import Estimator

MAX_DEGREE, MAX_TERMS = 32, 1000
POLISH = 3  # the final fit is refitted with this many times the usual effort


class GreedyRegressor(Estimator):
    """A short sum of terms, added one at a time. See docs/greedy.md.

    Parameters
    ----------
    dictionary : {"ridge", "product", "basis"}, default="ridge"
        A ridge term is a function of one weighted sum of the inputs. A product term multiplies
        functions of single inputs, with free powers, frequencies or thresholds. "basis" takes
        those functions from a fixed set.
    activation : str, default="auto"
        For "ridge": "step", "sign", "logistic", "tanh", "cosine", "hinge", "quadratic" or
        "cubic" (splines), or "power". For "product": "power", "cosine", "step" or "hinge". For
        "basis": "power", "cosine" or "step". "auto" lets each term choose among several.
    update : {"auto", "relaxed", "correlation", "forward", "refit"}, default="auto"
        "relaxed" rescales the old fit and adds the term that then does best. "correlation" does
        the same with the term that correlates most with the residual. "forward" projects on the
        span of all terms, and "refit" also moves them all. "auto" is "refit" where terms have a
        gradient, and otherwise "forward".
    n_terms : int, "auto" or "cv", default="auto"
        "auto" minimises the complexity-penalised error, and "cv" the five-fold one.
    max_terms : int, default=60
        The limit for "auto" and "cv".
    penalty : float, default=0.25
        The criterion's constant, in units of the noise variance. 0.5 would be BIC.
    l1_bound : float, optional
        A bound on the variation, in the target's units.
    degree : int, default=4
        The highest power; for a "basis", also the number of frequencies or thresholds.
    missing_codes : sequence of float, default=(-999, -9999, -99999, -1e30, 1e30)
        Numbers that are read as missing, with a warning, if they lie far outside a column's other
        values. In the target, such a row is left out and listed in `outliers_`.
    n_jobs : int, optional
        Threads to use. The default is every available core. It never changes the model.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    model_ : Model
    intercept_ : float
    terms_ : list of ogive.greedy.Term
        In the data's units.
    n_terms_ : int
    errors_ : ndarray
        The mean squared training error with 0, 1, ..., `n_terms_` terms.
    variation_ : float
        The sum of the sizes of the coefficients.
    bounds_ : ogive.greedy.Bounds
    members_ : sequence of Member
        The one fitted network.
    noise_std_ : float
    outliers_ : ndarray
        Positions of the rows that were left out, because their target is one of `missing_codes`.
    category_effects_ : dict
        For each column with many rare categories, the random effect of each category.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's relevance. They add up to one.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if X had names.

    Notes
    -----
    With several targets, each attribute from `intercept_` to `category_effects_` is a list with
    an entry for each.
    """

    def __init__(
        self,
        dictionary: str = "ridge",
        activation: str = "auto",
        *,
        update: str = "auto",
        n_terms: int | str = "auto",
        max_terms: int = 60,
        penalty: float = 0.25,
        l1_bound: float | None = None,
        degree: int = 4,
        missing_codes: Sequence[float] = USUAL_CODES,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.dictionary = dictionary
        self.activation = activation
        self.update = update
        self.n_terms = n_terms
        self.max_terms = max_terms
        self.penalty = penalty
        self.l1_bound = l1_bound
        self.degree = degree
        self.missing_codes = missing_codes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """The predictions with 1, 2, ... terms. A target with fewer terms stays at its last."""
        model = self._model
        X, paths = model.encode(X), self._for_each_target("_stages")
        for m in range(1, max(len(path.targets) for path in paths)):
            targets = [path.targets[min(m, len(path.targets) - 1)] for path in paths]
            yield replace(model, targets=targets).predict(X, n_jobs=self.n_jobs)

    def summary(self) -> str:
        """The fitted sum, then the noise and the inputs' relevance, as text."""
        targets, own = self._model.targets, self._for_each_target
        fits = zip(targets, own("intercept_"), own("terms_"), strict=True)
        sums = ["\n    ".join([f"{t.name} = {b:.4g}", *map(str, terms)]) for t, b, terms in fits]
        return "\n\n".join([*sums, super().summary()])

    def _choices(self) -> tuple[list[Shape], str]:
        """The dictionary's shapes, and the update."""
        degree = checks.integer(self.degree, "degree", 1, MAX_DEGREE)
        shapes = shapes_for(self.dictionary, self.activation, degree)
        update = checks.one_of(self.update, "update", ("auto", *UPDATES))
        movable = self.dictionary != "basis" and not shapes[0].is_step
        suitable = UPDATES if movable else UPDATES[:-1]
        reason = f"with dictionary={self.dictionary!r} and activation={self.activation!r}, update"
        chosen = suitable[-1] if update == "auto" else update
        return shapes, checks.one_of(chosen, reason, suitable)

    def _runner(self) -> Runner:
        self._choices()
        if isinstance(self.n_terms, str):
            checks.one_of(self.n_terms, "n_terms, unless it is a number,", ("auto", "cv"))
        else:
            checks.integer(self.n_terms, "n_terms", 0, MAX_TERMS)
        checks.integer(self.max_terms, "max_terms", 1, MAX_TERMS)
        checks.positive(self.penalty, "penalty")
        if self.l1_bound is not None:
            checks.positive(self.l1_bound, "l1_bound")
        return Runner(n_threads(self.n_jobs))

    def _fit_target(
        self,
        name: str,
        rows: Rows,
        columns: Sequence[Column],
        runner: Runner,
        rng: np.random.Generator,
    ) -> Outcome:
        units = plain_units(rows, columns)
        if MONOMIAL in self._choices()[0]:
            units = with_logarithms(units)
        sample = units.sample(rows, threads=runner.threads)
        stages = self._path(sample, units.scale, runner.threads, rng)

        def graph(stage: Stage) -> Graph:
            whole = sum_graph(stage.terms, stage.coefficients, len(sample.kind))
            return replace(whole, outputs=whole.outputs[:1])

        last, variance = stages[-1], units.scale * units.scale
        noise = term_count.noise_variance(last, sample.count)
        label, reads = f"{len(last.terms)} {self.dictionary} terms", np.arange(len(sample.kind))
        fit = fit_without_prior(label, reads, graph(last), sample, noise)
        limits = usual_limits(rows.y)
        target = Assembly()(name, units, sample, [fit], np.ones(1), limits, rng, runner.threads)
        intercept, terms = readable(last, units)
        variation = sum(abs(term.coefficient) for term in terms)
        dimension, noise = last.n_parameters / max(len(terms), 1), noise * variance
        attributes = {
            "intercept_": intercept,
            "terms_": terms,
            "n_terms_": len(terms),
            "errors_": variance * np.array([stage.error for stage in stages]),
            "variation_": variation,
            "bounds_": Bounds(
                variation,
                noise,
                self.penalty * noise,
                dimension,
                sample.count,
                penalised=self.n_terms == "auto",
            ),
            "_stages": Model(
                columns, [_with_graph(target, graph(s)) for s in stages], False, False
            ),
        }
        return Outcome(target, attributes)

    def _path(
        self, sample: Sample, scale: float, threads: int, rng: np.random.Generator
    ) -> list[Stage]:
        """The stages up to the chosen number of terms."""
        shapes, update = self._choices()
        bound = self.l1_bound and self.l1_bound / (scale or 1.0)

        def on_rows(rows: Array | slice) -> Greedy:
            features, weight = np.asfortranarray(sample.features[rows]), sample.weight[rows]
            search: RidgeSearch | ProductSearch
            if self.dictionary == "ridge":
                search = RidgeSearch(shapes, QUICK if update == "refit" else THOROUGH, rng)
            else:
                fixed = self.degree if self.dictionary == "basis" else None
                search = ProductSearch(shapes, features, sample.n_inputs, fixed)
            return Greedy(
                features, sample.y[rows], weight / weight.mean(), search, update, bound, threads
            )

        greedy, count = on_rows(slice(None)), self.n_terms
        if count == "cv" and sample.n_inputs:
            count = term_count.by_cross_validation(on_rows, greedy, self.max_terms)
        if isinstance(count, str):
            stages = term_count.by_penalty(greedy, sample.count, self.penalty, self.max_terms)
        else:
            stages = list(islice(greedy.path(), count + 1))
        return [*stages[:-1], greedy.refitted(stages[-1], POLISH)]


def _with_graph(target: Target, graph: Graph) -> Target:
    """The target at an earlier stage, without its uncertainty."""
    (member,) = target.members
    return replace(target, members=[replace(member, graph=graph, factor=np.empty((0, 1)))])
