"""A Model as bytes, for files and pickles. docs/file-format.md describes the format."""

import copyreg
import io
import json
import math
import zipfile
import zlib
from typing import Any

import numpy as np

from ogive._analysis.support import Support
from ogive._model.model import Model, model_of
from ogive._model.noise import NORMAL_SCORES, Noise, RareOutcomes
from ogive._model.target import Limits, Member, Target
from ogive._network.graph import ONE, Graph, Layer
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .migrations import migrate

FORMAT, VERSION = "ogive", 2
HEADER, NUMBERS = "model.json", "arrays.bin"
MAX_BYTES = {HEADER: 2**26, NUMBERS: 2**30}  # unpacked
DTYPES = ("<f8", "<f4", "<i4")
# What reading a damaged archive, or building a model from a wrong header, can raise.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def dumps(model: Any) -> bytes:
    """The bytes that `save` writes."""
    model, numbers = model_of(model), bytearray()

    def array(values: Any, dtype: str = "<f8") -> dict[str, Any]:
        values, offset = np.asarray(values, dtype), len(numbers)
        numbers.extend(values.tobytes())
        return {"dtype": dtype, "shape": values.shape, "offset": offset}

    def graph(g: Graph) -> dict[str, Any]:
        return {"n_inputs": g.n_inputs, "n_frozen": g.n_frozen, "layers": g.layers} | {
            "outputs": g.outputs,
            "weights": array(g.weights),
        }

    def member(m: Member) -> dict[str, Any]:
        return {"name": m.name, "weight": m.weight, "evidence": m.evidence} | {
            "reads": array(m.reads, "<i4"),
            "graph": graph(m.graph),
            "factor": array(m.factor, m.factor.dtype.newbyteorder("<").str),
        }

    def target(t: Target) -> dict[str, Any]:
        tables = {name: array(getattr(t.noise, name)) for name in ("levels", "stds", "quantiles")}
        plain = {
            name: getattr(t, name)
            for name in ("name", "centre", "scale", "limits", "disagreement", "misfit")
        }
        rare = t.noise.rare and [array(values) for values in t.noise.rare]
        return plain | {
            "basis": graph(t.basis),
            "members": [member(m) for m in t.members],
            "noise": {"std": t.noise.std, "rare": rare, **tables},
            "tail": t.tail and target(t.tail),
            "suspects": array(t.suspects, "<i4"),
            "effect_shifts": [(j, array(shift)) for j, shift in t.effect_shifts.items()],
            "relevance": array(t.relevance),
        }

    header = {"format": FORMAT, "version": VERSION, "named": model.named, "flat": model.flat}
    header["reading"] = model.reading
    header["columns"] = [vars(column) for column in model.columns]
    header["targets"] = [target(t) for t in model.targets]
    header["reached"] = model.reached
    header["support"] = {
        name: array(values, "<f8" if name == "relations" else "<i4")
        for name, values in vars(model.support).items()
    }
    text = json.dumps(header, separators=(",", ":"), allow_nan=False).encode()
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in (HEADER, text), (NUMBERS, bytes(numbers)):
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
            _require(header["format"] == FORMAT, "it is in another format")
            if (version := header["version"]) <= VERSION:
                _require(version in range(1, VERSION + 1), f"there is no format version {version}")
                reader = _Reader(_entry(archive, NUMBERS))
                migrate(header, reader.array)
                return reader.model(header)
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
    _require(entry.file_size <= MAX_BYTES[name], f"too large: {_oversize(name, entry.file_size)}")
    _require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "bad compression")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)  # reading to the end checks the checksum


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _typed(value: Any, kind: type) -> Any:
    _require(isinstance(value, kind), f"expected {kind.__name__}, but found {value!r:.40}")
    return value


def _number(value: Any) -> float:
    _require(isinstance(value, int | float) and math.isfinite(value), f"bad number {value!r:.40}")
    return float(value)


class _Reader:
    """Builds a Model from a header, checking everything that evaluating it relies on."""

    def __init__(self, numbers: bytes) -> None:
        self.numbers, self.used = numbers, 0

    def array(self, entry: dict[str, Any] | Array, ndim: int = 1) -> Array:
        if isinstance(entry, np.ndarray):  # a migration has already read and changed it
            return entry
        shape = entry["shape"]
        _require(entry["dtype"] in DTYPES and len(shape) == ndim and min(shape) >= 0, "bad array")
        values = np.frombuffer(self.numbers, entry["dtype"], math.prod(shape), entry["offset"])
        self.used += values.nbytes
        _require(self.used <= len(self.numbers), "arrays overlap")
        _require(np.isfinite(values).all(), "an array holds a value that is not finite")
        return values.reshape(shape).copy()

    def graph(self, entry: dict[str, Any], n_inputs: int) -> Graph:
        layers = [Layer(*layer) for layer in entry["layers"]]
        whole = [entry["n_inputs"], entry["n_frozen"], *entry["outputs"]]
        whole += [number for layer in layers for number in (layer.width, *layer.sources)]
        _require({*map(type, whole)} == {int}, "a graph's sizes must be integers")
        weights = self.array(entry["weights"]).astype(float)
        graph = Graph(entry["n_inputs"], layers, entry["outputs"], weights, entry["n_frozen"])
        _require(graph.n_inputs == n_inputs, "a graph has the wrong number of inputs")
        _require(graph.core.n_weights == len(weights), "a graph has the wrong number of weights")
        return graph

    def member(self, entry: dict[str, Any], features: Array) -> Member:
        reads, factor = self.array(entry["reads"]), self.array(entry["factor"], 2)
        in_range = reads.dtype.kind == "i" and ((reads >= 0) & (reads < len(features))).all()
        _require(in_range, "a member reads a feature that does not exist")
        _require(len({ONE, *features[reads].tolist()}) > len(reads), "a member reads a value twice")
        graph = self.graph(entry["graph"], len(reads))
        _require(
            len(graph.outputs) == 1 and graph.outputs[0] > len(reads),
            "a member's output must be one neuron",
        )
        _require(0 < factor.shape[1] <= len(graph.weights), "a posterior does not fit its member")
        weight = _number(entry["weight"])
        evidence = None if entry["evidence"] is None else _number(entry["evidence"])
        _require(weight >= 0, "a member's weight is negative")
        return Member(_typed(entry["name"], str), weight, evidence, reads, graph, factor)

    def noise(self, entry: dict[str, Any]) -> Noise:
        levels, stds, quantiles = (self.array(entry[k]) for k in ("levels", "stds", "quantiles"))
        fits = len(levels) == len(stds) > 0 and len(quantiles) == len(NORMAL_SCORES)
        _require(fits, "the noise's tables have the wrong lengths")
        rare = RareOutcomes(*map(self.array, entry["rare"])) if entry["rare"] else None
        _require(all(len(sides) == 2 for sides in rare or ()), "rare outcomes must have two sides")
        return Noise(_number(entry["std"]), levels, stds, quantiles, rare)

    def target(self, entry: dict[str, Any], n_columns: int) -> Target:
        basis = self.graph(entry["basis"], n_columns)
        members = [self.member(member, np.array(basis.outputs[:-1])) for member in entry["members"]]
        _require(members, "a target has no members")
        keys = "centre", "scale", "disagreement", "misfit"
        centre, scale, disagreement, misfit = (_number(entry[key]) for key in keys)
        limits = Limits(*map(_number, entry["limits"]))
        in_range = limits.low <= limits.high and all(0 <= share <= 64 for share in limits[2:])
        _require(in_range, "the limits are out of range")
        name, noise = _typed(entry["name"], str), self.noise(entry["noise"])
        relevance = self.array(entry["relevance"])
        _require(len(relevance) == n_columns, "the relevances do not match the columns")
        tail = self.target(entry["tail"], n_columns) if entry["tail"] else None
        suspects = self.array(entry["suspects"]).astype(int).tolist()
        shifts = {_typed(j, int): self.array(shift) for j, shift in entry["effect_shifts"]}
        _require(all(len(s) <= len(basis.weights) for s in shifts.values()), "a shift is too long")
        return Target(
            name,
            basis,
            members,
            centre,
            scale,
            limits,
            noise,
            relevance,
            disagreement,
            misfit,
            tail,
            suspects,
            shifts,
        )

    def column(self, entry: dict[str, Any]) -> Column:
        categories = entry["categories"]
        if categories is not None:
            categories = tuple(_typed(label, str) for label in _typed(categories, list))
        low, typical, high = (_number(entry[key]) for key in ("low", "typical", "high"))
        flags = "two_valued", "dated", "duration", "pooled", "whole"
        truths = {key: _typed(entry[key], bool) for key in flags}
        codes = tuple(map(_number, entry["missing_codes"]))
        notation = entry["notation"] and _typed(entry["notation"], str)
        name = _typed(entry["name"], str)
        return Column(
            name, categories, low, typical, high, notation=notation, missing_codes=codes, **truths
        )

    def support(self, entry: dict[str, Any], columns: list[Column]) -> Support:
        related, boxed = (self.array(entry[key]).astype(int) for key in ("related", "boxed"))
        relations, boxes = self.array(entry["relations"], 2), self.array(entry["boxes"], 2)
        varying = [j for j, column in enumerate(columns) if column.low < column.high]
        _require(np.isin([*related, *boxed], varying).all(), "the support has a wrong column")
        fits = relations.shape[1] == len(related) + 2 and boxes.shape[1] == 2 * len(boxed)
        _require(fits, "the support's arrays have the wrong shapes")
        return Support(related, relations.astype(float), boxed, boxes.astype(int))

    def model(self, header: dict[str, Any]) -> Model:
        columns = [self.column(column) for column in header["columns"]]
        targets = [self.target(target, len(columns)) for target in header["targets"]]
        named, flat = _typed(header["named"], bool), _typed(header["flat"], bool)
        _require(len(targets) == 1 or (targets and not flat), "the number of targets is wrong")
        reading = tuple(_typed(flag, str) for flag in _typed(header["reading"], list))
        reached = [(_number(low), _number(high)) for low, high in header["reached"]]
        _require(len(reached) in (0, len(targets)), "the targets' ranges do not match them")
        support = self.support(header["support"], columns)
        return Model(columns, targets, named, flat, reading, support, reached)
