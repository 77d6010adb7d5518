"""The cellular network's differential equation, ẋ = −Ax + T sat(x) + I."""

from collections.abc import Callable

import numpy as np

from amopt.core.dynamics import CYCLE, FIXED, UNSETTLED, Ending
from amopt.core.network import Network
from amopt.core.types import Array

PAPER_STEP = 0.06  # Liu & Michel's
HORIZON = 200.0  # in time constants of the slowest neuron
AT_REST = 1e-7  # a speed, relative to the neuron's decay

# From states and their velocities to the states' next move, and the time that it takes.
Integrator = Callable[[Array, Array], tuple[Array, float]]


def sat(x: Array) -> Array:
    return np.clip(x, -1.0, 1.0)


def velocity(network: Network, x: Array) -> Array:
    return network.fields(sat(x)) - network.decay * x


def stiffness(network: Network) -> float:
    """About ‖T − A‖. In any region the equation is linear, in a submatrix of that."""
    linear = network.linear
    vector, norm = np.random.default_rng(0).normal(size=network.n), 0.0
    for _ in range(20):
        vector = linear.T @ (linear @ vector) / (np.linalg.norm(vector) or 1.0)
        norm = float(np.sqrt(np.linalg.norm(vector)))
    return max(norm, 2 * network.decay.max())


def stable_step(network: Network) -> float:
    """The paper's Euler step, or one short enough to follow the fastest mode closely."""
    return min(PAPER_STEP, 0.25 / stiffness(network))


def euler(step: float) -> Integrator:
    return lambda _, speed: (step * speed, step)


def adaptive(network: Network, start: Array) -> Integrator:
    """SciPy's Runge–Kutta 5(4) with error control, for one run."""
    from scipy.integrate import RK45

    # Left to itself it would hover at its limit of stability, and never come to rest.
    longest = 2 / stiffness(network)
    solver = RK45(
        lambda _, x: velocity(network, x), 0, start, np.inf, max_step=longest, rtol=1e-8, atol=1e-8
    )

    def advance(x: Array, _: Array) -> tuple[Array, float]:
        solver.step()
        return solver.y - x, solver.step_size

    return advance


def arrived(network: Network, x: Array, drive: Array) -> Array:
    """Which rows of `x` will never change their output again. `drive` is T sat(x) + I.

    A saturated neuron whose own equilibrium lies on the same side stays saturated, so a run ends
    long before x itself comes to rest.
    """
    held = (abs(x) >= 1) & (np.sign(x) * drive >= network.decay)
    at_rest = abs(drive - network.decay * x) <= AT_REST * network.decay
    return (held | at_rest).all(axis=1)


def follow(network: Network, start: Array, advance: Integrator, max_steps: int | None) -> Ending:
    """Follow each row of `start` until it arrives or repeats. The ending holds outputs, sat(x)."""
    end = Ending(start.copy(), np.full(len(start), UNSETTLED), np.zeros(len(start), int))
    running, x = np.arange(len(start)), start
    anchor, reach = x, np.zeros(len(x))
    # Transients are over in a few time constants; only then is it worth looking for cycles.
    count, time, anchor_at, watching = 0, 0.0, 10.0, False
    while True:
        drive = network.fields(sat(x))
        fixed = stopped = arrived(network, x, drive)
        last = count == max_steps if max_steps else time >= HORIZON
        if not (last or fixed.all()):
            move, step = advance(x, drive - network.decay * x)
            if time >= anchor_at:
                anchor, reach, anchor_at, watching = x, np.zeros(len(x)), 2 * anchor_at, True
            elif watching:
                distance = _distance_to_step(anchor, x, move)
                reach = np.maximum(reach, distance)
                stopped = fixed | (distance < 1e-3 * reach)
        if last or stopped.any():
            end.states[running], end.steps[running] = x, count
            end.kind[running[stopped]] = np.where(fixed[stopped], FIXED, CYCLE)
            if last or stopped.all():
                return end._replace(states=sat(end.states))
            running, reach = running[~stopped], reach[~stopped]
            x, move, anchor = x[~stopped], move[~stopped], anchor[~stopped]
        x, count, time = x + move, count + 1, time + step * network.decay.min()


def _distance_to_step(point: Array, x: Array, move: Array) -> Array:
    """How near each segment from x to x + move comes to its point."""
    along = ((point - x) * move).sum(axis=1) / np.maximum((move * move).sum(axis=1), 1e-300)
    return np.linalg.norm(x + along.clip(0, 1)[:, None] * move - point, axis=1)
