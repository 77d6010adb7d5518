"""The cellular network's differential equation, ẋ = −Ax + T sat(x) + I."""

import numpy as np
from scipy import sparse

from amopt.core.dynamics import CYCLE, FIXED, UNSETTLED, Ending
from amopt.core.network import Network
from amopt.core.types import Array

PAPER_STEP = 0.06  # Liu & Michel's
HORIZON = 200.0  # in time constants of the slowest neuron
AT_REST = 1e-7  # a speed, relative to the neuron's decay


def sat(x: Array) -> Array:
    return np.clip(x, -1.0, 1.0)


def stable_step(network: Network) -> float:
    """The paper's Euler step, or a shorter one where the weights are large.

    In any region the equation is linear, in a submatrix of T − A. A step of 1 / ‖T − A‖ overshoots
    none of its modes.
    """
    linear = sparse.csr_array(network.weights) - sparse.diags_array(network.decay)
    vector, norm = np.random.default_rng(0).normal(size=network.n), 0.0
    for _ in range(20):
        vector = linear.T @ (linear @ vector) / (np.linalg.norm(vector) or 1.0)
        norm = float(np.sqrt(np.linalg.norm(vector)))
    return 1 / max(1 / PAPER_STEP, norm, 2 * network.decay.max())


def arrived(network: Network, x: Array, drive: Array) -> Array:
    """Which rows of `x` will never change their output again. `drive` is T sat(x) + I.

    A saturated neuron whose own equilibrium lies on the same side stays saturated, so a run ends
    long before x itself comes to rest.
    """
    held = (abs(x) >= 1) & (np.sign(x) * drive >= network.decay)
    at_rest = abs(drive - network.decay * x) <= AT_REST * network.decay
    return (held | at_rest).all(axis=1)


def euler(network: Network, start: Array, step: float, max_steps: int) -> Ending:
    """Follow each row of `start` by Euler steps. The ending holds the outputs sat(x)."""
    end = Ending(start.copy(), np.full(len(start), UNSETTLED), np.full(len(start), max_steps))
    running, x = np.arange(len(start)), start
    anchor, reach = x, np.zeros(len(x))
    # Transients are over in a few time constants; only then is it worth looking for cycles.
    watch = next_anchor = int(np.ceil(10 / (step * network.decay.min())))
    for count in range(max_steps + 1):
        drive = network.fields(sat(x))
        move = step * (drive - network.decay * x)
        fixed = stopped = arrived(network, x, drive)
        if count == next_anchor:
            anchor, reach, next_anchor = x, np.zeros(len(x)), 2 * count
        elif count > watch:
            distance = _distance_to_step(anchor, x, move)
            reach = np.maximum(reach, distance)
            stopped = fixed | (distance < 1e-3 * reach)
        if stopped.any():
            done = running[stopped]
            end.states[done], end.steps[done] = x[stopped], count
            end.kind[done] = np.where(fixed[stopped], FIXED, CYCLE)
            running, reach = running[~stopped], reach[~stopped]
            x, move, anchor = x[~stopped], move[~stopped], anchor[~stopped]
        if not len(running) or count == max_steps:
            break
        x = x + move
    end.states[running] = x
    return end._replace(states=sat(end.states))


def _distance_to_step(point: Array, x: Array, move: Array) -> Array:
    """How near each segment from x to x + move comes to its point."""
    along = ((point - x) * move).sum(axis=1) / np.maximum((move * move).sum(axis=1), 1e-300)
    return np.linalg.norm(x + along.clip(0, 1)[:, None] * move - point, axis=1)
