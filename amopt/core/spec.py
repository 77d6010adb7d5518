"""The options of a design."""

from typing import Any, Literal, Self

from pydantic import model_validator

from amopt.core.options import Neurons, Options, ShapeOption, option
from amopt.core.types import Dynamics, States, Tie


class Kind(Options):
    """What kind of network it is."""

    dynamics: Dynamics = option("hopfield", "", "Hopfield network, or cellular (cnn)")
    states: States | None = option(
        None, "", "±1 or 0/1 (default: the patterns' coding; bipolar for pictures and for cnn)"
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
    symmetric: bool = option(False, "", "require W = Wᵀ")
    self_feedback: Literal["auto", "none", "free"] = option(
        "auto", "", "allow it only where storage needs it, nowhere, or everywhere"
    )
    max_weight: float | None = option(
        None, "X", "bound on the size of a weight (default: 1; cnn: 10)", ge=1e-9, le=1e9
    )
    max_bias: float | None = option(
        None, "X", "bound on the size of a bias; 0 for none (default: the weights')", ge=0, le=1e9
    )
    objective: Literal["margin", "feasible"] = option(
        "margin", "", "the largest margin, or any network that stores the patterns"
    )
    min_margin: float | None = option(
        None, "X", "the least margin to keep; the rest is spent on smaller weights", gt=0
    )
    solver: str | None = option(
        None, "NAME", "native (the default), highs, or any solver that cvxpy has installed"
    )
    gap: float = option(1e-4, "G", "optimal means margin ≥ (1 − G) · bound", ge=0, lt=1)
    time_limit: float | None = option(
        None, "SECONDS", "stop with the best network so far (default: no limit)", gt=0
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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.weight_bound < self.leak:
            raise ValueError(
                f"`dynamics` {self.dynamics} needs a `max_weight` of at least 1, "
                "since T_ii = 1 on a neuron without self-feedback"
            )
        return self
