"""What a successful design returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from amopt.analysis.attractors import Count
from amopt.analysis.curves import RecallPoint
from amopt.analysis.summary import quick_count, quick_recall
from amopt.errors import Infeasible
from amopt.model.network import Network
from amopt.model.shown import Shown

if TYPE_CHECKING:
    from amopt.programs.inequalities import Inequalities
    from amopt.programs.proof import Proof
    from amopt.synthesis.advice import Advice
    from amopt.synthesis.limiting import Limiting

Status = Literal["optimal", "feasible"]


class SpuriousReport(NamedTuple):
    """What the objective `spurious` achieved.

    Attributes
    ----------
    forced
        A proved lower bound on the spurious states of any network with this structure; None if it
        is too costly to count.
    cycling
        The share of runs from random states that do not settle.
    bridges
        With that option, the weights (row, column) between groups.
    """

    spurious: Count
    forced: int | None
    cycling: float
    bridges: tuple[tuple[int, int], ...] | None


class Trial(NamedTuple):
    """What a short training with so many hidden neurons recalled, beside a lookup."""

    hidden: int
    connections: int
    recall: float
    lookup: float


class Draft(NamedTuple):
    """What an objective hands to the verifier. `Result` describes the fields."""

    network: Network
    bound: float | None = None
    notes: tuple[str, ...] = ()
    purity: SpuriousReport | None = None
    recall: RecallPoint | None = None
    bound_feedback: tuple[int, ...] = ()
    proof: "Proof | None" = None


class Refuted(Infeasible):
    """Proved infeasible, and not yet explained. In each of their parts, `rows` cannot hold."""

    def __init__(self, rows: "Inequalities", bound: float = 0.0):
        super().__init__("no network within the limits stores the patterns", bound)
        self.rows = rows


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """A network that stores the patterns.

    Attributes
    ----------
    status
        "optimal" if margin ≥ (1 − gap) · bound, and "feasible" otherwise.
    margin
        Recomputed from the final weights.
    bound, bound_feedback
        A proved upper bound on the margin, or None; and the neurons that it lets have self-
        feedback.
    limiting
        With a bound: the neurons and patterns that set it, and what would raise it.
    notes
        What else the user should know, such as a limit that was reached.
    purity
        What the objective `spurious` achieved.
    trade_off
        With `hidden` auto, the trials from which the count was chosen.
    spurious, recall
        The summary's count and rate, the latter from fresh probes. They are computed on first use.
    """

    status: Status
    margin: float
    bound: float | None
    network: Network
    solver: str
    seconds: float
    notes: tuple[str, ...] = ()
    purity: SpuriousReport | None = None
    bound_feedback: tuple[int, ...] = ()
    measured: RecallPoint | None = None
    trade_off: tuple[Trial, ...] = ()
    limiting: "Limiting | None" = None

    @cached_property
    def spurious(self) -> Count:
        if self.purity and self.purity.spurious.exact:
            return self.purity.spurious
        found = quick_count(self.network, self.network.spec)
        return max(found, self.purity.spurious) if self.purity and not found.exact else found

    @cached_property
    def recall(self) -> RecallPoint:
        return self.measured or quick_recall(self.network, self.network.spec)

    @cached_property
    def advice(self) -> "Advice | None":
        """Where recall is far below a lookup's: the change that helped most in short trials."""
        from amopt.synthesis.advice import advice

        return advice(self.network, self.recall, self.seconds)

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
