"""Sequences and cycles as patterns that lead to one another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amopt.errors import InputError
from amopt.model.patterns import Patterns
from amopt.model.states import as_goals, find_rows
from amopt.typedefs import Array


class Run(NamedTuple):
    """States in order. In a cycle, the last leads to the first."""

    states: Patterns
    is_cycle: bool


def with_steps(fixed: Patterns | None, runs: Sequence[Run]) -> Patterns:
    """The fixed points, followed by the states of each run. Named neurons are matched."""
    parts = [*([] if fixed is None else [fixed]), *(run.states for run in runs)]
    first = next((part for part in parts if part.names), parts[0])
    shapes = {part.shape for part in parts if part.shape}
    if len({part.n for part in parts}) > 1 or len(shapes) > 1:
        sizes = " and ".join(dict.fromkeys("x".join(map(str, p.shape or [p.n])) for p in parts))
        raise InputError(f"patterns, `sequence` and `cycle` need one size, and these have {sizes}")
    if len({(part.neuron_levels, part.greys) for part in parts}) > 1:
        raise InputError(
            "the greys of the patterns, `sequence` and `cycle` have different ranges, so their "
            "bands would differ; give whole numbers from 0 to one less than `neuron_levels`"
        )
    parts = [part.at(first.order_of(part.names)) for part in parts]
    targets, labels = list[Array](), list[str]()
    if fixed is not None:
        targets, labels = [parts[0].goals], [*(fixed.labels or [""] * len(fixed))]
    for number, (states, (_, is_cycle)) in enumerate(zip(parts[-len(runs) :], runs, strict=True)):
        kind = "cycle" if is_cycle else "sequence"
        if len(states) < 2 and not is_cycle:
            raise InputError("a `sequence` needs at least two states, one a row")
        targets += [as_goals(states.on[1:]), as_goals(states.on[:1]) * is_cycle]
        which = f" of {kind} {sum(run.is_cycle == is_cycle for run in runs[:number])}"
        own = [f" ({label})" for label in states.labels] or [""] * len(states)
        labels += [f"step {k}{which * (len(runs) > 1)}{label}" for k, label in enumerate(own)]
    return Patterns(
        np.vstack([part.on for part in parts]),
        "binary" if any(part.states == "binary" for part in parts) else "bipolar",
        next(iter(shapes), None),
        tuple(labels),
        first.names,
        np.vstack(targets).astype(np.int16),
        first.neuron_levels,
        first.greys,
    )


def asking_only(patterns: Patterns, rows: Array) -> Patterns:
    """These fixed points and steps, with the states that they lead to."""
    if patterns.targets is None:
        return patterns[rows]
    asked = np.isin(np.arange(len(patterns)), rows)
    kept = np.union1d(rows, find_rows(patterns.next_states[rows], patterns.on))
    return replace(patterns, targets=patterns.targets * asked[:, None])[kept[kept >= 0]]


def check_no_steps(patterns: Patterns, what: str) -> None:
    if patterns.has_steps:
        raise InputError(f"{what} is for fixed points, and takes no `sequence` or `cycle`")


def ahead(patterns: Patterns, rows: Array, steps: Array | int) -> Array:
    """The row that each should have reached after so many steps, or -1 past a sequence's end."""
    jump, steps = np.append(patterns.following, -1), np.broadcast_to(steps, np.shape(rows))
    rows = patterns.first_rows[rows]
    while patterns.has_steps and steps.any():
        rows, jump, steps = np.where(steps % 2, jump[rows], rows), jump[jump], steps // 2
    return rows


def wanted_attractors(patterns: Patterns) -> list[list[int]]:
    """The rows of each fixed point and cycle, in order."""
    following, found, seen = patterns.following.tolist(), [], {-1}
    for row in np.unique(ahead(patterns, patterns.distinct, len(patterns))).tolist():
        if row not in seen:
            found.append([row])
            while following[found[-1][-1]] != row:
                found[-1].append(following[found[-1][-1]])
            seen.update(found[-1])
    return found
