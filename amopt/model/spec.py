"""The options of a design."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import model_validator

from amopt.model.options import (
    PYTHON_ONLY,
    Error,
    Hidden,
    Neurons,
    Numbers,
    Options,
    ShapeOption,
    option,
)
from amopt.typedefs import CELL_NOISES, DynamicsName, Noise, States, Tie

NEEDS = {
    "overlap": ("tile",),
    "layered": ("hidden",),
    "relative": ("weight_error",),
    "wrap": ("grid_radius",),
    "template": ("grid_radius",),
    "integer": ("max_weight", "bits", "levels"),
}
NO_GROUPS = dict.fromkeys(("tile", "overlap", "decompose", "max_group"))  # whatever else made them


class Kind(Options):
    """What kind of network it is."""

    dynamics: DynamicsName = option("hopfield", "", "Hopfield, cellular, or brain-state-in-a-box")
    states: States | None = option(
        None,
        "",
        "±1 or 0/1 (default: the patterns' coding; bipolar for pictures and graded dynamics)",
    )
    tie: Tie | None = option(
        None, "", "what a Hopfield neuron does at a field of exactly zero (default: on)"
    )
    shape: ShapeOption | None = option(None, "RxC", "rows x columns of a pattern as a picture")
    neuron_levels: int | None = option(
        None, "L", "Hopfield neurons take the values 0 to L − 1, as for greys", ge=2, le=256
    )

    @property
    def graded(self) -> bool:
        """Whether neurons pass through values between -1 and 1."""
        return self.dynamics != "hopfield"

    @model_validator(mode="after")
    def _fits_dynamics(self) -> Self:
        if self.graded and self.states == "binary":
            raise ValueError(f"`dynamics` {self.dynamics} is bipolar; leave out `states` binary")
        if self.neuron_levels and (self.graded or self.states == "bipolar"):
            clash = f"`dynamics` {self.dynamics}" if self.graded else "`states` bipolar"
            raise ValueError(f"`neuron_levels` count from 0, so leave out {clash}")
        if self.graded and self.tie:
            raise ValueError(f"`tie` is a rule of Hopfield networks, not of {self.dynamics}")
        return self


class Spec(Kind):
    """Everything that a user can ask of a design."""

    grid_radius: int | None = option(
        None, "R", "a neuron listens to cells at most R rows and R columns away", ge=0
    )
    wrap: bool = option(False, "", "the grid's edges wrap around")
    template: bool = option(False, "", "all cells of the grid share one set of weights")
    shared_bias: bool = option(False, "", "all neurons share one bias")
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
    hidden: Hidden | None = option(
        None, "K|auto", "add this many hidden neurons, or few that recall nearly as a lookup does"
    )
    layered: bool = option(False, "", "the patterns' own neurons listen only to the hidden ones")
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
    integer: bool = option(False, "", "whole weights and biases; needs a bound on the weights")
    bits: int | None = option(
        None, "B", "whole weights and biases, up to 2^(B-1) - 1 in size", ge=2, le=16
    )
    levels: Numbers | None = option(
        None, "X,Y,…", "the values that a weight can take", min_length=1, max_length=1024
    )
    signs: Any = option(None, "FILE", "n×n table of 1, -1 and 0 (either sign), or an edge list")
    lower: Any = option(None, "FILE", "n×n table of each weight's least value; empty for none")
    upper: Any = option(None, "FILE", "n×n table of each weight's greatest value; empty for none")
    fixed: Any = option(None, "FILE", "n×n table of the weights that are stuck; empty for free")
    max_fan_in: int | None = option(None, "K", "a neuron listens to at most K others", ge=0)
    l1_budget: float | None = option(
        None, "X", "the sizes of a neuron's weights from others add up to at most X", gt=0
    )
    tolerance: Error | None = option(
        None, "X|P%", "storage must survive each weight being off by this amount or percentage"
    )
    constraints: Callable[[Any, Any], Any] | None = option(
        None, PYTHON_ONLY, "a function from cvxpy weights and bias to cvxpy constraints"
    )
    objective: Literal["balanced", "margin", "feasible", "spurious", "recall", "sparsest"] = option(
        "balanced",
        "",
        "the largest margin and then recall, the margin alone, any network, the fewest spurious "
        "states, the best recall, or the fewest connections",
    )
    way_out: Literal["patterns", "connections"] | None = option(
        None, "", "if no network exists, store the most patterns or add the fewest connections"
    )
    bridges: bool = option(
        False, "", "let a few weights between groups remove the spurious states that they force"
    )
    noise: Noise = option("flips", "", "the damage for which recall is trained and measured")
    flips: float = option(
        0.1, "P", "its share of the cells; for gaussian and uniform, its width, by default 1", gt=0
    )
    weight_error: float | None = option(
        None, "S", "train and measure recall under Gaussian weight errors of this size", ge=0
    )
    relative: bool = option(False, "", "those errors are shares of each weight")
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
        "buys a search its work, and stops any job (default: 30 for a search, otherwise none)",
        gt=0,
    )
    seed: int = option(0, "N", "seed of everything random", ge=0)

    @property
    def weight_bound(self) -> float:
        if self.bits:
            return 2.0 ** (self.bits - 1) - 1
        widest_level = max(self.leak, *map(abs, self.levels)) if self.levels else None
        return self.max_weight or widest_level or (10.0 if self.graded else 1.0)

    @property
    def bias_bound(self) -> float:
        return self.weight_bound if self.max_bias is None else self.max_bias

    @property
    def leak(self) -> float:
        """The diagonal of A. The inequalities hold for W = weights − A."""
        return 1.0 if self.graded else 0.0

    @property
    def whole(self) -> bool:
        return self.integer or bool(self.bits)

    @property
    def discrete(self) -> bool:
        return self.whole or bool(self.levels)

    @property
    def fan_in(self) -> float:
        return float("inf") if self.max_fan_in is None else self.max_fan_in

    @property
    def chooses_connections(self) -> bool:
        return self.max_fan_in is not None or self.objective == "sparsest"

    @property
    def combinatorial(self) -> bool:
        """Whether even the largest margin takes a MILP."""
        errs_by_link = self.chooses_connections and self.allowed_error[0] > 0
        return self.discrete or self.max_fan_in is not None or errs_by_link

    @property
    def searches(self) -> bool:
        """Whether the design is a search, which needs a time limit, or a convex program."""
        is_convex = self.objective in ("balanced", "margin", "feasible") and not self.hidden
        return self.combinatorial or not is_convex

    @property
    def hidden_count(self) -> int:
        """Under "auto", there are none until a search has chosen."""
        return self.hidden if isinstance(self.hidden, int) else 0

    @property
    def allows_feedback(self) -> bool:
        return self.self_feedback != "none" and not self.layered

    @property
    def allowed_error(self) -> tuple[float, float]:
        """`tolerance` as an amount and a share, one of which is zero."""
        if isinstance(self.tolerance, str):
            return 0.0, float(self.tolerance[:-1]) / 100
        return self.tolerance or 0.0, 0.0

    def seconds(self, for_a_search: float) -> float | None:
        """The time limit. `balanced` first searches for as long as `margin` would."""
        usual = for_a_search * (2 if self.objective == "balanced" else 1)
        return self.time_limit or (usual if self.searches else None)

    def given(self, name: str) -> bool:
        value = getattr(self, name)
        return (
            value is not None
            and value is not False
            and not (isinstance(value, tuple) and not value)
        )

    @model_validator(mode="before")
    @classmethod
    def _with_usual_width(cls, given: dict[str, Any]) -> dict[str, Any]:
        return (
            given
            if str(given.get("noise", "flips")).lower() in CELL_NOISES
            else {"flips": 1} | given
        )

    @model_validator(mode="after")
    def _goes_together(self) -> Self:
        if self.noise in CELL_NOISES and self.flips > 1:
            raise ValueError("`flips` is a share of the cells, from 0 to 1")
        for name, needed in NEEDS.items():
            if self.given(name) and not any(map(self.given, needed)):
                raise ValueError(f"`{name}` needs `{needed[0]}`")
        if self.layered and (self.self_feedback == "free" or self.hidden == 0):
            raise ValueError("`layered` has no `self_feedback`, and at least one `hidden` neuron")
        if self.whole and max(self.weight_bound, self.bias_bound) > 2**16:
            raise ValueError("whole weights and biases go up to 65,536; lower `max_weight`")
        if self.way_out == "connections":
            clashes = {
                "bridges": self.bridges,
                "tolerance": self.allowed_error[0],
                "levels": self.levels and 0 not in self.levels,
            }
            for clash in filter(clashes.get, clashes):
                raise ValueError(
                    f"`way_out` connections cannot take this `{clash}`: with it, an unused "
                    "connection is not the same as none"
                )
        if self.bits and self.max_weight not in (None, self.weight_bound):
            raise ValueError(f"`bits` {self.bits} means a `max_weight` of {self.weight_bound:g}")
        if self.whole and any(level % 1 for level in self.levels or ()):
            raise ValueError("with `integer` or `bits`, the `levels` must be whole numbers")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ways = [name for name in ("group", "tile", "max_group") if getattr(self, name)]
        if self.decompose and not self.max_group:
            ways.append("decompose")
        if len(ways) > 1:
            raise ValueError(f"`{ways[0]}` and `{ways[1]}` both choose the groups; give one")
        if self.bridges and not (ways and self.objective == "spurious"):
            raise ValueError("`bridges` needs groups, and `objective` spurious")
        if self.weight_bound < self.leak:
            raise ValueError(
                f"`dynamics` {self.dynamics} needs a `max_weight` of at least 1, "
                "since T_ii = 1 on a neuron without self-feedback"
            )
        return self
