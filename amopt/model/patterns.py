"""The patterns to store, with the labels and shape that they came with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from amopt.errors import InputError
from amopt.model.greys import Scale, are_levels, as_levels
from amopt.model.shown import Shown
from amopt.model.spec import Kind
from amopt.model.states import as_goals, find_rows, row_keys
from amopt.typedefs import Array, Shape, States
from amopt.words import counted, listed

MAX_NEURONS, MAX_PATTERNS, MAX_VALUES = 2**20, 2**20, 2**27


@dataclass(frozen=True, eq=False, repr=False)
class Patterns(Shown):
    """Patterns, one a row. NumPy reads them as an (m, n) array.

    Attributes
    ----------
    on
        (m, n) booleans; with `neuron_levels`, the levels.
    states
        The coding: 0/1 (binary) or ±1 (bipolar).
    shape
        The rows and columns of a pattern as a picture, if it is one.
    labels, names
        The patterns' labels and the neurons' names, or empty.
    targets
        With sequences, (m, n): the state that each row leads to, with −1 for off; or zeros if
        nothing is asked.
    neuron_levels, greys
        For multilevel neurons: how many levels; and if greys were cut into those, the two at the
        far ends of the lowest band and of the highest.

    Examples
    --------
    >>> Patterns.of([[0, 1, 1], [1, 1, 0]]).coded("bipolar").values
    array([[-1,  1,  1],
           [ 1,  1, -1]])
    """

    on: Array
    states: States = "bipolar"
    shape: Shape | None = None
    labels: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    targets: Array | None = None
    neuron_levels: int | None = None
    greys: Scale | None = None

    def __post_init__(self) -> None:
        check_size(len(self), self.n)
        if self.shape and self.shape[0] * self.shape[1] != self.n:
            rows, columns = self.shape
            raise InputError(
                f"`shape` {rows}x{columns} has {rows * columns} cells, "
                f"and the patterns have {self.n}"
            )
        if self.targets is not None and self.targets.shape != self.on.shape:
            raise InputError("give one target for each pattern")
        if len(self.labels) not in (0, len(self)) or len(self.names) not in (0, self.n):
            raise InputError("give one label for each pattern and one name for each neuron")

    @classmethod
    def of(cls, source: Any, neuron_levels: int | None = None) -> "Patterns":
        """From an (m, n) or (m, rows, columns) array of states or greys, a DataFrame or a path."""
        if isinstance(source, Patterns):
            return source.with_levels(neuron_levels)
        if needs_reading(source):
            from amopt.io.models import Model

            given = {"neuron_levels": neuron_levels} if neuron_levels else {}
            return Model.of(source, **given).read_patterns()
        values, shape = flattened(numbers(source, "patterns"))
        if neuron_levels:
            on, greys = as_levels(values, neuron_levels)
            return cls(on, "binary", shape, neuron_levels=neuron_levels, greys=greys)
        if stray := stray_value(values):
            hint = "; greys need `neuron_levels`" * bool(np.isfinite(values).all())
            raise InputError(f"pattern {stray[0]}, neuron {stray[1]}: {stray[2]}{hint}")
        return cls(values > 0, "binary" if (values == 0).any() else "bipolar", shape)

    @classmethod
    def of_states(cls, source: Any) -> "Patterns":
        """The same, where an array of whole numbers that pass 1 holds levels up to its largest."""
        if not (isinstance(source, Patterns) or needs_reading(source)):
            source = numbers(source, "patterns")
            if are_levels(source, 256) and source.max(initial=0) > 1:
                return cls.of(source, int(source.max()) + 1)
        return cls.of(source)

    @property
    def top(self) -> int:
        """The highest level. It is 1 for ordinary neurons."""
        return (self.neuron_levels or 2) - 1

    @property
    def n(self) -> int:
        """The number of neurons."""
        return self.on.shape[1]

    @property
    def signs(self) -> Array:
        """As ±1; levels are spread evenly between those two."""
        return 2.0 * self.on / self.top - 1 if self.top > 1 else as_goals(self.on)

    @property
    def values(self) -> Array:
        """The patterns in their coding."""
        return self.signs if self.states == "bipolar" else self.on.astype(int)

    @cached_property
    def distinct(self) -> Array:
        """The rows in which a pattern appears for the first time."""
        return np.sort(np.unique(row_keys(self.on), return_index=True)[1])

    @property
    def has_steps(self) -> bool:
        return self.targets is not None

    @property
    def goals(self) -> Array:
        """`targets`, or for fixed points the patterns themselves in that form."""
        return as_goals(self.on) if self.targets is None else self.targets

    @property
    def next_states(self) -> Array:
        """`goals`, in the form of `on`."""
        return self.on if self.targets is None else self.targets.clip(min=0).astype(self.on.dtype)

    @cached_property
    def first_rows(self) -> Array:
        """For each row, the first one with the same state."""
        return find_rows(self.on, self.on)

    @cached_property
    def following(self) -> Array:
        """For each row, the first row with the state that it leads to, or -1."""
        following, asked = np.full(len(self), -1), self.goals.any(axis=1)
        following[self.first_rows[asked]] = find_rows(self.next_states[asked], self.on)
        return following[self.first_rows]

    @cached_property
    def asked(self) -> Array:
        """The rows in which a fixed point or a step is asked for the first time."""
        if self.targets is None:
            return self.distinct
        rows = np.flatnonzero(self.targets.any(axis=1))
        keys = row_keys(np.hstack([self.on, self.next_states])[rows])
        return rows[np.sort(np.unique(keys, return_index=True)[1])]

    def coded(self, states: States | None = None, shape: Shape | None = None) -> "Patterns":
        """The same patterns in another coding, or laid on a grid."""
        if shape and self.shape and shape != self.shape:
            raise InputError(
                f"`shape` is {shape[0]}x{shape[1]}, and the pictures are "
                f"{self.shape[0]}x{self.shape[1]} (rows x columns)"
            )
        if self.neuron_levels and states == "bipolar":
            raise InputError("this needs neurons with two states, and takes no `neuron_levels`")
        return replace(self, states=states or self.states, shape=shape or self.shape)

    def with_levels(self, count: int | None) -> "Patterns":
        """For multilevel neurons. Whole numbers that fit stay as they are."""
        if count in (None, self.neuron_levels):
            return self
        if self.greys or self.has_steps:
            raise InputError(f"for `neuron_levels` {count}, read these patterns again with it")
        found = Patterns.of(self.values, count)
        return replace(found, shape=self.shape, labels=self.labels, names=self.names)

    def at(self, neurons: Any) -> "Patterns":
        """What some neurons see of the patterns."""
        names = tuple(self.names[i] for i in neurons) if self.names else ()
        targets = None if self.targets is None else self.targets[:, list(neurons)]
        return replace(self, on=self.on[:, list(neurons)], shape=None, names=names, targets=targets)

    def lengthened(self, codes: Array) -> "Patterns":
        """Each pattern followed by its hidden code."""
        if not (hidden := codes.shape[1]):
            return self
        names = self.names and (*self.names, *(f"hidden{k}" for k in range(hidden)))
        on, targets = np.hstack([self.on, codes]), self.targets
        if targets is not None:  # within a step, the hidden neurons take the code of its start
            targets = np.hstack([targets, as_goals(codes) * (targets[:, :1] != 0)])
        return replace(self, on=on, shape=None, names=names, targets=targets)

    def unique(self) -> "Patterns":
        return self[self.distinct]

    def fitted(self, kind: Kind) -> "Patterns":
        """The same patterns as a network of that kind holds them."""
        if kind.graded and self.has_steps:
            raise InputError(
                f"a `sequence` or `cycle` needs `dynamics` hopfield: a {kind.dynamics} neuron "
                "is designed to hold its state, and glides from one to another instead of stepping"
            )
        states = "bipolar" if kind.graded else kind.states
        return self.with_levels(kind.neuron_levels).coded(states, kind.shape)

    def label(self, pattern: int) -> str:
        """A pattern as the user knows it."""
        label = self.labels[pattern] if self.labels else ""
        if label and self.labels.count(label) > 1:
            return f"{label} (pattern {pattern})"
        return label or f"pattern {pattern}"

    def place(self, neuron: int) -> str:
        """A neuron as the user knows it."""
        if neuron >= self.n:
            return f"neuron {neuron} (hidden)"
        text = f"neuron {neuron}" + (f" ({self.names[neuron]})" if self.names else "")
        if self.shape:
            row, column = divmod(neuron, self.shape[1])
            text += f", at row {row}, column {column}"
        return text

    def order_of(self, names: Sequence[str]) -> list[int]:
        """Where each neuron stands among `names`. If either side has none, order counts."""
        if not (names and self.names) or tuple(names) == self.names:
            return list(range(self.n))
        theirs = {name.casefold(): k for k, name in enumerate(names)}
        order = [theirs.get(name.casefold(), -1) for name in self.names]
        if sorted(order) != list(range(len(names))):
            odd = {name.casefold() for name in self.names} ^ theirs.keys()
            raise InputError(
                f"its names are not those of the patterns' neurons ({listed(sorted(odd))}); "
                "make them match, or remove them so that the order counts"
            )
        return order

    def __len__(self) -> int:
        return len(self.on)

    def __getitem__(self, rows: Any) -> Any:
        """A slice or a list of rows gives Patterns; a row number or a label gives an array."""
        if isinstance(rows, str):
            if rows not in self.labels:
                raise KeyError(f"no pattern is labelled {rows!r}; there are {listed(self.labels)}")
            rows = self.labels.index(rows)
        if isinstance(rows, int | np.integer | tuple):
            return self.values[rows]
        labels = tuple(np.array(self.labels)[rows].tolist()) if self.labels else ()
        targets = None if self.targets is None else self.targets[rows]
        return replace(self, on=self.on[rows], labels=labels, targets=targets)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values, dtype=dtype)

    def __str__(self) -> str:
        grid = f" ({self.shape[0]}x{self.shape[1]})" if self.shape else ""
        repeats = f", {len(self.distinct)} distinct" if len(self.distinct) < len(self) else ""
        size = f"{counted(len(self), 'pattern')} of {counted(self.n, 'neuron')}"
        if self.has_steps:
            fixed = int((self.next_states == self.on)[self.asked].all(axis=1).sum())
            steps = counted(len(self.asked) - fixed, "step")
            size = f"{counted(fixed, 'fixed point')} and {steps} of {counted(self.n, 'neuron')}"
            repeats = ""
        coding = f"{self.neuron_levels} levels" if self.neuron_levels else self.states
        return f"{size}{grid}{repeats}, {coding}"

    def __repr__(self) -> str:
        return f"<Patterns: {self}>"


def needs_reading(source: Any) -> bool:
    """Whether a source is a DataFrame, a path or a list of paths."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    return isinstance(first, str | PathLike) or hasattr(source, "columns")


def flattened(values: Array) -> tuple[Array, Shape | None]:
    """One pattern a row, and the shape that they had as pictures."""
    if not 1 <= values.ndim <= 3 or values.size == 0:
        raise InputError(
            f"patterns must be an (m, n) or (m, rows, columns) array, not {values.shape}"
        )
    shape = (values.shape[1], values.shape[2]) if values.ndim == 3 else None
    return values.reshape(len(values) if values.ndim > 1 else 1, -1), shape


def check_size(m: int, n: int) -> None:
    if n > MAX_NEURONS or m > MAX_PATTERNS or m * n > MAX_VALUES:
        raise InputError(
            f"{counted(m, 'pattern')} of {counted(n, 'neuron')} are past the limits of "
            f"{MAX_PATTERNS:,} patterns, {MAX_NEURONS:,} neurons and {MAX_VALUES:,} values in all"
        )


def numbers(source: Any, what: str) -> Array:
    """`source` as a new array of floats."""
    try:
        array = source if hasattr(source, "toarray") else np.asarray(source)
        if (size := math.prod(array.shape)) <= MAX_VALUES:
            array = array.toarray() if hasattr(array, "toarray") else array
            return array.astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{what} must be real numbers, in rows of equal length") from None
    raise InputError(f"{what} has {size:,} values, and the limit is {MAX_VALUES:,}")


def stray_value(values: Array) -> tuple[int, int, str] | None:
    """The row, column and fault of the first value that fits neither 0/1 nor ±1."""
    zeros, minus = values == 0, values == -1
    stray = ~(zeros | minus | (values == 1))
    fault = "is not a state; patterns hold 0 and 1, or -1 and 1"
    if not stray.any() and zeros.any() and minus.any():
        stray = min(zeros, minus, key=np.count_nonzero)
        fault = "mixes two codings; write off as 0 everywhere, or as -1 everywhere"
    if not stray.any():
        return None
    row, column = np.argwhere(stray)[0]
    return int(row), int(column), f"{values[row, column]:g} {fault}"
