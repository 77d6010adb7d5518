"""What a network makes of probes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from amopt.analysis.noise import damaged
from amopt.analysis.probes import as_bipolar, closeness, rounded
from amopt.analysis.verify import followed
from amopt.dynamics import KINDS
from amopt.dynamics.base import FIXED, Ending, Watch
from amopt.errors import InputError
from amopt.model.network import Network
from amopt.model.sequences import ahead
from amopt.model.settings import RecallOptions
from amopt.model.shown import Shown
from amopt.model.states import find_rows
from amopt.runtime.threads import running
from amopt.typedefs import Array, Noise

OUTCOMES = ("pattern", "spurious", "cycle", "unsettled")
SATURATED = 1e-6  # an output this near ±1 is there


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Shown):
    """Where probes ended. NumPy reads it as `states`.

    Attributes
    ----------
    probes, states
        The first and last states, with NaN for unknown cells, shaped as the probes were given. For
        a cellular network the last state is the output sat(x).
    outcomes
        For each probe: "pattern", "spurious" (another fixed point), "cycle", or "unsettled" if it
        was still moving at the last step.
    reached
        For each probe, the row of `network.patterns` that it reached, or -1. A run that is on a
        sequence at its last step has reached that state, and its outcome is "pattern".
    steps
        For each probe, the updates, sweeps or integration steps that it took.
    periods
        For each probe that ended in a cycle, its length in steps, or in time for a cellular
        network; otherwise 0.
    sources
        If amopt damaged the patterns itself, the row that each probe came from.
    """

    probes: Array
    states: Array
    outcomes: Array
    reached: Array
    steps: Array
    network: Network
    periods: Array
    labels: tuple[str, ...] = ()
    sources: Array | None = None

    @cached_property
    def nearest(self) -> Array:
        """For each probe, the pattern that is nearest to its last state."""
        return closeness(self._signs, self.network.memories.signs).argmax(axis=1)

    @property
    def wrong(self) -> list[list[int]]:
        """For each probe, the cells in which its last state is not that pattern's."""
        errors = abs(self._signs - self.network.memories.signs[self.nearest])
        return [np.flatnonzero(row > SATURATED).tolist() for row in errors]

    @property
    def came_back(self) -> Array | None:
        """With `sources`: which probes ended in their own pattern, or in step with a sequence."""
        if self.sources is None:
            return None
        return in_step(self.network, self.sources, self.reached, self.steps) & (self.sources >= 0)

    @property
    def _signs(self) -> Array:
        states = self.states.reshape(len(self.reached), -1) * 1.0
        return self.network.system.bipolar(states)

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
    found = _recall(network, as_bipolar(network, probes), options)
    return replace(found, labels=getattr(probes, "labels", ()))


def _recall(network: Network, start: Array, options: dict[str, Any]) -> Recall:
    system = network.system
    end = run(network, start.reshape(-1, network.n), RecallOptions.parse(**options))
    reached = reached_patterns(network, end)
    outcomes = np.array(OUTCOMES)[np.where(reached >= 0, 0, end.kind + 1)]
    states = system.coded(end.states).astype(float if network.graded else int).reshape(start.shape)
    return Recall(system.coded(start), states, outcomes, reached, end.steps, network, end.period)


def trajectory(network: Network, probe: Any, **options: Any) -> Trajectory:
    """Every state on the way from one probe to its end."""
    start = as_bipolar(network, probe).reshape(-1, network.n)
    if len(start) > 1:
        raise InputError(f"a trajectory starts from one probe, and there are {len(start)}")
    seen = [(0.0, np.nan_to_num(start))]
    run(network, start, RecallOptions.parse(**options), lambda *step: seen.append(step))
    times, states = zip(*seen, strict=True)
    return Trajectory(np.cumsum(times), network.system.coded(np.concatenate(states)))


def run(network: Network, start: Array, options: RecallOptions, watch: Watch = None) -> Ending:
    """Run (k, n) bipolar states under the network's own dynamics."""
    check_fits(network, options)
    return network.playback.run(start, options, watch)


def check_fits(network: Network, options: RecallOptions) -> None:
    if options.update == "async" and network.memories.has_steps:
        raise InputError("a sequence needs `update` sync: a step changes all the neurons at once")
    for owner, kind in KINDS.items():
        for name in set(kind.options) - set(network.system.options):
            if getattr(options, name) is not None:
                raise InputError(
                    f"`{name}` is for {owner} networks, and this one is {network.dynamics}"
                )


def reached_patterns(network: Network, end: Ending) -> Array:
    """The pattern at which each run came to rest, or the step that it was on; or -1."""
    counts = (end.kind == FIXED) | network.memories.has_steps
    if network.graded:
        counts &= (abs(end.states) > 1 - SATURATED).all(axis=1)
    return np.where(counts, find_rows(network.system.corners(end.states), network.memories.on), -1)


def in_step(network: Network, sources: Array, reached: Array, steps: Array) -> Array:
    """Whether runs that `reached` these rows are where their sources lead, and will stay so."""
    memories = network.memories
    if not memories.has_steps:
        return np.asarray((reached == memories.first_rows[sources]) & (reached >= 0))
    following = np.append(memories.following, -1)
    strays = np.append(~followed(network) & memories.goals.any(axis=1), False)
    jump, waits = following, len(memories) * (following[reached] == reached)  # at a fixed point
    for _ in range(len(memories).bit_length()):
        strays, jump = strays | strays[jump], jump[jump]
    return (reached == ahead(memories, sources, steps + waits)) & (reached >= 0) & ~strays[reached]


def recall_damaged(
    network: Network, probes: Any, damage: tuple[Noise, float], **options: Any
) -> Recall:
    """Damage the probes, or else the network's own patterns, and run them."""
    memories, (noise, level) = network.memories, damage
    clean = (
        memories.signs * 1.0
        if probes is None
        else as_bipolar(network, probes).reshape(-1, network.n)
    )
    rng = np.random.default_rng(RecallOptions.parse(**options).seed)
    found = _recall(network, rounded(network, damaged(clean, noise, level, memories, rng)), options)
    labels = memories.labels if probes is None else getattr(probes, "labels", ())
    sources = find_rows(network.system.corners(np.nan_to_num(clean)), memories.on)
    return replace(found, labels=labels, sources=sources)


def commonest_spurious(network: Network, probes: Array, most: int) -> tuple[Array, Array]:
    """The fixed points other than patterns that most probes end in, and the share that does."""
    end = run(network, probes, RecallOptions(max_steps=2 * network.system.usual_steps))
    astray = end.states[(end.kind == FIXED) & (reached_patterns(network, end) < 0)]
    states, counts = np.unique(
        astray.round(2 if network.graded else 12), axis=0, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")[:most]
    return states[order], counts[order] / len(probes)
