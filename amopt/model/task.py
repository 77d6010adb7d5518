"""What a network must do."""

from dataclasses import dataclass

from amopt.model.patterns import Patterns
from amopt.typedefs import Array


@dataclass(frozen=True, eq=False)
class Task:
    """In each state, each neuron's field must lie in the interval of its target.

    Attributes
    ----------
    states, targets
        (s, n) booleans, or levels: from states[k], one step must lead to targets[k].
    pattern
        For each state, the row of the user's patterns that it stands for.
    """

    states: Array
    targets: Array
    pattern: Array

    @classmethod
    def of(cls, patterns: Patterns) -> "Task":
        """Each distinct pattern asks for itself, and each step of a sequence for the next."""
        rows = patterns.asked
        return cls(patterns.on[rows], patterns.next_states[rows], rows)
