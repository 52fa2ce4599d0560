"""Plain numpy versions of what the core computes, and the data that tests share."""

import itertools

import numpy as np


def network(net, weights, X):
    """Section 2 of Bauer and Kohler (2019), with the weights in the documented order.

    It accepts complex numbers, so that `complex_step` can differentiate it exactly.
    """
    remaining = iter(weights)

    def sigma(z):
        if net.activation == "relu":
            return np.where(z.real > 0, z, 0)
        with np.errstate(over="ignore"):  # Windows' complex tanh flags one on its way to 1
            return 0.5 + 0.5 * np.tanh(z / 2)

    def neuron(inputs):
        return sigma(next(remaining) + sum(next(remaining) * x for x in inputs))

    def module(inputs):
        units = (neuron([neuron(inputs) for _ in range(4 * net.order)]) for _ in range(net.n_units))
        return sum(unit * next(remaining) for unit in units) + next(remaining)

    def hierarchy(level):
        if level == 0:
            return module(list(X.T))
        return sum(
            module([hierarchy(level - 1) for _ in range(net.order)]) for _ in range(net.n_terms)
        )

    out = hierarchy(net.level)
    assert next(remaining, None) is None
    return out


def random_trees(count, depth, n_sources):
    """The weights of a tree layer."""
    rng = np.random.default_rng(depth)
    size = count, depth
    steps = rng.integers(n_sources, size=size), rng.normal(-1, 1, size), rng.uniform(0.2, 2, size)
    return np.c_[np.stack(steps, axis=-1).reshape(count, -1), rng.normal(size=(count, 2**depth))]


def tree(weights, depth, X):
    """One tree, product by product."""
    positions, starts, steepnesses = weights[: 3 * depth].reshape(depth, 3).T
    t = np.clip((X[:, positions.astype(int)] - starts) * steepnesses, 0, 1)
    takes = itertools.product([False, True], repeat=depth)
    products = [np.prod(3 * t**2 - 2 * t**3, axis=1, where=np.array(own)) for own in takes]
    return weights[3 * depth :] @ products


def complex_step(function, x):
    """The derivatives by each entry along the last axis of x, stacked on a last axis."""
    return np.stack([function(x + 1e-30j * e).imag / 1e-30 for e in np.eye(x.shape[-1])], axis=-1)


def central_difference(function, x, step=1e-6):
    """The same by finite differences."""
    steps = step * np.eye(x.shape[-1])
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in steps], axis=-1)


def assert_close(actual, expected, tolerance):
    """The largest error is small beside the largest expected value, or beside one."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(actual - expected).max() <= tolerance * max(np.abs(expected).max(), 1)


def smooth(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]


def table(n=120, d=4, noise=0.1, seed=0, truth=smooth):
    """Noisy training rows and noise-free test rows."""
    rng = np.random.default_rng(seed)
    X, X_test = rng.uniform(-1, 1, (n, d)), rng.uniform(-1, 1, (2000, d))
    return X, truth(X) + noise * rng.normal(size=n), X_test, truth(X_test)


def error(model, X_test, y_test):
    return np.mean((model.predict(X_test) - y_test) ** 2)


def messy(n=150, seed=0):
    """Columns by name with text, missing values, an identifier and a constant, and a target."""
    X, y, _, _ = table(n, 3, seed=seed)
    colour = np.random.default_rng(seed).choice(["red", "green", "blue"], n)
    X[::9, 1] = np.nan
    columns = {"a": X[:, 0], "b": X[:, 1], "c": np.exp(3 * X[:, 2]), "colour": colour.tolist()}
    return columns | {"id": [f"run {i}" for i in range(n)], "fixed": [14.62] * n}, y + 2 * (
        colour == "red"
    )


def estimators():
    """One quick instance of each."""
    import ogive

    return [
        ogive.HierarchicalRegressor("fast"),
        ogive.GreedyRegressor(),
        ogive.BauerKohlerRegressor({"level": 0, "order": 1, "n_units": [1, 2]}, max_iter=100),
    ]


def fit_many_on(backend, estimator, sets):
    """A task that calls fit_many, here so that workers can import it. None keeps the backend."""
    import joblib

    import ogive

    with joblib.parallel_config(**({"backend": backend} if backend else {})):
        return list(ogive.fit_many(estimator, sets, n_jobs=2))


def covered(model, X, values, kind="observation", level=0.9):
    """The share of the values that lie in the model's intervals."""
    low, high = model.predict_interval(X, level, kind)
    return np.mean((low <= values) & (values <= high))


def rows_of(X, y, weight=None, counts=None, groups=None):
    from ogive._data.rows import distinct_rows

    weight = np.ones(len(y)) if weight is None else weight
    return distinct_rows(X, y, weight, counts, groups, np.random.default_rng(0))[0]


def sample_of(X, y):
    """A Sample with the usual features, and the Units that made it."""
    from dataclasses import replace

    from ogive._data.features import Features
    from ogive._data.units import plain_units
    from ogive._tables.columns import Column

    rows = rows_of(X, y)
    units = plain_units(rows, [Column(f"x{j}") for j in range(X.shape[1])])
    units = replace(units, basis=Features().basis(units.scaling(X), units.scaling.ends, len(y)))
    return units.sample(rows), units


def with_members(*candidates, likelihood="auto", **settings):
    """The default estimator, with only these members."""
    from dataclasses import replace

    import ogive
    from ogive._ensemble.efforts import EFFORTS

    effort = replace(EFFORTS["fast"], candidates=candidates, **settings)
    return ogive.HierarchicalRegressor(effort, likelihood=likelihood)


def survey(n, seed):
    """Answers from 1 to 6 to twelve related questions, and a score. The stream never changes."""
    rng = np.random.RandomState(seed)
    X = np.clip(np.rint(3.5 + rng.normal(0, 0.8, (n, 1)) + rng.normal(0, 1.3, (n, 12))), 1, 6)
    return X, np.sin(X.sum(axis=1) / 8) + np.cos(X[:, :6] - X[:, 6:]).sum(axis=1) / 4 + rng.normal(
        0, 0.1, n
    )


def as_classifier(logits, labels):
    """A Model whose targets are read as logits."""
    from dataclasses import replace

    from ogive._model.softmax_head import Softmax

    return replace(logits, head=Softmax(labels), flat=False, reached=())


def curves(n_rows, seed=0, step=0.0):
    """Three inputs, moved by `step`, and a damped wave at 40 times."""
    X, t = np.random.default_rng(seed).random((n_rows, 3)) + step, np.linspace(0, 1, 40)
    a, b, c = X.T[:, :, None]
    return X, (1 + a) * np.exp(-2 * b * t) * np.cos((4 + 3 * c) * t)
