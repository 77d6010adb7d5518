"""Small tools for long vectors."""

import numpy as np

from amopt.typedefs import Array

ODD = np.uint64(0x9E3779B97F4A7C15)  # a multiplier that mixes bits well


def least(values: Array, part: Array, parts: int) -> Array:
    """The least value in each part; infinity for a part with none."""
    result = np.full(parts, np.inf)
    np.minimum.at(result, part, values)
    return result


def compact(values: Array) -> Array:
    """The same values. If all are equal, as a read-only array that takes no memory."""
    is_constant = len(values) > 2**20 and values.min() == values.max()
    return np.broadcast_to(values[0], len(values)) if is_constant else values


def hashed(*columns: Array) -> Array:
    """One 64-bit key for each row of these columns of numbers. Sums of keys are keys of sets."""
    keys = np.full(len(columns[0]), ODD)
    for column in columns:
        keys = (keys ^ (column + 0.0).view(np.uint64)) * ODD
        keys ^= keys >> np.uint64(29)
    return keys * ODD


def best_gains(pull: Array, lower: Array, upper: Array) -> Array:
    """The most that each variable can add to pull·v within its bounds. Their sum is a bound."""
    return np.maximum(pull * lower, pull * upper)
