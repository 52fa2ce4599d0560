"""The members that the default estimator tries.

They are in order of usefulness, so a fit that runs out of time has tried the best ones.
"""

from dataclasses import replace
from functools import partial

from ogive._data.features import Kind
from ogive._members.additive import Additive
from ogive._members.boosted_trees import BoostedTrees
from ogive._members.cycles import Cycles
from ogive._members.deep_network import DeepNetwork
from ogive._members.evidence import EvidenceCandidate
from ogive._members.gaussian_process import LINK_FINDER, GaussianProcess
from ogive._members.greedy_sum import GreedySum
from ogive._members.kernel_search import Kernel
from ogive._members.peaks import Peaks
from ogive._members.polynomial import Polynomial
from ogive._members.protocol import Candidate
from ogive._members.shallow_network import ShallowNetwork, Sharing
from ogive._members.sparse_polynomial import SparsePolynomial

LINEAR, QUADRATIC, COSINE = Kind.LINEAR, Kind.QUADRATIC, Kind.COSINE
LOG, FINE_COSINE = Kind.LOG, Kind.FINE_COSINE

# Priors that switch off features for all neurons alike, for each neuron alone, or hardly at all.
SPARSE = Sharing(by_feature=0.02)
PER_NEURON = Sharing(by_kind=0.3, by_input=0.3, by_feature=0.3, by_neuron=0.1)
SPARSE_PER_NEURON = Sharing(by_input=0.1, by_feature=0.02, by_neuron=0.04)
DENSE = Sharing(by_kind=0.1, by_feature=1.0)
BY_KIND = Sharing(by_kind=0.1, by_feature=0.1)

# A function of a few dense directions, which need a wide start and time to be found.
multi_index = partial(ShallowNetwork, sharing=DENSE, warm_up=6, initial_noise=0.03)

CONSTANT = ShallowNetwork(link="none", essential=True)
LINE = ShallowNetwork(
    additive=LINEAR,
    link="none",
    sharing=Sharing(by_kind=0.1, by_feature=0.5),
    essential=True,
    keeps_all_inputs=True,
)
SQUARES = ShallowNetwork(additive=QUADRATIC, keeps_all_inputs=True)
TWO_LAYERS = ShallowNetwork(
    n_neurons=6, activation="softplus", additive=QUADRATIC, n_second_layer=3
)
PURSUIT = ShallowNetwork(
    n_neurons=5, additive=LOG, variance=0.2, sharing=Sharing(by_input=0.1, by_feature=0.02)
)
SOFTPLUS = ShallowNetwork(
    n_neurons=4, activation="softplus", additive=QUADRATIC, hidden=QUADRATIC, variance=0.5
)
SINES = ShallowNetwork(n_neurons=8, activation="sine", additive=LINEAR, sharing=SPARSE)
SUM_AND_PRODUCT = ShallowNetwork(
    n_neurons=1, activation="box_cox", additive=LOG, hidden=LOG, variance=0.05, link="none"
)

RESPONSE_SURFACE = Polynomial(degree=2, most_terms=330)
JUDGES: tuple[EvidenceCandidate, ...] = (
    PURSUIT,
    TWO_LAYERS,
    ShallowNetwork(additive=LOG),
    SUM_AND_PRODUCT,
    RESPONSE_SURFACE,
    Peaks(),
)

# These set the pace for the others. They are the likeliest to win, or cannot be stopped early.
LEADERS: tuple[Candidate, ...] = (
    CONSTANT,
    LINE,
    Polynomial(least_degree=3),
    GaussianProcess(kernel=Kernel(n_scales=2, additive=LINEAR, hold=0.3, block_rows=600)),
    SparsePolynomial(),
    GaussianProcess(kernel=Kernel(hold=0.02), link_finder=LINK_FINDER),
    GreedySum(dictionary="ridge"),
    GreedySum(dictionary="product"),
    PURSUIT,
    Cycles(),
    multi_index(n_neurons=6, activation="softplus", n_indices=3),
    multi_index(n_neurons=5, n_indices=2),
    replace(RESPONSE_SURFACE, strengths=(1.0, 10.0, 0.1)),
    SQUARES,
)
BALANCED: tuple[Candidate, ...] = (
    *(replace(candidate, leads=True) for candidate in LEADERS),
    GaussianProcess(kernel=Kernel(n_scales=2, additive=FINE_COSINE)),
    GaussianProcess(kernel=Kernel(activation="matern", additive=LINEAR, hold=0.5, sharpness=0.6)),
    ShallowNetwork(n_neurons=6, n_second_layer=3, additive=LINEAR, variance=0.5, sharing=SPARSE),
    ShallowNetwork(n_neurons=8, activation="hinge", additive=LINEAR, sharing=SPARSE),
    ShallowNetwork(
        n_neurons=4,
        n_factors=3,
        activation="identity",
        additive=LINEAR,
        variance=0.5,
        sharing=SPARSE_PER_NEURON,
    ),
    replace(SOFTPLUS, activation="exp", variance=0.2, sharing=SPARSE),
    multi_index(n_neurons=6, n_indices=3),
    ShallowNetwork(
        n_neurons=4,
        n_indices=2,
        hidden=QUADRATIC,
        variance=0.3,
        sharing=BY_KIND._replace(by_neuron=0.3),
    ),
    ShallowNetwork(additive=QUADRATIC, link="none"),
    ShallowNetwork(additive=LINEAR, sharing=LINE.sharing),
    Peaks(),
    Additive(),
    replace(SUM_AND_PRODUCT, sharing=BY_KIND),
    RESPONSE_SURFACE,
    TWO_LAYERS,
    ShallowNetwork(
        n_neurons=4, n_factors=2, additive=COSINE, variance=16.0, sharing=SPARSE_PER_NEURON
    ),
    ShallowNetwork(n_neurons=5, n_indices=2, hidden=LOG, variance=0.3, sharing=PER_NEURON),
    multi_index(n_neurons=4, activation="sine", n_indices=1),
    ShallowNetwork(additive=FINE_COSINE),
    SINES,
    multi_index(n_neurons=4, activation="sine", n_indices=2),
    ShallowNetwork(n_units=2, n_indices=1, additive=LINEAR, variance=0.5),
)
# These are too few and too quick for a race to pay, so all of them lead.
FAST: tuple[EvidenceCandidate, ...] = tuple(
    replace(candidate, rounds=8, least_gain=12.0, leads=True)
    for candidate in (
        CONSTANT,
        LINE,
        ShallowNetwork(n_neurons=3, additive=LOG, variance=0.3),
        SOFTPLUS,
        SINES,
        multi_index(n_neurons=5, n_indices=2),
        replace(RESPONSE_SURFACE, most_terms=70),
    )
)
BEST: tuple[Candidate, ...] = (
    *BALANCED,
    GaussianProcess(kernel=Kernel(n_scales=3, additive=FINE_COSINE, ratio=2.5, tie=3.0), rounds=40),
    GaussianProcess(kernel=Kernel(n_scales=2, additive=COSINE, ratio=1.5, tie=0.05), rounds=40),
    GaussianProcess(rounds=40),
    *(
        replace(resized, rounds=40, leads=False)
        for factor in (1, 1.5, 0.7, 1, 2)
        for candidate in BALANCED
        if (resized := candidate.resized(factor))
    ),
)

# Members with no evidence. This one is narrow and strongly pruned, for smooth functions.
SPARSE_DEEP = DeepNetwork(
    leads=True,
    least_rows=1000,
    steps_powers=(0.12, 0.5),
    activations=(
        ("sine", "softplus", "softplus"),
        ("softplus", "softplus", "softplus"),
        ("sine", "sine", "sine"),
        ("sine", "tanh", "softplus"),
    ),
)
# Wide and hardly pruned, for rough functions of many inputs together.
ROUGH_DEEP = DeepNetwork(
    activations=(("hinge",) * 4,),
    least_rows=100,
    usual_share=0.15,
    widths=(96, 64, 48, 32),
    width_power=0.18,
    batch_rows=640,
    steps=4000,
    steps_powers=(0.22, 0.3),
    rate=0.035,
    first_price=0.3,
    later_price=0.3,
    uncertain_weights=0,
)
# For fine detail along single inputs, such as dates, hours and places.
PERIODIC_DEEP = replace(
    ROUGH_DEEP,
    activations=(("softplus",) * 3,),
    widths=(96, 64, 32),
    n_sines=6,
    gain=3.0,
    rate=0.045,
    first_price=1.0,
    later_price=1.0,
)
DEEP = (PERIODIC_DEEP, ROUGH_DEEP, SPARSE_DEEP)
HELD_OUT: tuple[Candidate, ...] = (BoostedTrees(), *DEEP)
HELD_OUT_FAST: tuple[Candidate, ...] = (replace(SPARSE_DEEP, n_folds=1, steps=2000),)
HELD_OUT_BEST: tuple[Candidate, ...] = (
    BoostedTrees(n_trees=4000, first_rate=0.03, last_rate=0.4, rounds=10),
    *(replace(network, n_folds=8, steps=3 * network.steps) for network in DEEP),
)
