"""The ways in which a job ends without a result.

Messages put option names in backticks, so that the command line can show them as flags.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


class InputError(ValueError):
    """Patterns, options or a file that amopt cannot use. The message names the place."""


@contextmanager
def blame(place: object) -> Iterator[None]:
    """Put `place`, usually a file, in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise InputError(f"{place}{joint}{error}") from None


@dataclass(frozen=True)
class Conflict:
    """Neurons that cannot store some patterns together.

    Attributes
    ----------
    neurons, patterns
        Their numbers, from 0. Both are empty if the limits alone leave no network.
    reason
        The conflict in the user's terms.
    remedies
        Changes that lift this conflict. Others may remain.
    minimal
        Whether leaving out any one neuron or pattern lifts it. False only if time ran out.
    others
        How many other independent parts of the network were seen to fail too. There may be more.
    changes
        For each remedy that changes an option, the keywords with which it was tried.
    """

    neurons: tuple[int, ...]
    patterns: tuple[int, ...]
    reason: str
    remedies: tuple[str, ...]
    minimal: bool = True
    others: int = 0
    changes: tuple[dict[str, Any], ...] = ()


class NoNetwork(Exception):
    """A design that ended without a network. `bound` is a proved upper bound on the margin."""

    status: str
    margin = None

    def __init__(self, message: str, bound: float | None = None, conflict: Conflict | None = None):
        super().__init__(message)
        self.bound = bound
        self.conflict = conflict


class Infeasible(NoNetwork):
    """It is proved that no network within the limits stores the patterns; see `conflict`."""

    status = "infeasible"


class Unknown(NoNetwork):
    """A limit ended the search before a network was found or ruled out."""

    status = "unknown"


def undecided(out_of_time: bool, bound: float | None = None) -> Unknown:
    if out_of_time:
        message = "the search ended before a network was found or ruled out; raise `time_limit`"
        return Unknown(message, bound)
    return Unknown("the solver could neither find a network nor rule one out", bound)
