"""Hidden neurons, beside the recipe of He et al. (Nature Communications, 2026)."""

import numpy as np
from data import cosine, digits, mnist, rate
from timing import MODELS, header, random_patterns, row, timed

import amopt

LAYERS = {"objective": "recall", "layered": True}


def he_recipe(patterns, hidden, epochs=8000):
    """Two tanh layers with biases, squared error on the clean patterns, and RMSprop at 1.5e-4.

    Returns one step, with the outputs made ±1.
    """
    x, rng = patterns.reshape(len(patterns), -1).astype(np.float32), np.random.default_rng(0)
    n = x.shape[1]
    shapes = [((n, hidden), n), ((hidden,), n), ((hidden, n), hidden), ((n,), hidden)]
    weights = [np.float32(rng.uniform(-1, 1, shape) / fan_in**0.5) for shape, fan_in in shapes]
    (up, up_bias, down, down_bias), squares = weights, [np.zeros_like(w) for w in weights]
    for _ in range(epochs):
        h = np.tanh(x @ up + up_bias)
        y = np.tanh(h @ down + down_bias)
        error = 2 * (y - x) * (1 - y * y) / x.size
        back = error @ down.T * (1 - h * h)
        gradients = x.T @ back, back.sum(axis=0), h.T @ error, error.sum(axis=0)
        for w, square, gradient in zip(weights, squares, gradients, strict=True):
            square += 0.01 * (gradient**2 - square)
            w -= 1.5e-4 * gradient / (np.sqrt(square) + 1e-8)
    return lambda probes: np.sign(np.tanh(probes @ up + up_bias) @ down + down_bias)


def ten_steps(step):
    def run(states):
        for _ in range(10):
            states = step(states)
        return states

    return run


def main():
    header("patterns", "hidden", "options", "connections", "recall", "lookup", "s")
    font = amopt.read_patterns(MODELS / "fixed5x7.txt")
    for name, patterns, hidden, options in [
        ("fixed5x7", font, 17, {}),
        ("fixed5x7", font, 36, {}),
        ("60 digits", digits(60), 32, {}),
        ("60 digits", digits(60), 64, {}),
        ("60 digits", digits(60), 64, {"bits": 4}),
        ("60 other digits", digits(60, skip=1200), "auto", {}),
        ("200 random", random_patterns(200, 100, seed=2), 200, {}),
    ]:
        result = amopt.design(patterns, hidden=hidden, **LAYERS, **options)
        network, lookup = result.network, f"{result.recall.ceiling.value:.2f}"
        hidden = f"auto: {network.hidden}" if hidden == "auto" else hidden
        figures = network.connections, rate(network, count=20_000), lookup, result.seconds
        row(name, hidden, options or "", *figures)

    header("1,200 MNIST digits, 200 hidden", "stored", "cosine", "s")
    patterns = mnist(1200)
    flat = patterns.reshape(1200, -1)
    result = amopt.design(patterns, hidden=200, flips=0.05, **LAYERS)
    theirs, seconds = timed(lambda: he_recipe(patterns, 200))
    for name, step, time in [
        ("He et al.'s recipe", theirs, seconds),
        ("amopt", lambda x: result.network.recall(x, max_steps=1).states, result.seconds),
    ]:
        stored = int((step(flat) == flat).all(axis=1).sum())
        row(name, stored, f"{cosine(ten_steps(step), patterns):.4f}", time)
