"""The members that are fitted to slopes, each in one view of the data."""

from dataclasses import replace
from typing import Literal, NamedTuple

from ogive._data.features import Kind
from ogive._members.shallow_network import ShallowNetwork, Sharing

from .kernel_search import KernelSearch
from .members import SlopeMember, SlopeNetwork, SlopeProcess
from .polynomials import SlopePolynomial


class Entry(NamedTuple):
    member: SlopeMember
    view: Literal["plain", "directions", "link"] = "plain"


SPARSE = Sharing(by_input=0.1, by_feature=0.02)
BY_INPUT = Sharing(by_kind=0.3, by_input=0.3)


def ridges(n_neurons: int, activation: str, n_bent: int) -> Entry:
    network = ShallowNetwork(
        n_neurons=n_neurons,
        activation=activation,
        additive=Kind.LINEAR,
        hidden=Kind.WARPED,
        additive_variance=0.5,
        sharing=BY_INPUT,
    )
    return Entry(SlopeNetwork(network, n_bent), "directions")


SPARSE_POLYNOMIAL = SlopePolynomial(
    n_terms=700,
    n_chosen=70,
    degree_cost=0.5,
    input_cost=0.7,
    share_powers=(0.4, 0.1),
    strengths=(1.0, 10.0, 0.3),
)
SURFACE = SlopePolynomial(n_terms=300, degree_cost=1.5, input_cost=0.0, share_powers=(0.7, 0.7))

# The first few set the pace for the others.
FAST = (
    Entry(SlopePolynomial()),
    Entry(SURFACE, "directions"),
    ridges(8, "softplus", 8),
    Entry(SlopeProcess()),
)
BALANCED = (
    *FAST,
    Entry(SlopeProcess(), "directions"),
    Entry(SPARSE_POLYNOMIAL),
    Entry(SlopePolynomial(), "link"),
    Entry(SlopeProcess(), "link"),
    ridges(10, "tanh", 3),
    Entry(SlopeNetwork(ShallowNetwork(additive=Kind.LOG))),
    Entry(
        SlopeNetwork(
            ShallowNetwork(
                n_neurons=8, activation="softplus", additive=Kind.QUADRATIC, n_second_layer=3
            )
        )
    ),
    Entry(
        SlopeNetwork(
            ShallowNetwork(n_neurons=8, activation="sine", additive=Kind.LINEAR, sharing=SPARSE)
        )
    ),
)
LARGE_PROCESS = SlopeProcess(
    search=KernelSearch(n_observations=600, n_steps=40), n_points=1000, work=2e9, most_bends=40
)
BEST = (
    *BALANCED,
    Entry(LARGE_PROCESS),
    Entry(LARGE_PROCESS, "directions"),
    Entry(SlopePolynomial(n_terms=700, work=1e9)),
    Entry(replace(SURFACE, n_terms=800, work=2e9), "directions"),
    Entry(replace(SPARSE_POLYNOMIAL, n_terms=2500, n_chosen=150)),
    Entry(
        SlopeNetwork(ShallowNetwork(n_neurons=4, additive=Kind.LOG, variance=0.2, sharing=SPARSE))
    ),
    ridges(14, "softplus", 10),
    ridges(8, "tanh", 16),
    ridges(20, "tanh", 4),
)
