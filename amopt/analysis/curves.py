"""Recall against noise: sampled, and proved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amopt.analysis.noise import Faults, damaged, true_level
from amopt.analysis.probes import closeness
from amopt.analysis.recall import in_step, reached_patterns, run
from amopt.analysis.sampling import Share
from amopt.model.network import Network
from amopt.model.settings import RecallOptions
from amopt.model.structure import padded_rows
from amopt.runtime.progress import report
from amopt.typedefs import Array, Noise

PROBES_A_COPY = 20
LIKELY = 8  # neurons that are tried first against the worst flips
LEVELS = {
    "flips": (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4),
    "erasures": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8),
    "occlusion": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8),
    "gaussian": (0.25, 0.5, 0.75, 1.0, 1.5, 2.0),
    "uniform": (0.5, 1.0, 1.25, 1.5, 2.0, 3.0),
}


class RecallPoint(NamedTuple):
    """The share of probes that end in their own pattern, and that a nearest-pattern lookup gets.

    Where `level` is a share of the cells, it is the share that was really hit.
    """

    noise: Noise
    level: float
    recall: Share
    ceiling: Share


def recall_curve(
    network: Network,
    levels: Sequence[float] | None,
    noise: Noise,
    samples: int,
    options: RecallOptions,
) -> tuple[RecallPoint, ...]:
    levels = list(dict.fromkeys(true_level(x, noise, network.n) for x in levels or LEVELS[noise]))
    points = []
    for done, level in enumerate(levels):
        report("measuring recall", done, len(levels))
        points.append(recall_point(network, level, noise, samples, options))
    return tuple(points)


def recall_point(
    network: Network,
    level: float,
    noise: Noise,
    samples: int,
    options: RecallOptions,
    faults: Faults | None = None,
) -> RecallPoint:
    """The probes depend on the patterns and the seed alone, so networks compare on equal terms."""
    rng = np.random.default_rng(options.seed)
    rows = rng.permutation(network.memories.asked)
    patterns = network.memories[rows]
    source = np.arange(samples) % len(rows)
    probes = damaged(patterns.signs[source], noise, level, patterns, rng)
    hits = recalled(network, probes, (np.arange(samples), rows[source]), options, faults)
    nearest = nearest_patterns(probes, patterns.signs)
    lookup = nearest[np.arange(samples), source] / nearest.sum(axis=1)  # a tie is a fair guess
    rate = Share.of(hits.sum(), samples)
    if faults:
        copy = np.arange(samples) // PROBES_A_COPY
        rate = Share.of_groups(np.bincount(copy, hits), np.bincount(copy))
    return RecallPoint(
        noise, true_level(level, noise, network.n), rate, Share.of(lookup.sum(), samples)
    )


def recalled(
    network: Network,
    probes: Array,
    wanted: tuple[Array, ...],
    options: RecallOptions,
    faults: Faults | None = None,
) -> Array:
    """Whether each probe ends in a pattern that is `wanted`, or in step with the sequence from it.

    `wanted` is probes and patterns, in pairs. With `faults`, each few probes get a faulty copy.
    """
    rng, few = np.random.default_rng([options.seed, 2]), PROBES_A_COPY if faults else len(probes)
    (probe, row), hits = wanted, np.zeros(len(probes), bool)
    for first in range(0, len(probes), few):
        copy = faults.copy(rng) if faults else network
        end = run(copy, probes[first : first + few], options)
        own = (probe >= first) & (probe < first + few)
        reached, at = reached_patterns(copy, end), probe[own] - first
        hits[probe[own][in_step(copy, row[own], reached[at], end.steps[at])]] = True
    return hits


def nearest_patterns(probes: Array, signs: Array) -> Array:
    """(probes, patterns): which patterns are nearest to each probe's known cells."""
    near = closeness(probes, signs)
    return near >= near.max(axis=1, keepdims=True) - 1e-9


def repaired_flips(network: Network) -> Array:
    """For each pattern, the most flips that one synchronous step repairs wherever they fall.

    It is -1 for a pattern that is no fixed point. Each neuron is tried against the flips that
    hurt it most, so the figure is exact. Hidden neurons must keep their code, so with them it is
    a lower bound.
    """
    gates = network.system.gates
    columns, weights = padded_rows(gates.weights[:, : network.n])
    radii, top, largest = [], gates.top, gates.top * abs(weights).max(axis=1)

    def radius(on: Array, neurons: Array, sides: Array, margins: Array) -> int:
        own, heard = sides[:, None] * weights[neurons], on[columns[neurons]]
        harm = np.maximum(own * heard, own * (heard - top))  # of a move to either outer state
        worst = np.cumsum(np.sort(harm, axis=1)[:, ::-1], axis=1)
        breaks = (worst >= margins[:, None]).any(axis=0)
        return int(breaks.argmax()) if breaks.any() else network.n

    states, goals = network.corners.on * 1.0, network.corners.goals
    for on, goal, sums in zip(states, goals, states @ gates.weights.T + gates.offset, strict=True):
        is_high, neurons = np.nonzero([goal > 0, (goal != 0) & (goal < top)])
        sides, level = 1.0 - 2 * is_high, goal.clip(min=0)
        ends = np.array([gates.thresholds(level), gates.thresholds(level + 1)])
        margins = sides * (sums[neurons] - ends[is_high, neurons])
        if not len(margins) or margins.min() <= 0:
            radii.append(-1)
            continue
        # No flip does more harm than the largest weight, so most neurons need no look.
        fewest = margins / largest[neurons].clip(min=1e-30)
        likely = np.argsort(fewest)[:LIKELY]
        at = fewest <= radius(on, neurons[likely], sides[likely], margins[likely])
        at[likely] = True
        radii.append(radius(on, neurons[at], sides[at], margins[at]))
    return np.array(radii)
