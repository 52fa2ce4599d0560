"""Pickles of estimators that outlive a release."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

from ogive._util.public_class import PublicClass


class PortableEstimator(BaseEstimator):
    """Its pickles name nothing private, and load in a release that has more parameters."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not type(self).__module__.startswith("ogive."):  # a user's subclass
            return super().__reduce_ex__(protocol)
        return PublicClass(type(self)), (), self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Parameters that were added since the pickle was made get their defaults."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | state)
