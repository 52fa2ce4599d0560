from collections.abc import Callable, Sequence
from typing import Any

from ogive._util.typing import Array

ACTIVATIONS: list[str]
MAX_TREE_DEPTH: int

_Layers = list[tuple[str, list[int], int, float]]

class Graph:
    def __init__(
        self,
        n_inputs: int,
        layers: Sequence[tuple[str, Sequence[int], int, float]],
        outputs: Sequence[int],
        n_frozen: int = 0,
    ) -> None: ...
    @property
    def n_weights(self) -> int: ...
    def predict(self, weights: Array, X: Array, threads: int, /) -> tuple[Array, bool]: ...
    def loss_and_gradient(
        self, weights: Array, X: Array, threads: int, y: Array, precisions: Array | None, /
    ) -> tuple[tuple[float, Array], bool]: ...
    def jacobian(self, weights: Array, X: Array, threads: int, /) -> tuple[Array, bool]: ...
    def jacobian_times(
        self, weights: Array, X: Array, threads: int, directions: Array, /
    ) -> tuple[Array, bool]: ...
    def transposed_times(
        self, weights: Array, X: Array, threads: int, vector: Array, /
    ) -> tuple[Array, bool]: ...
    def input_gradient(self, weights: Array, X: Array, threads: int, /) -> tuple[Array, bool]: ...

class BlockJacobian:
    def __init__(self, graph: Graph, sizes: Sequence[int], scales: Array | None = None) -> None: ...
    def sparse_columns(
        self, weights: Array, X: Array, threads: int, /
    ) -> tuple[tuple[Array, Array, Array], bool]: ...
    def gauss_newton(
        self, weights: Array, X: Array, threads: int, precisions: Array | None, /
    ) -> tuple[list[Array], bool]: ...

def observe(graph: Graph, weights: Array, rows: Array, threads: int, /) -> Array: ...
def observed_jacobian(graph: Graph, weights: Array, rows: Array, threads: int, /) -> Array: ...
def unit_block_sizes(graph: Graph, /) -> list[int]: ...

class Predictor:
    def __init__(self, graph: Graph, weights: Array, /) -> None: ...
    def predict(self, X: Array, threads: int, /) -> tuple[Array, bool]: ...
    def input_gradient(self, X: Array, threads: int, /) -> tuple[Array, bool]: ...

class Likelihood:
    def terms(self, y: Array, f: Array, precisions: Array, /) -> Array: ...

class Gaussian(Likelihood): ...

class Student(Likelihood):
    def __init__(self, degrees_of_freedom: float, /) -> None: ...

class Bernoulli(Likelihood):
    def __init__(self, gain: float, dispersion: float, /) -> None: ...

class NegativeBinomial(Likelihood):
    def __init__(self, gain: float, alpha: float, /) -> None: ...

class Tweedie(Likelihood):
    def __init__(self, gain: float, dispersion: float, power: float, /) -> None: ...

class CallbackLikelihood(Likelihood):
    def __init__(self, terms: Callable[[Array, Array, Array], Any], /) -> None: ...

class Problem:
    def __init__(
        self,
        graph: Graph,
        X: Array,
        y: Array,
        precisions: Array,
        scales: Array,
        ridge: float = 1.0,
        curvature_rows: int | None = None,
        threads: int = 1,
        should_stop: Callable[[], bool] | None = None,
        groups: Array | None = None,
        group_variance: float = 0.0,
    ) -> None: ...
    def minimise(self, start: Array, max_steps: int, tolerance: float) -> dict[str, Any]: ...
    def fit_by_evidence(
        self,
        likelihood: Likelihood,
        start: Array,
        base: Array,
        groups: Array,
        strengths: Array,
        rounds: int,
        warm_up: int,
        steps: int,
        noise: float,
        damping: float,
        count: float,
        pure_error: tuple[float, float, float] = ...,
        tolerance: float = 0.0,
        rows_per_weight: float = 1.0,
        leverage_rows: int = 0,
        learns_noise: bool = True,
        varying_noise: bool = True,
        settled: bool = False,
        least_gain: float = 0.0,
        bar: float = ...,
        offsets: Array | None = None,
        signs: Array | None = None,
        descend: Callable[[Array, Array, Array, Array], Array] | None = None,
    ) -> dict[str, Any]: ...
    def laplace(self, weights: Array, normals: Array) -> Array: ...

class Polynomials:
    def __init__(self, inputs: Array, degree: int, /) -> None: ...
    def up_to(self, degree: int, /) -> tuple[Array, _Layers, Array, int]: ...
    def select(
        self,
        y: Array,
        weights: Array,
        first_degree: int,
        most_pool: int,
        most_terms: int,
        price: float,
        patience: int,
        least_noise: float,
    ) -> tuple[tuple[Array, _Layers, Array, int], float]: ...

class KernelProblem:
    def __init__(
        self,
        kernel: str,
        n_scales: int,
        inputs: Array,
        features: Array,
        sets: Array,
        kinds: Array,
        y: Array,
        weights: Array,
        groups: Array | None = None,
        group_ratio: float = 0.0,
    ) -> None: ...
    def evidence(self, theta: Array, /) -> tuple[float, Array, Array, Array]: ...
    def search(
        self,
        start: Array,
        tie: float,
        hold: float,
        warp: float,
        additive: float,
        pure_error: tuple[float, float, float],
        block_rows: int,
        n_blocks: int,
        max_steps: int,
        tolerance: float,
        varying_noise: bool,
        should_stop: Callable[[], bool] | None = None,
    ) -> tuple[Array, bool]: ...

class Boosting:
    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array,
        seeds: list[int],
        depth: int,
        n_tried: int,
        least_rows: int,
        ridge: float,
        tree_rows: int,
        threads: int,
    ) -> None: ...
    def grow(self, rates: Array, threads: int, /) -> Array: ...
    def retarget(self, residuals: Array, weights: Array, /) -> None: ...
    def residuals(self) -> Array: ...

class Soap:
    def __init__(self, graph: Graph, weights: Array, /) -> None: ...
    def descend(
        self,
        X: Array,
        y: Array,
        precisions: Array,
        rates: Array,
        penalties: Array,
        decay: float,
        threads: int,
        /,
    ) -> Array: ...

def whiten(
    scaled: Array, roots: Array, groups: Array, variance: float, /
) -> tuple[Array, float]: ...
def swap_effects(
    graph: Graph, weights: Array, X: Array, labels: Array, threads: int, /
) -> tuple[Array, Array]: ...
def find_boxes(
    bins: Array, n_bins: int, least_rows: int, surprise: float, lesser_surprise: float, /
) -> Array: ...
def noise_shape(fitted: Array, squares: Array, count: float, /) -> tuple[Array, float]: ...
def build_network(
    columns: Array,
    kinds: Array,
    kind_variances: Array,
    additive: int,
    hidden: int,
    activation: str,
    n_neurons: int,
    n_indices: int,
    n_factors: int,
    n_second_layer: int,
    n_units: int,
    unit_width: int,
    link: str,
    sharing: Sequence[float],
    variance: float,
    additive_variance: float,
) -> tuple[_Layers, int, Array, Array, Array, Array]: ...
def inducing_points(
    kernel: str, rows: Array, count: int, seed: int, tolerance: float, /
) -> tuple[Array, Array]: ...
def whitened_covariances(
    kernel: str, points: Array, whitener: Array, rows: Array, out: Array, threads: int
) -> None: ...
def screen_factors(
    features: Array,
    grids: Sequence[tuple[int, str, float, float, Array]],
    multipliers: Array,
    wanted: Array,
    residual: Array,
    spanned: Array,
    threads: int,
    /,
) -> tuple[Array, Array]: ...
def search_terms(
    starts: Array,
    inputs: Array,
    multiplier: Array,
    residual: Array,
    spanned: Array,
    activation: str,
    shape: float,
    floor: float,
    lengths: tuple[float, float],
    heats: Sequence[tuple[int, int]],
    threads: int,
    /,
) -> tuple[Array, Array]: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
def has_openmp() -> bool: ...
def openmp_threads() -> int: ...
