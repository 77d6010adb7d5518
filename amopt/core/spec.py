"""The options of a design."""

from typing import Any, Literal, Self

from pydantic import model_validator

from amopt.core.options import Neurons, Options, ShapeOption, option
from amopt.core.types import Dynamics, States, Tie


class Kind(Options):
    """What kind of network it is."""

    dynamics: Dynamics = option("hopfield", "", "Hopfield, cellular, or brain-state-in-a-box")
    states: States | None = option(
        None,
        "",
        "±1 or 0/1 (default: the patterns' coding; bipolar for pictures and graded dynamics)",
    )
    tie: Tie | None = option(
        None, "", "what a Hopfield neuron does at a field of exactly zero (default: on)"
    )
    shape: ShapeOption | None = option(None, "RxC", "rows x columns of a pattern as a picture")

    @property
    def graded(self) -> bool:
        """Whether neurons pass through values between -1 and 1."""
        return self.dynamics != "hopfield"

    @model_validator(mode="after")
    def _fits_dynamics(self) -> Self:
        if self.graded and self.states == "binary":
            raise ValueError(f"`dynamics` {self.dynamics} is bipolar; leave out `states` binary")
        if self.graded and self.tie:
            raise ValueError(f"`tie` is a rule of Hopfield networks, not of {self.dynamics}")
        return self


class Spec(Kind):
    """Everything that a user can ask of a design."""

    grid_radius: int | None = option(
        None, "R", "a neuron listens to cells at most R rows and R columns away", ge=0
    )
    mask: Any = option(None, "FILE", "n×n table of 0/1: row i lists whom neuron i listens to")
    group: tuple[Neurons, ...] = option(
        (), "I,J,K", "the neurons of one overlapping group, as in 0,2,5-9; repeat it for each"
    )
    tile: ShapeOption | None = option(None, "RxC", "as groups, tiles of this size on the grid")
    overlap: int | None = option(None, "N", "rows and columns that tiles share (default: 1)", ge=0)
    decompose: bool = option(False, "", "as groups, the smallest exact ones that a search finds")
    max_group: int | None = option(
        None, "K", "as groups, the best of at most K neurons that a search finds", ge=1
    )
    symmetric: bool = option(False, "", "require W = Wᵀ")
    self_feedback: Literal["auto", "none", "free"] = option(
        "auto", "", "allow it only where storage needs it, nowhere, or everywhere"
    )
    max_weight: float | None = option(
        None, "X", "bound on the size of a weight (default: 1; cnn and bsb: 10)", ge=1e-9, le=1e9
    )
    max_bias: float | None = option(
        None, "X", "bound on the size of a bias; 0 for none (default: the weights')", ge=0, le=1e9
    )
    objective: Literal["margin", "feasible", "spurious"] = option(
        "margin", "", "the largest margin, any network at all, or the fewest spurious states"
    )
    bridges: bool = option(
        False, "", "let a few weights between groups remove the spurious states that they force"
    )
    flips: float = option(0.1, "P", "the share of flipped bits in probes", gt=0, le=1)
    min_margin: float | None = option(
        None,
        "X",
        "the least margin to keep; the rest goes to the objective or to smaller weights",
        gt=0,
    )
    solver: str | None = option(
        None, "NAME", "native (the default), highs, or any solver that cvxpy has installed"
    )
    gap: float = option(1e-4, "G", "optimal means margin ≥ (1 − G) · bound", ge=0, lt=1)
    time_limit: float | None = option(
        None,
        "SECONDS",
        "stop with the best so far (default: 30 for a search, otherwise none)",
        gt=0,
    )
    seed: int = option(0, "N", "seed of everything random", ge=0)
    jobs: int | None = option(None, "N", "cores to use (default: all)", ge=1)

    @property
    def weight_bound(self) -> float:
        return self.max_weight or (10.0 if self.graded else 1.0)

    @property
    def bias_bound(self) -> float:
        return self.weight_bound if self.max_bias is None else self.max_bias

    @property
    def leak(self) -> float:
        """The diagonal of A. The inequalities hold for W = weights − A."""
        return 1.0 if self.graded else 0.0

    @property
    def searches(self) -> bool:
        """Whether the design is a search, which needs a time limit, or a convex program."""
        return self.objective not in ("margin", "feasible")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ways = [name for name in ("group", "tile", "max_group") if getattr(self, name)]
        ways += ["decompose"] * (self.decompose and not self.max_group)
        if len(ways) > 1:
            raise ValueError(f"`{ways[0]}` and `{ways[1]}` both choose the groups; give one")
        if self.overlap is not None and not self.tile:
            raise ValueError("`overlap` describes `tile`, which is not given")
        if self.bridges and not (ways and self.objective == "spurious"):
            raise ValueError("`bridges` needs groups, and `objective` spurious")
        if self.weight_bound < self.leak:
            raise ValueError(
                f"`dynamics` {self.dynamics} needs a `max_weight` of at least 1, "
                "since T_ii = 1 on a neuron without self-feedback"
            )
        return self
