"""A Target as an entry in a saved model's header."""

from typing import Any

import numpy as np

from ogive._model.interpolant import MOST_RUNS, Interpolant
from ogive._model.link import Link
from ogive._model.noise import NORMAL_SCORES, Noise, RareOutcomes, Variation
from ogive._model.outcome_family import FAMILIES, Family
from ogive._model.target import Limits, Member, Target
from ogive._network.graph import ONE, Graph
from ogive._util.typing import Array

from .entries import Reader, Writer, number, require, typed


def _member_entry(writer: Writer, m: Member) -> dict[str, Any]:
    return {"name": m.name, "weight": m.weight, "evidence": m.evidence} | {
        "reads": writer.array(m.reads, "<i4"),
        "graph": writer.graph(m.graph),
        "factor": writer.array(m.factor, m.factor.dtype.newbyteorder("<").str),
    }


def _interpolant_entry(writer: Writer, own: Interpolant) -> dict[str, Any]:
    return {
        "runs": writer.array(np.nan_to_num(own.runs)),
        "missing": writer.array(np.flatnonzero(np.isnan(own.runs)), "<i4"),
        "kernels": writer.graph(own.kernels),
        "coefficients": writer.array(own.coefficients),
        "waves": writer.graph(own.waves),
    }


def target_entry(writer: Writer, t: Target) -> dict[str, Any]:
    tables = {
        name: writer.array(getattr(t.noise, name)) for name in ("levels", "stds", "quantiles")
    }
    plain = {
        name: getattr(t, name)
        for name in (
            "name",
            "centre",
            "scale",
            "limits",
            "disagreement",
            "misfit",
            "link",
            "explained",
        )
    }
    rare = t.noise.rare and [writer.array(values) for values in t.noise.rare]
    variation = t.noise.variation
    return plain | {
        "bounds": [bound if np.isfinite(bound) else None for bound in t.bounds],
        "monotone": t.monotone and writer.graph(t.monotone),
        "interpolant": t.interpolant and _interpolant_entry(writer, t.interpolant),
        "basis": writer.graph(t.basis),
        "members": [_member_entry(writer, m) for m in t.members],
        "noise": {"std": t.noise.std, "rare": rare, "family": t.noise.family, **tables}
        | {
            "variation": variation
            and [writer.array(variation.reads, "<i4"), writer.graph(variation.graph)]
        },
        "tail": t.tail and target_entry(writer, t.tail),
        "suspects": writer.array(t.suspects, "<i4"),
        "effect_shifts": [(j, writer.array(shift)) for j, shift in t.effect_shifts.items()],
        "relevance": writer.array(t.relevance),
    }


def _reading(reader: Reader, positions: Any, entry: Any, features: Array) -> tuple[Array, Graph]:
    """Some features' positions, and a graph from those to one neuron."""
    reads = reader.array(positions)
    in_range = reads.dtype.kind == "i" and ((reads >= 0) & (reads < len(features))).all()
    require(in_range, "a member reads a feature that does not exist")
    require(len({ONE, *features[reads].tolist()}) > len(reads), "a member reads a value twice")
    graph = reader.graph(entry, len(reads))
    require(
        len(graph.outputs) == 1 and graph.outputs[0] > len(reads),
        "a member's output must be one neuron",
    )
    return reads, graph


def _member(reader: Reader, entry: dict[str, Any], features: Array) -> Member:
    reads, graph = _reading(reader, entry["reads"], entry["graph"], features)
    factor = reader.array(entry["factor"], 2)
    require(0 < factor.shape[1] <= len(graph.weights), "a posterior does not fit its member")
    weight = number(entry["weight"])
    evidence = None if entry["evidence"] is None else number(entry["evidence"])
    require(weight >= 0, "a member's weight is negative")
    return Member(typed(entry["name"], str), weight, evidence, reads, graph, factor)


def _noise(reader: Reader, entry: dict[str, Any], features: Array) -> Noise:
    levels, stds, quantiles = (reader.array(entry[k]) for k in ("levels", "stds", "quantiles"))
    fits = len(levels) == len(stds) > 0 and len(quantiles) == len(NORMAL_SCORES)
    require(fits, "the noise's tables have the wrong lengths")
    rare = RareOutcomes(*map(reader.array, entry["rare"])) if entry["rare"] else None
    require(all(len(sides) == 2 for sides in rare or ()), "rare outcomes must have two sides")
    variation = family = None
    if entry["variation"]:
        reads, graph = entry["variation"]
        variation = Variation(*_reading(reader, reads, graph, features))
    if entry["family"]:
        name, dispersion, power, zeros = entry["family"]
        require(name in FAMILIES and dispersion >= 0 and 1 <= power <= 2, "bad family")
        chance = (number(zeros[0]), number(zeros[1])) if zeros else None
        family = Family(name, number(dispersion), number(power), chance)
    return Noise(number(entry["std"]), levels, stds, quantiles, rare, variation, family)


def _link(entry: list[Any]) -> Link:
    activation, low, span = entry
    link = Link(typed(activation, str), number(low), number(span))
    require(link.span > 0 and link(np.zeros(1)).shape, "bad link")  # which checks its activation
    return link


def _interpolant(reader: Reader, entry: dict[str, Any], n_columns: int) -> Interpolant:
    runs, coefficients = reader.array(entry["runs"], 2), reader.array(entry["coefficients"])
    kernels, waves = (reader.graph(entry[key], n_columns) for key in ("kernels", "waves"))
    count = len(kernels.outputs)
    fits = runs.shape == (count, n_columns) and len(coefficients) == count
    require(fits and count <= MOST_RUNS, "the interpolant's arrays have the wrong shapes")
    runs = runs.astype(float)
    runs.flat[reader.array(entry["missing"])] = np.nan
    return Interpolant(runs, kernels, coefficients, waves)


def read_target(reader: Reader, entry: dict[str, Any], n_columns: int) -> Target:
    basis = reader.graph(entry["basis"], n_columns)
    features = np.array(basis.outputs[:-1])
    members = [_member(reader, member, features) for member in entry["members"]]
    require(members, "a target has no members")
    keys = "centre", "scale", "disagreement", "misfit"
    centre, scale, disagreement, misfit = (number(entry[key]) for key in keys)
    limits = Limits(*map(number, entry["limits"]))
    in_range = limits.low <= limits.high and all(0 <= share <= 64 for share in limits[2:])
    require(in_range, "the limits are out of range")
    name, noise = typed(entry["name"], str), _noise(reader, entry["noise"], features)
    relevance = reader.array(entry["relevance"])
    require(len(relevance) == n_columns, "the relevances do not match the columns")
    tail = read_target(reader, entry["tail"], n_columns) if entry["tail"] else None
    suspects = reader.array(entry["suspects"]).astype(int).tolist()
    shifts = {typed(j, int): reader.array(shift) for j, shift in entry["effect_shifts"]}
    require(all(len(s) <= len(basis.weights) for s in shifts.values()), "a shift is too long")
    low, high = entry["bounds"]
    bounds = -np.inf if low is None else number(low), np.inf if high is None else number(high)
    require(bounds[0] < bounds[1], "the bounds are in the wrong order")
    link = _link(entry["link"]) if entry["link"] else None
    require(link or not noise.family, "a family needs a link")
    monotone = reader.graph(entry["monotone"], len(features)) if entry["monotone"] else None
    require(not monotone or len(monotone.outputs) == 1, "a monotone network has one output")
    interpolant = entry["interpolant"] and _interpolant(reader, entry["interpolant"], n_columns)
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
        link,
        bounds,
        monotone,
        interpolant or None,
        None if entry["explained"] is None else number(entry["explained"]),
    )
