"""A model's head as an entry in its saved header."""

from typing import Any

from ogive._model.head import Head, Separate
from ogive._model.softmax import Softmax

from .entries import Reader, Writer, require, typed


def head_entry(writer: Writer, head: Head) -> dict[str, Any]:
    if isinstance(head, Softmax):
        return {"kind": "softmax", "labels": head.labels, "chosen": head.chosen}
    return {"kind": "separate"}


def read_head(reader: Reader, entry: dict[str, Any], n_targets: int) -> Head:
    if entry["kind"] == "softmax":
        labels, chosen = typed(entry["labels"], list), entry["chosen"]
        fits = len(labels) > 1 and n_targets == (1 if len(labels) == 2 else len(labels))
        require(fits, "the classes do not match the targets")
        require(chosen is None or typed(chosen, int) in range(len(labels)), "no such class")
        return Softmax(labels, chosen)
    require(entry["kind"] == "separate", f"there is no head of the kind {entry['kind']!r:.40}")
    return Separate()
