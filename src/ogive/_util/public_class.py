"""Naming a class in a pickle as users import it."""

import pkgutil
from typing import Any


class PublicClass:
    """Stands for one of ogive's classes in `__reduce__`, and is unpickled as `ogive.<its name>`.

    pickle itself would name the private module that defines the class, which may move.
    """

    def __init__(self, cls: type) -> None:
        self.cls = cls

    def __call__(self, *arguments: Any) -> Any:
        """For the copy module, which calls this without pickling it."""
        return self.cls(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"ogive:{self.cls.__name__}",)
