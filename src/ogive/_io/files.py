"""Saving and loading a Model, and writing any file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ogive._model.model import Model

from .format import dumps, read

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path` whole, or not at all."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {final.parent} does not exist")
    if final.exists() and not final.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    draft = final.with_name(f".{secrets.token_hex(8)}{final.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def save(model: Any, path: PathLike) -> None:
    """Write a Model or a fitted estimator to a file that holds only data. The write is atomic."""
    data = dumps(model)
    with replacing(path) as draft:
        draft.write_bytes(data)


def load(path: PathLike) -> Model:
    """Read the Model that `save` wrote. A damaged, oversized or newer file is a ValueError."""
    with Path(path).open("rb") as file:
        return read(file, str(path))
