"""Time the kernels beside jitted JAX, in float64, on the same cores.

Usage: python -m benchmarks.against_jax

JAX gets its best case: units batched into matrix products, and data already on its device.
ogive is timed through its public methods, with all of their checks.
"""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import gmean

import ogive

from .kernels import MAX_JACOBIAN, SIZES
from .peers import seconds

jax.config.update("jax_enable_x64", True)


def split(net, flat):
    """The flat weights as a tree of arrays, in the documented order."""
    position = 0

    def module(n_inputs):
        nonlocal position
        width = 4 * net.order
        first = width * (n_inputs + 1)
        end = position + net.n_units * (first + width + 2)
        units, position = flat[position:end].reshape(net.n_units, -1), end + 1
        theta = units[:, :first].reshape(-1, n_inputs + 1)
        parts = theta[:, 1:].T, theta[:, 0], units[:, first + 1 : -1], units[:, first]
        return tuple(map(jnp.asarray, (*parts, units[:, -1], flat[end])))

    def network(level):
        if level == 0:
            return module(net.n_features)
        return [
            ([network(level - 1) for _ in range(net.order)], module(net.order))
            for _ in range(net.n_terms)
        ]

    return network(net.level)


def forward(tree, X):
    if isinstance(tree, list):
        return sum(
            forward(outer, jnp.stack([forward(part, X) for part in inner], axis=1))
            for inner, outer in tree
        )
    theta, theta0, lam, lam0, mu, mu0 = tree
    hidden = jax.nn.sigmoid(X @ theta + theta0).reshape(len(X), *lam.shape)
    return jax.nn.sigmoid((hidden * lam).sum(axis=2) + lam0) @ mu + mu0


jax_forward = jax.jit(forward)
jax_loss = jax.jit(jax.value_and_grad(lambda tree, X, y: jnp.mean((forward(tree, X) - y) ** 2)))
jax_jacobian = jax.jit(jax.vmap(jax.grad(lambda tree, x: forward(tree, x[None])[0]), (None, 0)))


def compare(rows, inputs, level, terms, order, units):
    """Seconds for ogive and for JAX, by kernel."""
    net = ogive.Network(inputs, level, order, terms, units)
    rng = np.random.default_rng(0)
    w, X, y = net.initial_weights(rng), rng.normal(size=(rows, inputs)), rng.normal(size=rows)
    tree, jX, jy = split(net, w), jnp.asarray(X), jnp.asarray(y)
    np.testing.assert_allclose(net.predict(w, X), jax_forward(tree, jX), atol=1e-10)
    calls = {
        "gradient": (lambda: net.loss_and_gradient(w, X, y), lambda: jax_loss(tree, jX, jy)),
        "forward": (lambda: net.predict(w, X), lambda: jax_forward(tree, jX)),
    }
    if rows * net.n_weights <= MAX_JACOBIAN:
        calls["jacobian"] = lambda: net.jacobian(w, X), lambda: jax_jacobian(tree, jX)
    return {
        name: np.min(
            [(seconds(ours), seconds(lambda f=theirs: jax.block_until_ready(f()))) for _ in "ab"], 0
        )
        for name, (ours, theirs) in calls.items()
    }


def main():
    ratios = {"gradient": [], "forward": [], "jacobian": []}
    print("| rows, inputs, (level, terms, order, units) |", " | ".join(ratios), "|")
    print("|---|---|---|---|")
    for size in SIZES:
        cells = dict.fromkeys(ratios, "")
        for name, (ours, theirs) in compare(*size).items():
            ratios[name].append(theirs / ours)
            cells[name] = f"{ours * 1e3:.3g} ms, {theirs / ours:.1f}x"
        print(
            f"| {size[0]:,}, {size[1]}, {size[2:]} |", " | ".join(cells.values()), "|", flush=True
        )
    print("| geometric mean |", " | ".join(f"{gmean(r):.1f}x" for r in ratios.values()), "|")


if __name__ == "__main__":
    main()
