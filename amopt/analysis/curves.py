"""Recall against noise: sampled, and proved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amopt.analysis.noise import Faults, damaged, true_level
from amopt.analysis.recall import closeness, in_step, reached_patterns, run
from amopt.analysis.sampling import Share
from amopt.model.network import Network
from amopt.model.settings import RecallOptions
from amopt.model.structure import padded_rows
from amopt.runtime.progress import report
from amopt.typedefs import Array, Noise

PROBES_A_COPY = 20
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
    radii, top = [], gates.top
    for on, goal in zip(network.corners.on * 1.0, network.corners.goals, strict=True):
        sums, level = gates.weights @ on + gates.offset, goal.clip(min=0)
        moves = -weights * on[columns], weights * (top - on[columns])  # to either outer state
        low, high = goal > 0, (goal != 0) & (goal < top)
        margin = np.append(
            (sums - gates.thresholds(level))[low], (gates.thresholds(level + 1) - sums)[high]
        )
        harm = np.vstack([-np.minimum(*moves)[low], np.maximum(*moves)[high]])
        worst = np.cumsum(np.sort(harm, axis=1)[:, ::-1], axis=1)
        breaks = (worst >= margin[:, None]).any(axis=0)
        is_lost = not len(margin) or margin.min() <= 0
        radii.append(-1 if is_lost else breaks.argmax() if breaks.any() else network.n)
    return np.array(radii)
