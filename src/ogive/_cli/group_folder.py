"""The folder of a fit by group: a model for each value of a column, and an index of them."""

import hashlib
import json
import re
from pathlib import Path

import ogive
from ogive._io.files import replacing

INDEX = "groups.json"


def check_folder(folder: Path) -> None:
    """The user names the folder, so a file in it may be replaced only if it is ogive's own."""
    if (folder / INDEX).exists():
        try:
            read_index(folder)
        except ValueError:
            raise ValueError(
                f"{folder / INDEX} was not written by ogive, and would be replaced. Choose "
                "another --output"
            ) from None


def save_model(model: ogive.Model, folder: Path, label: str) -> str:
    """Files are named for their contents, so an older index stays whole until it is replaced."""
    digest = hashlib.sha256(ogive.dumps(model)).hexdigest()[:12]
    name = f"{re.sub(r'[^A-Za-z0-9]+', '_', label)[:40]}-{digest}.ogive"
    ogive.save(model, folder / name)
    return name


def write_index(folder: Path, column: str, files: dict[str, str]) -> None:
    with replacing(folder / INDEX) as draft:
        draft.write_text(json.dumps({"column": column, "files": files}, indent=2))


def read_index(folder: Path) -> tuple[str, dict[str, Path]]:
    """The grouping column, and each group's file."""
    try:
        index = json.loads((folder / INDEX).read_text())
        files = {label: folder / Path(name).name for label, name in index["files"].items()}
        return str(index["column"]), files
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / INDEX} is damaged: {error}") from None
