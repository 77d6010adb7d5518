"""The values that each weight may take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.model.patterns import numbers
from amopt.model.spec import Spec
from amopt.model.structure import check_entries, square_table, with_hidden
from amopt.typedefs import Array, Matrix

TABLES = ("mask", "signs", "lower", "upper", "fixed")
SUM_TOLERANCE = 1e-9  # relative; a limit on a sum of weights cannot hold to the last bit
BOUNDS = ("lower", "upper", "fixed")  # tables in which NaN says nothing


def settled_table(given: Any, name: str, n: int, hidden: int = 0) -> Matrix:
    """An option that gives a number for each weight. An n×n table leaves hidden neurons free."""
    size, what = n + hidden, f"`{name}`"
    if name in BOUNDS:
        table = numbers(np.ma.filled(given, np.nan) if np.ma.isMA(given) else given, what)
        table = np.full((size, size), table) if table.ndim == 0 else table
        square_table(np.isnan(table), n, what, hidden)
        return np.pad(table, (0, size - len(table)), constant_values=np.nan)
    table = square_table(given, n, what, hidden)
    check_entries(table, (0, 1) if name == "mask" else (-1, 0, 1), what)
    if name == "mask":
        return with_hidden(table, size - table.shape[0])
    table.resize(size, size)
    return table


def weight_range(spec: Spec, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The least and greatest value of these entries of `weights`, were they allowed to exist."""
    lower, upper = (np.full(len(rows), side * spec.weight_bound) for side in (-1.0, 1.0))
    if spec.signs is not None and len(rows):
        signs = spec.signs[rows, columns] * (rows != columns)
        lower[signs > 0], upper[signs < 0] = 0, 0
    for table in (spec.lower, spec.fixed):
        lower = lower if table is None else np.fmax(lower, table[rows, columns])
    for table in (spec.upper, spec.fixed):
        upper = upper if table is None else np.fmin(upper, table[rows, columns])
    return lower, upper


def demanded(spec: Spec, n: int) -> tuple[Array, Array]:
    """The rows and columns of the weights whose tables keep them from being absent."""
    tables = [table for name in BOUNDS if (table := getattr(spec, name)) is not None]
    if not tables:
        return np.zeros(0, int), np.zeros(0, int)
    rows, columns = np.nonzero(~np.isnan(tables).all(axis=0))
    lower, upper = weight_range(spec, rows, columns)
    absent = spec.leak * ((rows == columns) & (rows < n))
    needed = (lower > absent) | (upper < absent)
    return rows[needed], columns[needed]


@dataclass(frozen=True, eq=False)
class Scale:
    """Values that a weight can take: these `levels`, sorted, or else all whole numbers."""

    levels: Array | None = None

    def above(self, values: Array) -> Array:
        """The least such value that is not below each one, or infinity."""
        if self.levels is None:
            return np.ceil(values)
        return np.append(self.levels, np.inf)[np.searchsorted(self.levels, values)]

    def below(self, values: Array) -> Array:
        return -Scale(None if self.levels is None else -self.levels[::-1]).above(-values)

    def nearest(self, values: Array) -> Array:
        if self.levels is None:
            return np.ceil(values - 0.5) + 0.0
        above, below = self.above(values), self.below(values)
        return np.where(above - values < values - below, above, below) + 0.0

    @property
    def step(self) -> float | None:
        """The spacing, if it is even."""
        gaps = np.ones(1) if self.levels is None else np.diff(self.levels)
        return float(gaps[0]) if len(gaps) and np.allclose(gaps, gaps[0], 1e-12, 0) else None


def scales(spec: Spec) -> tuple[Scale | None, Scale | None, Scale | None]:
    """The scales of weights off the diagonal, on it, and of biases. None is the real line."""
    whole = Scale() if spec.whole else None
    if not spec.levels:
        return whole, whole, whole
    # No connection, and no self-feedback, are not levels that the hardware has to offer.
    links = np.unique([*spec.levels, *[0.0] * spec.chooses_connections])
    return Scale(links), Scale(np.unique([*spec.levels, spec.leak])), whole


def no_value(row: int, column: int) -> InputError:
    return InputError(
        f"no value is left for the weight in row {row}, column {column}: `max_weight`, its own "
        "bounds, sign, fixed value and levels, and those of weights tied to it, do not all agree"
    )
