"""What a network makes of probes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amopt.core import dynamics, flow
from amopt.core.dynamics import Ending, Gates
from amopt.core.errors import InputError
from amopt.core.network import Network
from amopt.core.patterns import Patterns, find_rows, numbers, stray_value
from amopt.core.progress import logger
from amopt.core.settings import RecallOptions
from amopt.core.shown import Shown
from amopt.core.types import Array

OUTCOMES = ("pattern", "spurious", "cycle", "unsettled")
MAX_STEPS = 1000  # of a network in discrete time


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Shown):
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


class Trajectory(NamedTuple):
    """One run: its `states` x, a row for each of its `times`."""

    times: Array
    states: Array


def recall(network: Network, probes: Any, **options: Any) -> Recall:
    """Run probes, in one batch, until each reaches a fixed point or a cycle."""
    start = _start(network, probes)
    end = run(network, start.reshape(-1, network.n), RecallOptions.parse(**options))
    reached = reached_patterns(network, end)
    outcomes = np.array(OUTCOMES)[np.where(reached >= 0, 0, end.kind + 1)]
    states = end.states if network.graded else dynamics.coded(network, end.states).astype(int)
    labels = getattr(probes, "labels", ())
    return Recall(start, states.reshape(start.shape), outcomes, reached, end.steps, network, labels)


def trajectory(network: Network, probe: Any, **options: Any) -> Trajectory:
    """Every state on the way from one probe to its end."""
    start, settings = _start(network, probe).reshape(-1, network.n), RecallOptions.parse(**options)
    if len(start) > 1:
        raise InputError(f"a trajectory starts from one probe, and there are {len(start)}")
    times, states = [0.0], [start]
    steps = run(network, start, settings).steps[0]
    if network.dynamics == "cnn":
        advance = _integrator(network, start[0], settings)
        for _ in range(steps):
            x = states[-1]
            move, step = advance(x, flow.velocity(network, x))
            times.append(times[-1] + step)
            states.append(x + move)
    else:
        update = _update(network, settings)
        for count in range(steps):
            times.append(count + 1)
            x = update(states[-1] if network.graded else states[-1] > 0)
            states.append(x if network.graded else dynamics.coded(network, x))
    return Trajectory(np.array(times), np.concatenate(states))


def run(network: Network, start: Array, options: RecallOptions) -> Ending:
    """Run (k, n) states under the network's own dynamics. Hopfield runs end in booleans."""
    options.check_fits(network.dynamics)
    if network.dynamics != "cnn":
        start = start if network.graded else start > 0
        return dynamics.iterate(_update(network, options), start, options.max_steps or MAX_STEPS)
    # Adaptive runs go one by one: in a batch, each would pay for every other's kinks.
    batches = start[:, None] if options.integrator == "adaptive" else [start]
    ends = [
        flow.follow(network, batch, _integrator(network, batch[0], options), options.max_steps)
        for batch in batches
    ]
    return Ending(*map(np.concatenate, zip(*ends, strict=True)))


def reached_patterns(network: Network, end: Ending) -> Array:
    """The pattern at which each run came to rest, or -1."""
    at_corner = end.kind == dynamics.FIXED
    if network.graded:
        at_corner &= (abs(end.states) > 1 - 1e-6).all(axis=1)
    return np.where(at_corner, find_rows(end.states > 0, network.memories.on), -1)


def _update(network: Network, options: RecallOptions) -> dynamics.Update:
    if network.graded:
        return dynamics.in_a_box(network)
    gates = Gates.of(network)
    if options.update == "async":
        return gates.one_at_a_time(np.random.default_rng(options.seed).permutation(network.n))
    return gates.all_at_once


def _integrator(network: Network, start: Array, options: RecallOptions) -> flow.Integrator:
    if options.integrator == "adaptive":
        return flow.adaptive(network, start)
    if (options.step or 0) * network.decay.max() > 1:
        raise InputError(f"a `step` over {1 / network.decay.max():g} is unstable for this network")
    return flow.euler(options.step or flow.stable_step(network))


def _start(network: Network, probes: Any) -> Array:
    """Probes in the network's coding. Only graded networks take values in between."""
    values = numbers(probes, "probes")
    grid = probes.shape if isinstance(probes, Patterns) else values.shape[1:]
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
        if network.graded and (values == 0).any():
            logger.info("the probes hold only 0 and 1, so 0 is read as off (-1)")
        if names := getattr(probes, "names", ()):
            values = values[:, network.memories.order_of(names)]
        return dynamics.coded(network, values > 0)
    if not network.graded or not (abs(values) < 1e9).all():
        raise InputError(f"probe {stray[0]}, neuron {stray[1]}: {stray[2]}")
    return values
