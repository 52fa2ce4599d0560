"""A Target as an entry in a saved model's header."""

from typing import Any

import numpy as np

from ogive._model.noise import NORMAL_SCORES, Noise, RareOutcomes
from ogive._model.target import Limits, Member, Target
from ogive._network.graph import ONE
from ogive._util.typing import Array

from .entries import Reader, Writer, number, require, typed


def _member_entry(writer: Writer, m: Member) -> dict[str, Any]:
    return {"name": m.name, "weight": m.weight, "evidence": m.evidence} | {
        "reads": writer.array(m.reads, "<i4"),
        "graph": writer.graph(m.graph),
        "factor": writer.array(m.factor, m.factor.dtype.newbyteorder("<").str),
    }


def target_entry(writer: Writer, t: Target) -> dict[str, Any]:
    tables = {
        name: writer.array(getattr(t.noise, name)) for name in ("levels", "stds", "quantiles")
    }
    plain = {
        name: getattr(t, name)
        for name in ("name", "centre", "scale", "limits", "disagreement", "misfit")
    }
    rare = t.noise.rare and [writer.array(values) for values in t.noise.rare]
    return plain | {
        "basis": writer.graph(t.basis),
        "members": [_member_entry(writer, m) for m in t.members],
        "noise": {"std": t.noise.std, "rare": rare, **tables},
        "tail": t.tail and target_entry(writer, t.tail),
        "suspects": writer.array(t.suspects, "<i4"),
        "effect_shifts": [(j, writer.array(shift)) for j, shift in t.effect_shifts.items()],
        "relevance": writer.array(t.relevance),
    }


def _member(reader: Reader, entry: dict[str, Any], features: Array) -> Member:
    reads, factor = reader.array(entry["reads"]), reader.array(entry["factor"], 2)
    in_range = reads.dtype.kind == "i" and ((reads >= 0) & (reads < len(features))).all()
    require(in_range, "a member reads a feature that does not exist")
    require(len({ONE, *features[reads].tolist()}) > len(reads), "a member reads a value twice")
    graph = reader.graph(entry["graph"], len(reads))
    require(
        len(graph.outputs) == 1 and graph.outputs[0] > len(reads),
        "a member's output must be one neuron",
    )
    require(0 < factor.shape[1] <= len(graph.weights), "a posterior does not fit its member")
    weight = number(entry["weight"])
    evidence = None if entry["evidence"] is None else number(entry["evidence"])
    require(weight >= 0, "a member's weight is negative")
    return Member(typed(entry["name"], str), weight, evidence, reads, graph, factor)


def _noise(reader: Reader, entry: dict[str, Any]) -> Noise:
    levels, stds, quantiles = (reader.array(entry[k]) for k in ("levels", "stds", "quantiles"))
    fits = len(levels) == len(stds) > 0 and len(quantiles) == len(NORMAL_SCORES)
    require(fits, "the noise's tables have the wrong lengths")
    rare = RareOutcomes(*map(reader.array, entry["rare"])) if entry["rare"] else None
    require(all(len(sides) == 2 for sides in rare or ()), "rare outcomes must have two sides")
    return Noise(number(entry["std"]), levels, stds, quantiles, rare)


def read_target(reader: Reader, entry: dict[str, Any], n_columns: int) -> Target:
    basis = reader.graph(entry["basis"], n_columns)
    members = [_member(reader, member, np.array(basis.outputs[:-1])) for member in entry["members"]]
    require(members, "a target has no members")
    keys = "centre", "scale", "disagreement", "misfit"
    centre, scale, disagreement, misfit = (number(entry[key]) for key in keys)
    limits = Limits(*map(number, entry["limits"]))
    in_range = limits.low <= limits.high and all(0 <= share <= 64 for share in limits[2:])
    require(in_range, "the limits are out of range")
    name, noise = typed(entry["name"], str), _noise(reader, entry["noise"])
    relevance = reader.array(entry["relevance"])
    require(len(relevance) == n_columns, "the relevances do not match the columns")
    tail = read_target(reader, entry["tail"], n_columns) if entry["tail"] else None
    suspects = reader.array(entry["suspects"]).astype(int).tolist()
    shifts = {typed(j, int): reader.array(shift) for j, shift in entry["effect_shifts"]}
    require(all(len(s) <= len(basis.weights) for s in shifts.values()), "a shift is too long")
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
