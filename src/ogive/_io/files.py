"""Saving and loading a Model, and writing any file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ogive._model.model import Model

from .format import dumps, read

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path` whole, or not at all.

    It has the permissions of the file that it replaces, before anything is written to it.
    """
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {final.parent} does not exist")
    if final.exists() and not final.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    if final.exists() and not os.access(final, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    draft = final.with_name(f".{secrets.token_hex(8)}{final.suffix}")
    try:
        if final.exists():
            _create_like(final, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # not the draft's name
    finally:
        with suppress(OSError):
            draft.unlink()


def _create_like(original: Path, draft: Path) -> None:
    draft.touch(0o600, exist_ok=False)
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):  # a group's members may set the group, and only root the owner
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    with suppress(PermissionError):  # some network drives have no permissions to set
        shutil.copystat(original, draft)


def save(model: Any, path: PathLike) -> None:
    """Write a Model or a fitted estimator to a file that holds only data. The write is atomic."""
    data = dumps(model)
    with replacing(path) as draft:
        draft.write_bytes(data)


def load(path: PathLike) -> Model:
    """Read the Model that `save` wrote. A damaged, oversized or newer file is a ValueError."""
    with Path(path).open("rb") as file:
        return read(file, str(path))
