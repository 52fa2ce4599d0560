"""A Model as bytes, for files and pickles. docs/file-format.md describes the format."""

import copyreg
import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from ogive._analysis.support import Support
from ogive._model.model import Model, model_of
from ogive._model.target import Target
from ogive._tables.columns import Column

from .entries import Reader, Writer, number, require, typed
from .head_entries import head_entry, read_head
from .migrations import migrate
from .target_entries import read_target, target_entry

FORMAT, VERSION = "ogive", 2
HEADER, NUMBERS = "model.json", "arrays.bin"
MAX_BYTES = {HEADER: 2**26, NUMBERS: 2**30}  # unpacked
# What reading a damaged archive, or building a model from a wrong header, can raise.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def dumps(model: Any) -> bytes:
    """The bytes that `save` writes."""
    model, writer = model_of(model), Writer()
    header = {"format": FORMAT, "version": VERSION, "named": model.named, "flat": model.flat}
    header["reading"] = model.reading
    header["columns"] = [vars(column) for column in model.columns]
    header["targets"] = [target_entry(writer, t) for t in model.targets]
    header["head"] = head_entry(writer, model.head)
    header["reached"] = model.reached
    header["support"] = {
        name: writer.array(values, "<f8" if name == "relations" else "<i4")
        for name, values in vars(model.support).items()
    }
    text = json.dumps(header, separators=(",", ":"), allow_nan=False).encode()
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in (HEADER, text), (NUMBERS, bytes(writer.numbers)):
            if len(data) > MAX_BYTES[name]:
                raise ValueError(f"the model is too large to save: {_oversize(name, len(data))}")
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so equal models match
    return out.getvalue()


def loads(data: bytes) -> Model:
    """The Model in the bytes that `dumps` gave."""
    return read(io.BytesIO(data), "the data")


# A pickle holds these bytes and a public name, so it too outlives any move of a module.
loads.__module__ = "ogive"
copyreg.pickle(Model, lambda model: (loads, (dumps(model),)))


def _oversize(name: str, size: int) -> str:
    return f"its {name} has {size:,} bytes, and the limit is {MAX_BYTES[name]:,}"


def read(file: Any, where: str) -> Model:
    """The Model in a binary file. `where` names it in errors."""
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(_entry(archive, HEADER))
            require(header["format"] == FORMAT, "it is in another format")
            if (version := header["version"]) <= VERSION:
                require(version in range(1, VERSION + 1), f"there is no format version {version}")
                reader = Reader(_entry(archive, NUMBERS))
                migrate(header, reader.array)
                return _model(reader, header)
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        if isinstance(error, zipfile.BadZipFile):
            cause = f"it is truncated, corrupt or another kind of file ({error})"
        first_line = cause.partition("\n")[0]
        raise ValueError(f"{where} is not a valid ogive model: {first_line}") from error
    raise ValueError(
        f"{where} has format version {version}, which is newer than the version {VERSION} "
        "that this ogive reads. Upgrade ogive"
    )


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    require(entry.file_size <= MAX_BYTES[name], f"too large: {_oversize(name, entry.file_size)}")
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "bad compression")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)  # reading to the end checks the checksum


def _column(entry: dict[str, Any]) -> Column:
    categories = entry["categories"]
    if categories is not None:
        categories = tuple(typed(label, str) for label in typed(categories, list))
    low, typical, high = (number(entry[key]) for key in ("low", "typical", "high"))
    flags = "two_valued", "dated", "duration", "pooled", "whole"
    truths = {key: typed(entry[key], bool) for key in flags}
    codes = tuple(map(number, entry["missing_codes"]))
    notation = entry["notation"] and typed(entry["notation"], str)
    name = typed(entry["name"], str)
    return Column(
        name, categories, low, typical, high, notation=notation, missing_codes=codes, **truths
    )


def _support(reader: Reader, entry: dict[str, Any], columns: list[Column]) -> Support:
    related, boxed = (reader.array(entry[key]).astype(int) for key in ("related", "boxed"))
    relations, boxes = reader.array(entry["relations"], 2), reader.array(entry["boxes"], 2)
    varying = [j for j, column in enumerate(columns) if column.low < column.high]
    require(np.isin([*related, *boxed], varying).all(), "the support has a wrong column")
    fits = relations.shape[1] == len(related) + 2 and boxes.shape[1] == 2 * len(boxed)
    require(fits, "the support's arrays have the wrong shapes")
    return Support(related, relations.astype(float), boxed, boxes.astype(int))


def _model(reader: Reader, header: dict[str, Any]) -> Model:
    columns = [_column(column) for column in header["columns"]]
    kind, targets = header.get("head", {"kind": "separate"}), list[Target]()
    for k, entry in enumerate(header["targets"]):
        n_inputs, most = entry["basis"]["n_inputs"], k * (kind["kind"] == "anchored")
        require(0 <= n_inputs - len(columns) <= most, "a graph has the wrong number of inputs")
        targets.append(read_target(reader, entry, n_inputs))
    named, flat = typed(header["named"], bool), typed(header["flat"], bool)
    require(targets, "the number of targets is wrong")
    head = read_head(reader, kind, len(targets), len(columns))
    n_outputs = len(head.readout.kept if head.readout else targets)
    require(n_outputs == 1 or not flat, "the number of targets is wrong")
    reading = tuple(typed(flag, str) for flag in typed(header["reading"], list))
    reached = [(number(low), number(high)) for low, high in header["reached"]]
    require(len(reached) in (0, n_outputs), "the targets' ranges do not match them")
    support = _support(reader, header["support"], columns)
    return Model(columns, targets, named, flat, reading, support, reached, head)
