"""What a successful design returns."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from amopt.analysis.attractors import Count
from amopt.analysis.curves import RecallPoint
from amopt.core.network import Network
from amopt.core.shown import Shown


class Purity(NamedTuple):
    """What the objective `spurious` achieved.

    Attributes
    ----------
    forced
        A proved floor on the spurious states of any network with this structure; None if it is
        too costly to count.
    cycling
        The share of runs from random states that do not settle.
    bridges
        With that option, the weights (row, column) between groups.
    """

    spurious: Count
    forced: int | None
    cycling: float
    bridges: tuple[tuple[int, int], ...] | None


class Draft(NamedTuple):
    """What an objective hands to the verifier, with a proved bound on the margin, if any."""

    network: Network
    bound: float | None = None
    notes: tuple[str, ...] = ()
    purity: Purity | None = None
    recall: RecallPoint | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """A network that stores the patterns.

    Attributes
    ----------
    status
        "optimal" if margin ≥ (1 − gap) · bound, and "feasible" otherwise.
    margin
        Recomputed from the final weights.
    bound
        A proved upper bound on the margin, for these neurons with self-feedback; or None.
    notes
        What else the user should know, such as a limit that was reached.
    purity, recall
        What the objectives `spurious` and `recall` achieved. The rate is from fresh probes.
    """

    status: Literal["optimal", "feasible"]
    margin: float
    bound: float | None
    network: Network
    solver: str
    seconds: float
    notes: tuple[str, ...] = ()
    purity: Purity | None = None
    recall: RecallPoint | None = None

    @property
    def self_feedback(self) -> tuple[int, ...]:
        """The neurons that have self-feedback."""
        return self.network.self_feedback

    @property
    def nu(self) -> float | None:
        """ν of Liu & Michel's Theorem 1, for a cellular network. The margin is ν − 1."""
        return self.margin + 1 if self.network.dynamics == "cnn" else None

    def __repr__(self) -> str:
        bound = "" if self.bound is None else f", bound {self.bound:.6g}"
        return f"<Result: {self.status}, margin {self.margin:.6g}{bound}, {self.network.memories}>"
