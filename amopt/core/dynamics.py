"""Networks in discrete time: one update, and running a batch of states until each repeats."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.core.network import Network
from amopt.core.types import Array

Update = Callable[[Array], Array]

FIXED, CYCLE, UNSETTLED = 0, 1, 2


class Ending(NamedTuple):
    """Where each of a batch of runs stopped, why, and after how many steps."""

    states: Array
    kind: Array
    steps: Array


def fires(network: Network, fields: Array, was_on: Array, rounding: Array) -> Array:
    """Which Hopfield neurons are on next. The tie rule decides at a field of zero."""
    if network.tie == "on":
        return fields >= -rounding
    if network.tie == "off":
        return fields > rounding
    return (fields > rounding) | (was_on & (fields >= -rounding))


def coded(network: Network, on: Array) -> Array:
    return on.astype(float) if network.states == "binary" else 2.0 * on - 1


def all_at_once(network: Network) -> Update:
    def update(states: Array) -> Array:
        return coded(network, fires(network, network.fields(states), states > 0, network.rounding))

    return update


def one_at_a_time(network: Network, order: Array) -> Update:
    """One sweep over the neurons. The order stays the same, so that a cycle is a true one."""
    weights = sparse.csr_array(network.weights)
    full = not sparse.issparse(network.weights)

    def update(states: Array) -> Array:
        by_neuron = states.T.copy()
        for i in order:
            if full:
                fields = network.weights[i] @ by_neuron
            else:
                row = slice(weights.indptr[i], weights.indptr[i + 1])
                fields = weights.data[row] @ by_neuron[weights.indices[row]]
            on = fires(network, fields + network.bias[i], by_neuron[i] > 0, network.rounding[i])
            by_neuron[i] = coded(network, on)
        return by_neuron.T

    return update


def iterate(update: Update, start: Array, max_steps: int) -> Ending:
    """Update each row of `start` until it stands still or is seen to repeat.

    Cycles are found as in Brent's method, by comparing with the state at the last power of two.
    """
    end = Ending(start.copy(), np.full(len(start), UNSETTLED), np.full(len(start), max_steps))
    running, states, anchor = np.arange(len(start)), start, start
    for step in range(max_steps + 1):
        following = update(states)
        fixed = (following == states).all(axis=1)
        stopped = fixed | (following == anchor).all(axis=1)
        if stopped.any():
            done = running[stopped]
            end.states[done], end.steps[done] = states[stopped], step
            end.kind[done] = np.where(fixed[stopped], FIXED, CYCLE)
            running, states, following, anchor = (
                array[~stopped] for array in (running, states, following, anchor)
            )
        if not len(running) or step == max_steps:
            break
        states = following
        if step & (step + 1) == 0:
            anchor = states
    end.states[running] = states
    return end
