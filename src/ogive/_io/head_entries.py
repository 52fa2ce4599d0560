"""A model's head as an entry in its saved header."""

from typing import Any

import numpy as np

from ogive._model.curve_head import Anchored
from ogive._model.head import Head, Separate
from ogive._model.readout import Readout
from ogive._model.softmax_head import Softmax

from .entries import Reader, Writer, number, require, typed

ARRAYS = "spreads", "leftovers", "mixing", "effects"  # of an Anchored


def head_entry(writer: Writer, head: Head) -> dict[str, Any]:
    if isinstance(head, Softmax):
        return {"kind": "softmax", "labels": head.labels, "chosen": head.chosen}
    if isinstance(head, Anchored):
        readout = head.readout
        return {
            "kind": "anchored",
            "names": head.names,
            "weights": writer.array(readout.weights),
            "link": readout.link,
            "shift": readout.shift,
            "bounds": [float(end) if np.isfinite(end) else None for end in readout.bounds],
        } | {name: writer.array(getattr(head, name)) for name in ARRAYS}
    return {"kind": "separate"}


def read_head(reader: Reader, entry: dict[str, Any], n_targets: int, n_columns: int) -> Head:
    if entry["kind"] == "anchored":
        return _anchored(reader, entry, n_targets, n_columns)
    if entry["kind"] == "softmax":
        labels, chosen = typed(entry["labels"], list), entry["chosen"]
        fits = len(labels) > 1 and n_targets == (1 if len(labels) == 2 else len(labels))
        require(fits, "the classes do not match the targets")
        require(chosen is None or typed(chosen, int) in range(len(labels)), "no such class")
        return Softmax(labels, chosen)
    require(entry["kind"] == "separate", f"there is no head of the kind {entry['kind']!r:.40}")
    return Separate()


def _anchored(reader: Reader, entry: dict[str, Any], n_targets: int, n_columns: int) -> Anchored:
    names = [typed(name, str) for name in typed(entry["names"], list)]
    n, square = len(names), (n_targets, n_targets)
    shapes = (n, 1 + n_targets), (n,), (2, n), square, (n_columns, *square)
    pairs = zip(("weights", *ARRAYS), shapes, strict=True)
    arrays = [reader.array(entry[key], len(shape)).astype(float) for key, shape in pairs]
    require(n and tuple(own.shape for own in arrays) == shapes, "the head's arrays do not fit it")
    ends = zip(entry["bounds"], (-np.inf, np.inf), strict=True)
    low, high = (far if end is None else number(end) for end, far in ends)
    require(entry["link"] in ("identity", "exp") and low <= high, "bad link or bounds")
    readout = Readout(arrays[0], range(n), entry["link"], number(entry["shift"]), (low, high))
    return Anchored(names, readout, *arrays[1:])
