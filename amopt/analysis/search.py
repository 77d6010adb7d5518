"""Attractors found by running the network. What is found gives a lower bound, never a count."""

import numpy as np

from amopt.dynamics.base import CYCLE, FIXED, iterate
from amopt.model.network import Network
from amopt.model.states import any_states, distinct_rows
from amopt.typedefs import Array

STEPS = 60  # runs that take longer are mostly chaotic, and seldom end in a fixed point


def find_fixed_points(network: Network, runs: int, rng: np.random.Generator) -> Array:
    """Distinct fixed points; for a graded network, its binary memories."""
    gates, patterns = network.system.gates, network.memories.on
    end = iterate(gates.all_at_once, _starts(patterns, gates.top, runs, rng), STEPS)
    found = [end.states[end.kind == FIXED]]
    # Halfway between the two states of a short cycle there is often a fixed point.
    states = end.states[end.kind == CYCLE]
    for _ in range(STEPS // 2):
        following = gates.all_at_once(states)
        fixed = (following == states).all(axis=1)
        found.append(states[fixed])
        states = np.where(rng.random(states.shape) < 0.5, following, states)[~fixed]
    return distinct_rows(np.concatenate(found))


def search_work(network: Network) -> float:
    """About the cost of each run."""
    return network.system.run_work * 5 * STEPS / network.system.usual_steps


def _starts(patterns: Array, top: int, runs: int, rng: np.random.Generator) -> Array:
    """Spurious states lie at complements, at mixtures, near patterns, and anywhere."""
    each, n = -(-runs // 4), patterns.shape[1]
    a, b, c, d = patterns[rng.integers(len(patterns), size=(4, each))]
    coin = rng.random((3, each, n))
    mixtures = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))  # their median
    moved = (d + 1.0 + np.floor(top * coin[0])) % (top + 1)
    damaged = np.where(coin[1] < rng.uniform(0, 0.4, (each, 1)), moved, d)
    crossed = np.where(coin[0] < 0.5, a, b)
    starts = [patterns, top - patterns[:runs], mixtures, crossed, damaged, any_states(coin[2], top)]
    return np.concatenate(starts, dtype=patterns.dtype, casting="unsafe")
