"""What a network makes of probes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amopt.core import dynamics, flow
from amopt.core.errors import InputError
from amopt.core.network import Network
from amopt.core.patterns import Patterns, find_rows, numbers, stray_value
from amopt.core.settings import RecallOptions
from amopt.core.types import Array

OUTCOMES = ("pattern", "spurious", "cycle", "unsettled")
MAX_STEPS = 1000  # of a network in discrete time


@dataclass(frozen=True, eq=False, repr=False)
class Recall:
    """Where probes ended. NumPy reads it as `states`.

    Attributes
    ----------
    probes, states
        The first and last states, shaped as the probes were given. For a cellular network the
        last state is the output sat(x).
    outcomes
        For each probe: "pattern", "spurious" (another fixed point), "cycle", or "unsettled" if it
        was still moving at the last step.
    reached
        For each probe, the row of `network.patterns` that it reached, or -1.
    steps
        For each probe, the updates, sweeps or integration steps that it took.
    """

    probes: Array
    states: Array
    outcomes: Array
    reached: Array
    steps: Array
    network: Network
    labels: tuple[str, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        return {outcome: int((self.outcomes == outcome).sum()) for outcome in OUTCOMES}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.states, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Recall: {', '.join(f'{n} {name}' for name, n in self.counts.items() if n)}>"


def recall(network: Network, probes: Any, **options: Any) -> Recall:
    """Run probes, in one batch, until each reaches a fixed point or a cycle."""
    start = _start(network, probes)
    end = run(network, start.reshape(-1, network.n), RecallOptions.parse(**options))
    reached = reached_patterns(network, end)
    outcomes = np.array(OUTCOMES)[np.where(reached >= 0, 0, end.kind + 1)]
    states = end.states if network.graded else end.states.astype(int)
    labels = getattr(probes, "labels", ())
    return Recall(start, states.reshape(start.shape), outcomes, reached, end.steps, network, labels)


def run(network: Network, start: Array, options: RecallOptions) -> dynamics.Ending:
    """Run (k, n) states, already in the network's coding, under its own dynamics."""
    options.check_fits(network.dynamics)
    if network.dynamics == "cnn":
        step = options.step or flow.stable_step(network)
        horizon = int(flow.HORIZON / (step * network.decay.min()))
        return flow.euler(network, start, step, options.max_steps or horizon)
    if options.update == "async":
        order = np.random.default_rng(options.seed).permutation(network.n)
        update = dynamics.one_at_a_time(network, order)
    else:
        update = dynamics.all_at_once(network)
    return dynamics.iterate(update, start, options.max_steps or MAX_STEPS)


def reached_patterns(network: Network, end: dynamics.Ending) -> Array:
    """The pattern at which each run came to rest, or -1."""
    at_corner = end.kind == dynamics.FIXED
    if network.graded:
        at_corner &= (abs(end.states) > 1 - 1e-6).all(axis=1)
    return np.where(at_corner, find_rows(end.states > 0, network.memories.on), -1)


def _start(network: Network, probes: Any) -> Array:
    """Probes in the network's coding. Only graded networks take values in between."""
    values = numbers(probes, "probes")
    grid = getattr(probes, "shape", None) if isinstance(probes, Patterns) else values.shape[1:]
    if grid and len(grid) == 2 and network.shape and tuple(grid) != network.shape:
        raise InputError(
            f"the probes are {grid[0]}x{grid[1]} pictures, and the network's patterns are "
            f"{network.shape[0]}x{network.shape[1]}"
        )
    single = values.ndim == 1 or values.shape == network.shape
    size = values.size if single else int(np.prod(values.shape[1:]))
    if size != network.n or not values.size:
        raise InputError(f"a probe has {size} values, and the network has {network.n} neurons")
    stray = stray_value(values.reshape(-1, network.n))
    if not stray:
        return dynamics.coded(network, values > 0)
    if not network.graded or not np.isfinite(values).all():
        raise InputError(f"probe {stray[0]}, neuron {stray[1]}: {stray[2]}")
    return values
