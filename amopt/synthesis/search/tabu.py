"""Short tabu searches for the best inputs of single neurons, many at once.

A chain holds a few columns of its neuron's matrix, and weights on them. It climbs a soft minimum of
the rows, and at each step swaps the input whose loss costs least for the one that then gains most.
"""

from typing import NamedTuple

import numpy as np

from amopt.runtime.budget import product_work, spend
from amopt.typedefs import Array

F = np.float32
STEPS, CLIMBS = 35, 3  # swaps of a chain, and gradient steps before each
BETAS = (2.0, 4.5)  # the range of the soft minimum's sharpness, for weights of size 1
TENURE = 3  # a column that left stays out for one to two times as many steps
JITTER = 0.6  # the most noise on a swap's logarithmic loss
LONGEST_MOVE = 2.0  # of a row in one gradient step, over β
NEVER = 2**30


class Chains(NamedTuple):
    """The first axis runs over the chains.

    Attributes
    ----------
    matrix, lower, upper
        The neuron's rows, and the bounds of its columns. The last column is zero, and pads `held`.
    optional
        The columns that a chain may take up or drop.
    held, weights
        The columns that it starts with, and their values.
    """

    matrix: Array
    lower: Array
    upper: Array
    optional: Array
    held: Array
    weights: Array


def tabu_search(chains: Chains, rng: np.random.Generator) -> Array:
    """For each chain, the columns at which its soft minimum was highest."""
    sizes = abs(chains.matrix).max(axis=1).clip(min=1)  # with terms up to 1, the losses below hold
    matrix = (chains.matrix / sizes[:, None]).astype(F)
    columns = matrix.transpose(0, 2, 1).copy()
    lower, upper = ((bound * sizes).astype(F) for bound in (chains.lower, chains.upper))
    (count, width), held = chains.held.shape, chains.held.copy()
    each, lines = np.arange(count), np.arange(count)[:, None]
    reach = (np.maximum(upper, -lower) * chains.optional).max(axis=1, keepdims=True)
    beta = (rng.uniform(*BETAS, (count, 1)) / reach.clip(min=1e-9)).astype(F)
    own, low, high = columns[lines, held], lower[lines, held], upper[lines, held]
    weights = (chains.weights * sizes[lines, held]).astype(F)
    enters = np.where(chains.optional, 0, NEVER)  # the step from which a column may
    enters[lines, held] = NEVER
    leaves = np.where(chains.optional[lines, held], 0, NEVER)
    best, highest, jitter = held.copy(), np.full(count, -np.inf), JITTER * rng.random((count, 1))
    for step in range(STEPS):
        spend(
            2.5e-4
            + 4e-6 * count
            + product_work(width * matrix.size)
            + 2e-8 * own.size
            + 2.5e-9 * held.size * lower.shape[1]
        )
        for _ in range(CLIMBS):
            weights = _climbed(own, weights, low, high, beta)
        pressure, height = _soft_minimum(own, weights, beta)
        best[height > highest], highest = held[height > highest], np.maximum(height, highest)

        # The rows' weights without each input, and what every column would then pull.
        without = pressure[:, None] * np.exp(own * (beta * weights).clip(-30, 30)[..., None])
        pulls, is_open = without @ matrix, enters <= step
        promise = np.maximum(pulls * (upper * is_open)[:, None], pulls * (lower * is_open)[:, None])
        new = promise.argmax(axis=2)
        pull = np.take_along_axis(pulls, new[..., None], 2)[..., 0]
        load = np.einsum("ckr,ckr->ck", without, np.square(columns[lines, new])) + F(1e-30)
        value = (np.arctanh((pull / load).clip(-0.9999, 0.9999)) / beta).clip(
            lower[lines, new], upper[lines, new]
        )
        loss = (
            without.sum(axis=2) + load * (np.cosh(beta * value) - 1) - pull * np.sinh(beta * value)
        )
        loss = np.log(loss.clip(min=1e-30)) + jitter * rng.random(loss.shape)
        loss[(leaves > step) | ~is_open[lines, new]] = np.inf

        at = each[np.isfinite(loss.min(axis=1))]
        slot = loss[at].argmin(axis=1)
        new = new[at, slot]
        enters[at, held[at, slot]], enters[at, new] = (
            step + TENURE + rng.integers(TENURE + 1, size=len(at)),
            NEVER,
        )
        leaves[at, slot] = step + 2 + rng.integers(1 + width // 5, size=len(at))
        held[at, slot], own[at, slot], weights[at, slot] = new, columns[at, new], value[at, slot]
        low[at, slot], high[at, slot] = lower[at, new], upper[at, new]
    return best


def _soft_minimum(own: Array, weights: Array, beta: Array) -> tuple[Array, Array]:
    """Each row's share in −log Σ exp(−β · row) / β, and that value."""
    rows = (weights[:, None] @ own)[:, 0]
    least = rows.min(axis=1, keepdims=True)
    pressure = np.exp(beta * (least - rows))
    total = pressure.sum(axis=1, keepdims=True)
    return pressure / total, (least - np.log(total) / beta)[:, 0]


def _climbed(own: Array, weights: Array, low: Array, high: Array, beta: Array) -> Array:
    """A projected gradient step, as long as Newton's method along it says."""
    pressure = _soft_minimum(own, weights, beta)[0]
    gradient = (own @ pressure[..., None])[..., 0]
    gradient *= np.where(gradient > 0, weights < high, weights > low)
    change = (gradient[:, None] @ own)[:, 0]
    slope = np.einsum("cr,cr->c", pressure, change)
    bend = np.einsum("cr,cr->c", pressure * change, change) - slope**2
    length = np.minimum(
        slope / (abs(bend) + F(1e-9)), F(LONGEST_MOVE) / (abs(change).max(axis=1) + F(1e-9))
    )
    return np.minimum(np.maximum(weights + length[:, None] / beta * gradient, low), high)
