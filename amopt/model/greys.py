"""From greys to the levels of multilevel neurons."""

import numpy as np

from amopt.errors import InputError
from amopt.runtime.progress import logger
from amopt.typedefs import Array

Scale = tuple[float, float]  # the greys at the far ends of the lowest band and of the highest
LIGHTNESS = (255.0, 0.0)  # of images: the darker, the higher the level


def are_levels(values: Array, count: int) -> bool:
    return bool(((values == values.round()) & (values >= 0) & (values < count)).all())


def banded(values: Array, count: int, scale: Scale) -> Array:
    """The number of each value's band, among equal ones. NaN stays.

    >>> banded(np.array([0, 3, 4, 11, 12, 16]), 4, (0, 16))
    array([0., 0., 1., 2., 3., 3.])
    """
    return np.floor(count * (values - scale[0]) / (scale[1] - scale[0])).clip(0, count - 1) + 0.0


def as_levels(values: Array, count: int, scale: Scale | None = None) -> tuple[Array, Scale | None]:
    """Levels as bytes; and the scale on which they were cut, unless they were levels already."""
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(f"pattern {row}, neuron {column}: {values[row, column]:g} is not a grey")
    if not scale and are_levels(values, count):
        return values.astype(np.uint8), None
    low, high = float(values.min()), float(values.max())
    levels = banded(values, count, scale or (low, high)) if low < high else np.zeros(1)
    if not np.ptp(levels):
        raise InputError(f"the greys run from {low:.4g} to {high:.4g}, so all fall in one band")
    first, last = scale = scale or (low, high)
    logger.info(
        f"greys were cut into {count} equal bands: {first:.4g} is level 0, "
        f"and {last:.4g} is level {count - 1}"
    )
    return levels.astype(np.uint8), scale
