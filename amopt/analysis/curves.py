"""Recall against noise: sampled, and proved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amopt.analysis.recall import reached_patterns, run
from amopt.analysis.sampling import Share, flip_count, noisy_probes
from amopt.model.network import Network
from amopt.model.settings import RecallOptions
from amopt.model.structure import padded_rows
from amopt.runtime.progress import report
from amopt.typedefs import Array, Noise

LEVELS = {
    "flips": (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4),
    "gaussian": (0.25, 0.5, 0.75, 1.0, 1.5, 2.0),
    "uniform": (0.5, 1.0, 1.25, 1.5, 2.0, 3.0),
}


class RecallPoint(NamedTuple):
    """The share of probes that end in their own pattern, and that a nearest-pattern lookup gets.

    For flips, `level` is the share of the bits that were really flipped.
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
    levels = levels or LEVELS[noise]
    if noise == "flips":
        levels = list(dict.fromkeys(flip_count(x, network.n) / network.n for x in levels))
    points = []
    for done, level in enumerate(levels):
        report("measuring recall", done, len(levels))
        points.append(recall_point(network, level, noise, samples, options))
    return tuple(points)


def recall_point(
    network: Network, level: float, noise: Noise, samples: int, options: RecallOptions
) -> RecallPoint:
    """The probes depend on the patterns and the seed alone, so networks compare on equal terms."""
    rng = np.random.default_rng(options.seed)
    rows = rng.permutation(network.memories.distinct)
    patterns = network.memories[rows]
    probes, source = noisy_probes(patterns, level, samples, noise, rng)
    hits = reached_patterns(network, run(network, probes, options)) == rows[source]
    overlap = probes @ patterns.signs.T
    nearest = overlap == overlap.max(axis=1, keepdims=True)
    lookup = nearest[np.arange(samples), source] / nearest.sum(axis=1)  # a tie is a fair guess
    if noise == "flips":
        level = flip_count(level, network.n) / network.n
    return RecallPoint(noise, level, Share.of(hits.sum(), samples), Share.of(lookup.sum(), samples))


def repaired_flips(network: Network) -> Array:
    """For each pattern, the most flips that one synchronous step repairs wherever they fall.

    It is -1 for a pattern that is no fixed point. Each neuron is tried against the flips that
    hurt it most, so the figure is exact.
    """
    gates = network.system.gates
    columns, weights = padded_rows(gates.weights)
    radii = []
    for on in network.memories.on:
        sign = np.where(on, 1.0, -1.0)
        margin = sign * (gates.weights @ on.astype(float) + gates.offset)
        harm = (sign[:, None] * weights * sign[columns]).clip(min=0)
        worst = np.cumsum(np.sort(harm, axis=1)[:, ::-1], axis=1)
        breaks = (worst >= margin[:, None]).any(axis=0)
        radii.append(-1 if margin.min() <= 0 else breaks.argmax() if breaks.any() else network.n)
    return np.array(radii)
