"""Probes as runs take them: bipolar, with NaN for unknown cells."""

from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.model.greys import LIGHTNESS, are_levels, banded
from amopt.model.network import Network
from amopt.model.patterns import Patterns, numbers, stray_value
from amopt.runtime.progress import logger
from amopt.typedefs import Array


def as_bipolar(network: Network, probes: Any) -> Array:
    """From a user's probes. Only graded and multilevel networks take values between states."""
    values = numbers(probes, "probes")
    grid = probes.shape if hasattr(probes, "labels") else values.shape[1:]
    if grid and len(grid) == 2 and network.shape and tuple(grid) != network.shape:
        raise InputError(
            f"the probes are {grid[0]}x{grid[1]} pictures, and the network's patterns are "
            f"{network.shape[0]}x{network.shape[1]}"
        )
    single = values.ndim == 1 or values.shape == network.shape
    size = values.size if single else int(np.prod(values.shape[1:]))
    if size != network.n or not values.size:
        raise InputError(f"a probe has {size} values, and the network has {network.n} neurons")
    if names := getattr(probes, "names", ()):
        values = values[:, network.memories.order_of(names)]
    if network.neuron_levels:
        return network.system.bipolar(
            _in_levels(values, network.memories, getattr(probes, "is_image", False))
        )
    known = np.where(np.isnan(values), 1, values)
    if not (stray := stray_value(known.reshape(-1, network.n))):
        if network.graded and (values == 0).any():
            logger.info("the probes hold only 0 and 1, so 0 is read as off (-1)")
        return np.where(values == 0, -1.0, values)
    if not network.graded or not (abs(known) < 1e9).all():
        raise InputError(f"probe {stray[0]}, neuron {stray[1]}: {stray[2]}")
    return values


def _in_levels(values: Array, memories: Patterns, is_image: bool) -> Array:
    """Probes may be in levels, or in the greys that were cut into those: whichever fits better."""
    flat, top = values.reshape(-1, memories.n), memories.top
    for probe, neuron in np.argwhere(abs(flat) > 1e9)[:1]:
        raise InputError(f"probe {probe}, neuron {neuron}: {flat[probe, neuron]:g} is not a level")

    def distance(levels: Array) -> float:
        return float(
            np.nansum(levels**2) / 2 - closeness(levels, memories.values).max(axis=1).sum()
        )

    scales = [memories.greys] if memories.greys else []
    if is_image:
        scales += [(255 * low, 255 * high) for low, high in scales if high <= 1] + [LIGHTNESS]
    readings = [banded(flat, top + 1, scale) for scale in scales]
    if not is_image or are_levels(flat, top + 1):
        readings.insert(0, flat)
    if (best := min(readings, key=distance)) is not flat:
        logger.info("the probes are read as greys, and cut into bands")
        return best.reshape(values.shape)
    if (known := flat[~np.isnan(flat)]).size and not -top <= known.mean() <= 1.5 * top:
        raise InputError(
            f"the probes run from {known.min():g} to {known.max():g}, and this network's levels "
            f"from 0 to {top}; put them on that scale"
        )
    return values


def rounded(network: Network, probes: Array) -> Array:
    """Bipolar probes as the network sees them: a Hopfield network, as its nearest states."""
    if network.graded:
        return probes
    corners = network.system.corners(np.nan_to_num(probes))
    return np.where(np.isnan(probes), np.nan, network.system.gates.bipolar(corners))


def closeness(probes: Array, signs: Array) -> Array:
    """(probes, patterns): minus half the squared distance over the known cells, plus a constant."""
    unknown = np.isnan(probes)
    if not unknown.any():
        return probes @ signs.T - (signs**2).sum(axis=1) / 2
    return np.where(unknown, 0, probes) @ signs.T - (~unknown).astype(probes.dtype) @ signs.T**2 / 2
