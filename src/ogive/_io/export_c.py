"""Writing a model as one C99 file."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from ogive._model.model import Model, model_of
from ogive._model.readout import Readout
from ogive._network.graph import Graph

from .files import PathLike, replacing

LINE_WIDTH = 100


def export_c(model: Any, path: PathLike, *, prefix: str | None = None) -> None:
    """Write a model's prediction and gradient as one C99 file that needs only libm.

    The file defines ``PREFIX_predict`` and ``PREFIX_gradient``, and its head documents them.

    Parameters
    ----------
    model : Model or fitted estimator
    path : str or path
    prefix : str, optional
        A C identifier. The default is made from the file's name.
    """
    model = model_of(model)
    if prefix is None:
        prefix = re.sub(r"^(?![A-Za-z])", "model_", re.sub(r"[^A-Za-z0-9]", "_", Path(path).stem))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise ValueError(f"prefix is {prefix!r}, but it must be a C identifier, such as 'pump'")
    graphs = model.graphs
    source = _template("export.c.in").substitute(
        prefix=prefix,
        legend="\n".join(f" *   {line}" for line in _legend(model)),
        n_inputs=len(model.columns),
        n_targets=len(graphs),
        n_outputs=len(model.outputs),
        head=_head(model.head.readout),
        n_values=max(graph.outputs[0] for graph in graphs) + 1,
        tables="\n".join(_tables(graph, k) for k, graph in enumerate(graphs)),
        networks=", ".join(
            f"{{{g.n_inputs}, layers{k}, {len(g.layers)}, sources{k}, weights{k}}}"
            for k, g in enumerate(graphs)
        ),
    )
    with replacing(path) as draft:
        draft.write_text(source, encoding="ascii")


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(name).read_text())


def _head(readout: Readout | None) -> str:
    """The function `outputs`, which gives one row's predictions or their derivatives."""
    if not readout:
        return _template("separate.c.in").substitute()
    low, high = (repr(float(end)).replace("inf", "INFINITY") for end in readout.bounds)
    return _template("readout.c.in").substitute(
        weights=_array("double readout", readout.weights.ravel().tolist()),
        n_sums=len(readout.weights),
        first=readout.kept.start,
        link=f"{readout.link.upper()}_LINK",
        shift=repr(float(readout.shift)),
        low=low,
        high=high,
    )


def _quoted(text: str) -> str:
    """Text with nothing in it that could end a comment or a line, or form a trigraph."""
    return '"' + re.sub(r"[^A-Za-z0-9 _.,:;()+=<>%#-]", lambda m: f"\\u{ord(m[0]):04x}", text) + '"'


def _legend(model: Model) -> Iterable[str]:
    for j, column in enumerate(model.columns):
        note = " (ignored)" * (column.categories == ()) + f" (in {column.unit})" * bool(column.unit)
        yield f"input {j}: {_quoted(column.name)}{note}"
        yield from (
            f"    {code} = {_quoted(label)}" for code, label in enumerate(column.categories or ())
        )
    yield from (
        f"output {k}: {'the probability of ' * bool(model.classes)}{_quoted(output.name)}"
        for k, output in enumerate(model.outputs)
    )


def _tables(graph: Graph, k: int) -> str:
    sources: list[int] = []
    layers, n_weights = [], 0
    for layer, first, weights in graph.walk():
        sizes = layer.width, len(layer.sources), layer.stride, first, len(sources), n_weights
        layers.append(
            f"{{{layer.activation.upper()},{float(layer.shape)!r},{','.join(map(str, sizes))}}}"
        )
        sources += layer.sources
        n_weights += weights.size
    return (
        _array(f"layer layers{k}", layers)
        + _array(f"long sources{k}", sources)
        + _array(f"double weights{k}", graph.weights.tolist())
    )


def _array(declaration: str, items: Sequence[Any]) -> str:
    lines = re.findall(rf"(\S.{{0,{LINE_WIDTH - 4}}},) ", ", ".join(map(str, items)) + ", ")
    return f"static const {declaration}[] = {{\n  " + "\n  ".join(lines) + "\n};\n"
