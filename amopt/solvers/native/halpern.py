"""Halpern's iteration with reflection and restarts (Lu and Yang, 2024), around any splitting step.

Each iterate is pulled back a little towards an anchor, which moves up whenever the steps have
shrunk enough. On linear and quadratic programs that turns a slow tail into linear convergence.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any, Protocol

import numpy as np

from amopt.typedefs import Array

LOOK_EVERY = 20  # steps
SUFFICIENT, NECESSARY, LONG = 0.2, 0.8, 0.36  # PDLP's thresholds for a restart


class Step(Protocol):
    """A firmly nonexpansive map, whose fixed points solve a program."""

    state: tuple[Array, Array]

    def moves(self) -> tuple[Array, Array]:
        """Where one step would lead, less `state`."""

    def length(self, moves: tuple[Array, Array]) -> float: ...

    def answer(self) -> tuple[Array, Array]:
        """The values and duals of the last `moves`."""

    def restart(self) -> None:
        """Go to that answer, and weigh primal steps against dual ones by how far each has come."""


def halpern(step: Step) -> Iterator[tuple[Array, Array]]:
    """Values and duals, ever nearer the optimum. It never ends."""
    age, first, previous = 0, 0.0, np.inf
    for steps in count(1):
        moves = step.moves()
        if not age:
            anchor, first, previous = (
                [part.copy() for part in step.state],
                step.length(moves),
                np.inf,
            )
        if steps % LOOK_EVERY == 0:
            yield step.answer()
            length = step.length(moves)
            is_due = length < SUFFICIENT * first or previous < length < NECESSARY * first
            previous = length
            if is_due or age > LONG * steps:
                step.restart()
                age = 0
                continue
        age += 1
        for part, move, start in zip(step.state, moves, anchor, strict=True):
            part += move
            part += move
            np.subtract(start, part, out=move)
            move /= age + 1
            part += move


def rebalancing(primal: Any, dual: Any) -> Any:
    """The factor for the weight of the dual side, from the two squared distances under it."""
    return (((dual + 1e-28) / (primal + 1e-28)) ** 0.25).clip(0.2, 5)
