"""The terms that a greedy fit chooses among, and sums of them as graphs.

A term is a product of neurons. A ridge term is one neuron on all of the inputs, and a product
term has one neuron for each input that it involves.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ogive._network.graph import ONE, Builder, Graph
from ogive._util import checks
from ogive._util.typing import Array


class Shape(NamedTuple):
    """A function of one variable z, and the core's activation that computes it."""

    name: str
    activation: str
    degree: int = 0
    lengths: tuple[float, float] = (1.0, 1.0)  # the least and greatest norm of z's slopes

    @property
    def is_step(self) -> bool:
        return self.activation == "hinge" and self.degree == 0

    @property
    def is_bounded(self) -> bool:
        return self.is_step or self.activation in ("logistic", "tanh", "sine")


STEP, SIGN = Shape("step", "hinge"), Shape("sign", "hinge")  # the sign is 2 step - 1
LOGISTIC, TANH = Shape("logistic", "logistic", 0, (0.2, 20)), Shape("tanh", "tanh", 0, (0.1, 10))
COSINE = Shape("cosine", "sine", 0, (0.1, 20))
MONOMIAL = Shape("monomial", "exp", 0, (0.01, 8))  # reads an input's logarithm


def hinge(degree: int) -> Shape:
    return Shape("hinge", "hinge", degree)


def power(degree: int) -> Shape:
    return Shape("power", "power", degree)


def shapes_for(dictionary: str, activation: str, degree: int) -> list[Shape]:
    """The shapes in a dictionary. An activation that does not suit it is an error."""
    powers = [power(q) for q in range(1, degree + 1)]
    options = {
        "ridge": {
            "auto": [power(1), TANH, hinge(1), COSINE],
            "step": [STEP],
            "sign": [SIGN],
            "logistic": [LOGISTIC],
            "tanh": [TANH],
            "cosine": [COSINE],
            "hinge": [hinge(1)],
            "quadratic": [power(1), hinge(2)],
            "cubic": [power(1), power(2), hinge(3)],
            "power": powers,
        },
        "product": {
            "auto": [MONOMIAL, COSINE, hinge(1)],
            "power": [MONOMIAL],
            "cosine": [COSINE],
            "step": [STEP],
            "hinge": [hinge(1)],
        },
        "basis": {"auto": powers, "power": powers, "cosine": [COSINE], "step": [STEP]},
    }
    suitable = options[checks.one_of(dictionary, "dictionary", options)]
    checks.one_of(activation, f"with dictionary={dictionary!r}, activation", suitable)
    return suitable[activation]


class Neuron(NamedTuple):
    shape: Shape
    reads: tuple[int, ...]  # features, ascending
    theta: Array  # its bias, then a slope for each


Product = tuple[Neuron, ...]


def sum_graph(terms: Sequence[Product], coefficients: Array, n_features: int) -> Graph:
    """coefficients[0] + the sum of coefficients[1:] * terms. Its further outputs are the terms."""
    builder, values = Builder(n_features), []
    for term in terms:
        factors = []
        for neuron in term:
            sources, shape = [ONE, *(j + 1 for j in neuron.reads)], neuron.shape
            value = builder.add(shape.activation, sources, neuron.theta, shape.degree)
            factors += builder.add("identity", [ONE, *value], [-1, 2]) if shape == SIGN else value
        values += builder.add("product", factors) if len(factors) > 1 else factors
    return builder.build(builder.add("identity", [ONE, *values], coefficients) + values)


def term_values(terms: Sequence[Product], features: Array) -> Array:
    """Each term's value at each row, of shape (n_terms, n_rows)."""
    return sum_graph(terms, np.zeros(len(terms) + 1), features.shape[1])(features).T[1:]


def with_weights(terms: Sequence[Product], weights: Array) -> list[Product]:
    """The terms with their neurons' weights taken from those of their `sum_graph`."""
    ends = accumulate((len(neuron.theta) for term in terms for neuron in term), initial=0)
    thetas = (weights[first:end] for first, end in pairwise(ends))
    return [tuple(neuron._replace(theta=next(thetas)) for neuron in term) for term in terms]


def normalised(term: Product, norm: float) -> Product:
    """An unbounded term divided by its norm, as Barron's bounds require of a dictionary."""
    for k, neuron in enumerate(term):
        if neuron.shape.is_bounded or not 0 < norm < np.inf:
            continue
        if neuron.shape == MONOMIAL:
            theta = neuron.theta - [np.log(norm), 0]
        else:
            theta = neuron.theta / norm ** (1 / neuron.shape.degree)
        return (*term[:k], neuron._replace(theta=theta), *term[k + 1 :])
    return term
