"""From greys to the levels of multilevel neurons."""

import numpy as np

from amopt.errors import InputError
from amopt.model.states import distinct_rows
from amopt.runtime.progress import logger
from amopt.typedefs import Array
from amopt.words import counted

Scale = tuple[float, float]  # the greys at the far ends of the lowest band and of the highest
LIGHTNESS = (255.0, 0.0)  # of images: the darker, the higher the level


SLIP_FROM = 12  # values, among which a single one that is no level is a slip and no grey


def are_levels(values: Array, count: int) -> bool:
    return bool(_is_level(values, count).all())


def _is_level(values: Array, count: int) -> Array:
    return (values == values.round()) & (values >= 0) & (values < count)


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
    is_level = _is_level(values, count)
    if is_level.all():
        return values.astype(np.uint8), None
    if (~is_level).sum() == 1 and values.size >= SLIP_FROM and np.ptp(values[is_level]):
        row, column = np.argwhere(~is_level)[0]
        raise InputError(
            f"pattern {row}, neuron {column}: {values[row, column]:g} is the only value that "
            f"is not "
            f"a level from 0 to {count - 1}; mend it, or raise `neuron_levels`"
        )
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise InputError(f"every grey is {low:g}, so there are no bands to cut")
    if not scale or not np.ptp(banded(values, count, scale)):  # as in a 12-bit or a 0-to-1 image
        scale = (high, low) if scale else (low, high)
    levels = banded(values, count, scale).astype(np.uint8)
    lost = len(np.unique(values, axis=0)) - len(distinct_rows(levels))
    logger.info(
        f"greys were cut into {count} equal bands: {scale[0]:.4g} is level 0, and "
        f"{scale[1]:.4g} is "
        f"level {count - 1}"
        + f"; that makes {counted(lost, 'pattern')} equal to others"
        * bool(lost)
    )
    return levels, scale
