"""Networks in discrete time: one update, and running a batch of states until each repeats."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from amopt.core.network import Network
from amopt.core.types import Array, Matrix

Update = Callable[[Array], Array]

FIXED, CYCLE, UNSETTLED = 0, 1, 2

# What a field of zero does to a neuron that is off, and to one that is on. A corner of a graded
# network with such a field is no memory, so there the neuron changes.
LEAN = {"on": (1, 1), "off": (-1, -1), "keep": (-1, 1), None: (1, -1)}


class Ending(NamedTuple):
    """Where each of a batch of runs stopped, why, and after how many steps."""

    states: Array
    kind: Array
    steps: Array


class Gates(NamedTuple):
    """A network as threshold gates on booleans: neuron i turns on if (weights·on + offset)_i > 0.

    The coding and the tie rule are folded in, and no sum comes out near zero. For a graded network,
    the gates' fixed points are its binary memories (Liu & Michel's Lemma 1).
    """

    weights: Matrix
    offset: Array

    @classmethod
    def of(cls, network: Network) -> "Gates":
        weights, offset = network.linear, network.bias
        if network.states == "bipolar":
            weights, offset = 2 * weights, offset - weights.sum(axis=1)
        nudge = np.where(network.rounding > 0, network.rounding, 1.0)
        if_off, if_on = LEAN[network.tie]
        return cls(weights + sparse.diags_array((if_on - if_off) * nudge), offset + if_off * nudge)

    def all_at_once(self, on: Array) -> Array:
        return on.astype(float) @ self.weights.T > -self.offset

    def one_at_a_time(self, order: Array) -> Update:
        """One sweep over the neurons. The order stays the same, so that a cycle is a true one."""
        if sparse.issparse(self.weights):
            ends = self.weights.indptr[1:-1]
            rows, heard = np.split(self.weights.data, ends), np.split(self.weights.indices, ends)
        else:
            rows, heard = self.weights, [slice(None)] * len(order)  # type: ignore[list-item]

        def sweep(on: Array) -> Array:
            by_neuron = on.T.astype(float, order="C")
            for i in order:
                by_neuron[i] = rows[i] @ by_neuron[heard[i]] > -self.offset[i]
            return by_neuron.T > 0

        return sweep


def in_a_box(network: Network) -> Update:
    """Brain-state-in-a-box: x ← sat(Tx + I)."""
    return lambda states: network.fields(states).clip(-1, 1)


def coded(network: Network, on: Array) -> Array:
    return on.astype(float) if network.states == "binary" else 2.0 * on - 1


def iterate(update: Update, start: Array, max_steps: int) -> Ending:
    """Update each row of `start` until it stands still or is seen to repeat.

    Cycles are found as in Brent's method, by comparing with the state at the last power of two.
    """
    end = Ending(start.copy(), np.full(len(start), UNSETTLED), np.full(len(start), max_steps))
    running, states, anchor = np.arange(len(start)), start, start
    for step in range(max_steps + 1):
        following = update(states)
        fixed = _same(following, states, 1e-9)
        stopped = fixed | _same(following, anchor, 1e-13)
        if stopped.any():
            done = running[stopped]
            end.states[done], end.steps[done] = states[stopped], step
            end.kind[done] = np.where(fixed[stopped], FIXED, CYCLE)
            running, states = running[~stopped], states[~stopped]
            following, anchor = following[~stopped], anchor[~stopped]
        if not len(running) or step == max_steps:
            break
        states = following
        if step & (step + 1) == 0:
            anchor = states
    end.states[running] = states
    return end


def _same(states: Array, others: Array, within: float) -> Array:
    if states.dtype == bool:
        return np.asarray((states == others).all(axis=1))
    return abs(states - others).max(axis=1) <= within
