"""What a network makes of probes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amopt.dynamics import KINDS
from amopt.dynamics.base import FIXED, Ending, Watch
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.patterns import Patterns, find_rows, numbers, stray_value
from amopt.model.settings import RecallOptions
from amopt.model.shown import Shown
from amopt.runtime.progress import logger
from amopt.runtime.threads import running
from amopt.typedefs import Array

OUTCOMES = ("pattern", "spurious", "cycle", "unsettled")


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


@running()
def recall(network: Network, probes: Any, **options: Any) -> Recall:
    """Run probes, in one batch, until each reaches a fixed point or a cycle."""
    start, system = _start(network, probes), network.system
    end = run(network, start.reshape(-1, network.n), RecallOptions.parse(**options))
    reached = reached_patterns(network, end)
    outcomes = np.array(OUTCOMES)[np.where(reached >= 0, 0, end.kind + 1)]
    states = system.coded(end.states).astype(float if network.graded else int).reshape(start.shape)
    labels = getattr(probes, "labels", ())
    return Recall(system.coded(start), states, outcomes, reached, end.steps, network, labels)


def trajectory(network: Network, probe: Any, **options: Any) -> Trajectory:
    """Every state on the way from one probe to its end."""
    start = _start(network, probe).reshape(-1, network.n)
    if len(start) > 1:
        raise InputError(f"a trajectory starts from one probe, and there are {len(start)}")
    seen = [(0.0, np.nan_to_num(start))]
    run(network, start, RecallOptions.parse(**options), lambda *step: seen.append(step))
    times, states = zip(*seen, strict=True)
    return Trajectory(np.cumsum(times), network.system.coded(np.concatenate(states)))


def run(network: Network, start: Array, options: RecallOptions, watch: Watch = None) -> Ending:
    """Run (k, n) bipolar states under the network's own dynamics."""
    check_fits(network, options)
    return network.system.run(start, options, watch)


def check_fits(network: Network, options: RecallOptions) -> None:
    for owner, kind in KINDS.items():
        for name in set(kind.options) - set(network.system.options):
            if getattr(options, name) is not None:
                raise InputError(
                    f"`{name}` is for {owner} networks, and this one is {network.dynamics}"
                )


def reached_patterns(network: Network, end: Ending) -> Array:
    """The pattern at which each run came to rest, or -1."""
    at_corner = (end.kind == FIXED) & (abs(end.states) > 1 - 1e-6).all(axis=1)
    return np.where(at_corner, find_rows(end.states > 0, network.memories.on), -1)


def _start(network: Network, probes: Any) -> Array:
    """Bipolar probes. Only graded networks take values in between."""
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
        return np.where(values > 0, 1.0, -1.0)
    if not network.graded or not (abs(values) < 1e9).all():
        raise InputError(f"probe {stray[0]}, neuron {stray[1]}: {stray[2]}")
    return values
