"""Tables of states, one a row: booleans, or for multilevel neurons whole levels as bytes."""

import numpy as np

from amopt.typedefs import Array


def row_keys(on: Array) -> Array:
    """One sortable key for each row."""
    packed = np.ascontiguousarray(np.packbits(on, axis=1) if on.dtype == bool else on)
    return packed.view(f"V{packed.shape[1]}").ravel()


def distinct_rows(on: Array) -> Array:
    return on[np.unique(row_keys(on), return_index=True)[1]]


def find_rows(rows: Array, among: Array) -> Array:
    """For each row, the first equal row in `among`, or -1."""
    keys, first = np.unique(row_keys(among), return_index=True)
    wanted = row_keys(rows.astype(among.dtype, copy=False))
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, first[at], -1)


def decoded(codes: Array, n: int, top: int = 1) -> Array:
    """Whole numbers as states: digit i, in base top + 1, is neuron i."""
    if top == 1:
        return (np.asarray(codes)[..., None] >> np.arange(n)) & 1 > 0
    return (np.asarray(codes)[..., None] // (top + 1) ** np.arange(n) % (top + 1)).astype(np.uint8)


def encoded(on: Array, top: int = 1) -> Array:
    """The inverse of `decoded`."""
    return on @ (top + 1) ** np.arange(on.shape[-1])


def as_goals(on: Array) -> Array:
    """States with −1 for off, which leaves 0 to say that nothing is asked."""
    return np.where(on, on, np.int64(-1))


def any_states(uniform: Array, top: int = 1) -> Array:
    """Random states, from random numbers between 0 and 1."""
    return uniform < 0.5 if top == 1 else (uniform * (top + 1)).astype(np.uint8)
