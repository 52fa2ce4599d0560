"""Writing a model as an ONNX graph, in operators that runtimes have for float64."""

import functools
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive._model.model import model_of
from ogive._model.readout import LARGEST_EXPONENT, Readout
from ogive._network.graph import ONE, STEP_WEIGHTS, Graph, Layer, step_positions
from ogive._util.config import __version__
from ogive._util.typing import Array

from .files import PathLike, replacing

OPSET, IR_VERSION = 17, 8
INT64 = 7  # onnx.TensorProto.INT64
TREES_AT_ONCE = 32  # which bounds the memory that a row takes
BOX_COX_CAP = 6.0  # kBoxCoxCap in csrc/kernels/layer.hpp


def export_onnx(model: Any, path: PathLike) -> None:
    """Write a model's prediction as a standard ONNX graph. It needs the onnx package.

    The input "X" is float64, rows by columns, as `Model.encode` gives it. The output
    "prediction" has the shape of `predict`'s. The metadata "columns" is JSON with each column's
    name, its categories, whose positions are their codes, and its unit, which is
    "days since 1970-01-01" for dates and otherwise null. The metadata "targets" names the outputs.
    """
    from onnx import TensorProto, helper, numpy_helper

    model, writer = model_of(model), _Writer()
    values: list[str] = []
    for own in model.graphs:
        parents = values[: own.n_inputs - len(model.columns)]
        values.append(
            writer.graph(own, writer.op("Concat", "X", *parents, axis=1) if parents else "X")
        )
    whole = writer.op("Concat", *values, axis=1)
    whole = _head(writer.op, whole, readout) if (readout := model.head.readout) else whole
    whole = writer.op("Squeeze", whole, np.array([1])) if model.flat else whole
    nodes = [*writer.nodes, ("Identity", [whole], "prediction", {})]

    def tensor(name: str, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", *shape])

    graph = helper.make_graph(
        [
            helper.make_node(op, inputs, [output], **options)
            for op, inputs, output, options in nodes
        ],
        "ogive",
        [tensor("X", len(model.columns))],
        [tensor("prediction", *[len(model.outputs)] * (not model.flat))],
        [numpy_helper.from_array(values, name) for name, values in writer.constants.items()],
    )
    proto = helper.make_model(
        graph,
        producer_name="ogive",
        producer_version=__version__,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    columns = [{"name": c.name, "categories": c.categories, "unit": c.unit} for c in model.columns]
    targets = [output.name for output in model.outputs]
    helper.set_model_props(proto, {"columns": json.dumps(columns), "targets": json.dumps(targets)})
    with replacing(path) as draft:
        draft.write_bytes(proto.SerializeToString())


class _Writer:
    """Collects nodes. A tensor is known by its name, and has the rows along its first axis."""

    def __init__(self) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Array] = {}

    def op(self, kind: str, *inputs: str | float | Array, **options: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append((kind, names, f"t{len(self.nodes)}", options))
        return self.nodes[-1][2]

    def _constant(self, value: float | Array) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value if isinstance(value, np.ndarray) else np.array(float(value))
        return name

    def graph(self, graph: Graph, inputs: str) -> str:
        """Add a graph of a tensor, and return its last layer."""
        tensor, widths = inputs, {inputs: graph.n_inputs}
        places = [
            ("", 0),
            *((inputs, j) for j in range(graph.n_inputs)),
        ]  # each value's tensor and column

        @functools.cache
        def gathered(sources: Sequence[int]) -> str:
            parts = []
            for name, group in itertools.groupby(
                (places[s] for s in sources), lambda place: place[0]
            ):
                columns = np.array([column for _, column in group], np.int64)
                parts.append(
                    name
                    if len(columns) == widths[name]
                    else self.op("Gather", name, columns, axis=1)
                )
            if not parts:  # no columns, but the right number of rows
                return self.op("Gather", "X", np.empty(0, np.int64), axis=1)
            return self.op("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]

        def ones() -> str:
            return self.op("Add", self.op("MatMul", gathered(()), np.empty((0, 1))), 1)

        for layer, _, weights in graph.walk():
            biased, n = layer.sources[0] == ONE, len(layer.sources)
            sources = tuple(layer.sources[biased:])
            if layer.activation == "lookup":
                index = gathered(sources) if sources else ones()
                tensor = _lookup(self.op, index, weights)
            elif layer.activation == "tree":
                parts = [ones()] * biased + [gathered(sources)]
                tensor = _trees(self.op, self.op("Concat", *parts, axis=1), layer, weights)
            elif layer.activation == "product":
                tensor = functools.reduce(
                    functools.partial(self.op, "Mul"), [gathered((s,)) for s in sources] or [ones()]
                )
            else:
                weights = weights if layer.stride else np.ones((1, n))
                z = self.op("MatMul", gathered(sources), weights[:, biased:n].T.copy())
                # Not Add, which onnxruntime removes if its constant rounds to 0 in float32.
                z = self.op("Sum", z, weights[:, 0].copy()) if biased else z
                tensor = _activation(self.op, layer, z, weights[:, -1].copy())
            widths[tensor] = layer.width
            places += [(tensor, j) for j in range(layer.width)]
        return tensor


def _head(op: Callable[..., str], targets: str, readout: Readout) -> str:
    offsets, loadings = readout.weights[:, 0].copy(), readout.weights[:, 1:].T.copy()
    z = op("Sum", op("MatMul", targets, loadings), offsets)
    if readout.link == "softmax":
        return op("Gather", op("Softmax", z, axis=1), np.array(readout.kept, np.int64), axis=1)
    if readout.link == "exp":
        z = op("Sum", op("Exp", op("Min", z, LARGEST_EXPONENT)), -readout.shift)
    return op("Min", op("Max", z, readout.bounds[0]), readout.bounds[1])


def _lookup(op: Callable[..., str], index: str, tables: Array) -> str:
    """An index with no entry is sent to a row of zeros after the table."""
    size = tables.shape[1]
    in_range = op("And", op("GreaterOrEqual", index, 0), op("Less", index, size))
    valid = op("And", in_range, op("Equal", op("Round", index), index))
    entry = op("Cast", op("Where", valid, index, size), to=INT64)
    padded = np.pad(tables.T, ((0, 1), (0, 0)))
    return op("Gather", padded, op("Squeeze", entry, np.array([1])), axis=0)


def _trees(op: Callable[..., str], sources: str, layer: Layer, weights: Array) -> str:
    """Each tree is p'Cq, where p and q hold all products of its earlier and of its later steps."""
    depth, by_source = int(layer.shape), op("Transpose", sources)

    def products(trees: Array, levels: range) -> str:
        """As trees by products by rows."""
        positions, result = step_positions(trees, depth, len(layer.sources)), ""
        for level in reversed(levels):
            _, start, steepness = trees.T[STEP_WEIGHTS * level :][:STEP_WEIGHTS, :, None, None]
            x = op("Gather", by_source, positions[:, level, None].astype(np.int64), axis=0)
            t = op("Min", op("Max", op("Mul", op("Sum", x, -start), steepness), 0), 1)
            step = op("Mul", op("Mul", t, t), op("Sub", 3, op("Add", t, t)))
            result = result or op("Add", op("Mul", step, 0), 1)
            result = op("Concat", result, op("Mul", result, step), axis=1)
        return result

    values, half = [], depth // 2
    for trees in np.array_split(weights, -(-layer.width // TREES_AT_ONCE)):
        coefficients = trees[:, STEP_WEIGHTS * depth :].reshape(len(trees), 2**half, -1)
        terms = op("MatMul", coefficients.copy(), products(trees, range(half, depth)))
        terms = op("Mul", terms, products(trees, range(half))) if half else terms
        values.append(op("ReduceSum", terms, np.array([1]), keepdims=0))
    return op("Transpose", op("Concat", *values, axis=0))


def _activation(op: Callable[..., str], layer: Layer, z: str, lambdas: Array) -> str:
    q = layer.shape

    def size() -> str:
        return op("Abs", z)

    def log1p(x: str) -> str:
        return op("Log", op("Add", x, 1))

    match layer.activation:
        case "identity" | "sum":
            return z
        case "logistic" | "tanh":
            gain = 1 + (layer.activation == "tanh")
            below = op("Add", op("Exp", op("Min", op("Mul", z, -gain), 300)), 1)
            return op("Sub", op("Div", gain, below), gain - 1)
        case "sine":
            return op("Sin", z)
        case "exp":
            return op("Exp", op("Min", z, 300))
        case "softplus":
            return op("Add", op("Max", z, 0), log1p(op("Exp", op("Neg", size()))))
        case "asinh":
            root = op("Sqrt", op("Add", op("Mul", z, z), 1))
            return op("Mul", op("Sign", z), op("Log", op("Add", size(), root)))
        case "matern":
            s = op("Sqrt", op("Mul", op("Min", z, 0), -6))
            return op("Mul", op("Add", s, 1), op("Exp", op("Neg", s)))
        case "log":
            return op("Where", op("Less", z, 0), op("Div", z, op("Add", size(), 1)), log1p(size()))
        case "box_cox":
            u = op("Mul", z, lambdas)
            capped = op("Min", u, BOX_COX_CAP)
            far = op("Sub", op("Mul", op("Exp", capped), op("Add", op("Sub", u, capped), 1)), 1)
            series: Any = 1 / 120
            for coefficient in 1 / 24, 1 / 6, 1 / 2, 1:
                series = op("Add", op("Mul", series, u), coefficient)
            near = op("Less", op("Abs", u), 5e-3)
            return op(
                "Where", near, op("Mul", z, series), op("Div", far, np.where(lambdas, lambdas, 1.0))
            )
        case "hinge":
            return op("Where", op("Greater", z, 0), op("Pow", z, q), 0)
        case "power":
            return op("Pow", z, q)
        case "limit":
            end = op("Sub", 1 + q, op("Div", q * q, op("Add", op("Sub", size(), 1), q)))
            return op("Where", op("Greater", size(), 1), op("Mul", op("Sign", z), end), z)
        case "fill":
            return op("Where", op("IsNaN", z), 0, z)
        case "is_missing":
            return op("Where", op("IsNaN", z), 1, 0)
        case "missing_if":
            return op("Where", op("Equal", z, 0), np.nan, 0)
        case "match":
            return op("Where", op("Equal", z, 0), 1, 0)
    raise AssertionError(layer.activation)
