"""What every fitted estimator answers from its Model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from ogive._analysis.optimum import Optimum
from ogive._analysis.propagation import Propagation
from ogive._analysis.sensitivity import SobolIndices
from ogive._ensemble.assembly import Outcome
from ogive._model.model import Model
from ogive._model.target import Member
from ogive._util.typing import Array, RandomState

from .pickling import PortableEstimator


class Answering(PortableEstimator):
    """A subclass has its own `fit`, which ends with `_publish`, and its own `predict`."""

    n_jobs: int | None
    model_: Model

    def _publish(self, model: Model, outcomes: Sequence[Outcome]) -> None:
        """Set the fitted attributes, only once nothing can fail."""
        self.model_, self.n_features_in_ = model, len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array([column.name for column in model.columns], object)
        self.feature_importances_ = np.mean([output.relevance for output in model.outputs], axis=0)
        for name in outcomes[0].attributes:
            setattr(self, name, self._per_target([o.attributes[name] for o in outcomes]))

    def _per_target(self, values: list[Any]) -> Any:
        """An attribute, from its value for each target. A curve's outputs get their anchors'."""
        return self._per_output([values[k] for k in self.model_.nearest_targets])

    def _per_output(self, values: list[Any]) -> Any:
        return values[0] if self._has_one_target else values

    @property
    def _has_one_target(self) -> bool:
        """Whether an attribute is one value, and not a list of them."""
        return self.model_.flat or len(self.model_.classes or ()) == 2

    def _for_each_target(self, attribute: str) -> list[Any]:
        """The inverse of `_per_target`."""
        value = getattr(self, attribute)
        values = [value] if self._has_one_target else value
        found = dict(zip(self.model_.nearest_targets, values, strict=True))
        return [found.get(k) for k in range(len(self.model_.targets))]

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first")
        return self.model_

    @property
    def members_(self) -> Sequence[Member]:
        """The averaged models, the heaviest first, each with a `name`, `weight` and `evidence`."""
        return self._per_target([target.members for target in self._model.targets])

    def sample_y(
        self,
        X: Any,
        n_samples: int = 1,
        random_state: RandomState = 0,
        *,
        kind: str | None = None,
    ) -> Array:
        """Joint posterior draws, along the last axis: see `Model.sample_y`."""
        return self._model.sample_y(X, n_samples, random_state, kind=kind, n_jobs=self.n_jobs)

    def predict_interval(
        self, X: Any, level: float = 0.9, kind: str | None = None
    ) -> tuple[Array, Array]:
        """Bounds that hold a new "observation", or the conditional "mean", with chance `level`."""
        return self._model.predict_interval(X, level, kind, n_jobs=self.n_jobs)

    def predict_quantiles(self, X: Any, quantiles: Any, kind: str | None = None) -> Array:
        """Quantiles of a new "observation", or of the conditional "mean", along the last axis."""
        return self._model.predict_quantiles(X, quantiles, kind, n_jobs=self.n_jobs)

    def gradient(self, X: Any) -> Array:
        """d prediction / d column in the data's units: NaN for a category or a missing value."""
        return self._model.gradient(X, n_jobs=self.n_jobs)

    def sobol_indices(self, X: Any = None, **options: Any) -> SobolIndices:
        """See `Model.sobol_indices`."""
        return self._model.sobol_indices(X, **options)

    def optimum(self, goal: str | float | None = None, **options: Any) -> Optimum:
        """See `Model.optimum`."""
        return self._model.optimum(goal, **options)

    def suggest(self, n: int = 1, goal: Any = "max", **options: Any) -> list[dict[str, Any]]:
        """See `Model.suggest`.

        After a fit to a few hundred runs or fewer, this also uses the runs themselves. It then
        repeats none, and finds an optimum sooner than a saved model does.
        """
        from ogive._analysis.suggest import suggest

        if runs := vars(self).get("_runs"):
            return suggest(self._model, runs, n, goal, **options)
        return self._model.suggest(n, goal, **options)

    def propagate(self, inputs: Any = None, **options: Any) -> Propagation:
        """See `Model.propagate`."""
        return self._model.propagate(inputs, **options)

    def summary(self) -> str:
        """A verdict by the fit's own estimate, the noise, the inputs' relevance and the members."""
        return self._model.summary()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds only what a saved model does, and so not the runs kept for `suggest`."""
        return {key: value for key, value in super().__getstate__().items() if key != "_runs"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
