"""The options of the commands that run or examine a network."""

from collections.abc import Sized
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from amopt.errors import InputError
from amopt.model.options import Amounts, Options, ShapeOption, Shares, Words, like, option
from amopt.model.spec import Spec
from amopt.typedefs import CELL_NOISES, Noise


class CoreOptions(Options):
    """How much of this machine a job may use. That is no part of what it computes."""

    jobs: int | None = option(None, "N", "cores to use (default: all that this process may)", ge=1)


class RunOptions(CoreOptions):
    """Where a job runs."""

    cluster: str | None = option(None, "ADDRESS", "a Dask scheduler whose workers share the job")


class ReadOptions(Options):
    """What a file of patterns does not say of itself."""

    threshold: float | None = option(
        None, "X", "values above X are on; in an image, greys under X of 255 (default: half)"
    )
    columns: bool = option(False, "", "each column is a pattern, as MATLAB users keep them")
    cell_order: Literal["rows", "columns"] | None = option(
        None, "", "a flattened picture runs along its rows (default) or, as in MATLAB, its columns"
    )
    labels: Literal["first", "last", "none"] | None = option(
        None, "", "which column of numbers holds the patterns' labels (default: by its header)"
    )
    array: str | None = option(None, "NAME", "which array of a .mat or .npz, or sheet of a .xlsx")
    characters: str | None = option(
        None, "A-Z0-9", "which glyphs or labelled patterns (default: all)"
    )
    empty: float | None = option(None, "X", "the value of a cell that was left empty")


class StepOptions(Options):
    """States that must follow one another, beside the fixed points."""

    sequence: tuple[Any, ...] = option(
        (), "FILE", "each row leads to the next in one step; repeat it for more sequences"
    )
    cycle: tuple[Any, ...] = option((), "FILE", "the same, and the last row leads to the first")

    @field_validator("*", mode="before")
    @classmethod
    def _as_several(cls, given: Any) -> Any:
        """A list of rows is one sequence, and a list of anything else is several."""
        is_list = isinstance(given, list | tuple)
        first = given[0] if is_list and given else None
        is_row = getattr(first, "ndim", 0) == 1 or (
            isinstance(first, list | tuple) and not any(isinstance(x, Sized) for x in first)
        )
        return tuple(given) if is_list and not is_row else (given,)


class WiringOptions(Options):
    """How many to list."""

    most: int = option(5, "N", "list up to this many of the sparsest wirings", ge=1, le=10_000)


class RecallOptions(Options):
    """How probes are run."""

    update: Literal["sync", "async"] | None = option(
        None, "", "Hopfield neurons change all at once (the default), or one at a time"
    )
    integrator: Literal["euler", "adaptive"] | None = option(
        None, "", "how a cellular network's equation is solved (default: euler)"
    )
    step: float | None = option(
        None, "H", "Euler step of a cellular network (default: 0.06, or less if unstable)", gt=0
    )
    max_steps: int | None = option(
        None, "N", "give up after this many steps (default: 1000; cnn: 200 time constants)", ge=1
    )
    seed: int = option(0, "N", "seed of everything random, such as the order of async", ge=0)

    @model_validator(mode="after")
    def _has_one_step(self) -> Self:
        if self.step and self.integrator == "adaptive":
            raise ValueError("`integrator` adaptive chooses its own `step`")
        return self


class DamageOptions(Options):
    """How patterns are damaged."""

    noise: Noise | None = option(None, "", "the kind of damage (default: the design's, or flips)")
    flips: float | None = option(
        None, "P", "its share of the cells, or its width (default: the design's, or 0.1)", ge=0
    )

    def settled(self, spec: Spec | None) -> tuple[Noise, float]:
        """The noise and its level, for a network of that design."""
        noise = self.noise or (spec.noise if spec else "flips")
        usual = spec if spec and spec.noise == noise else Spec(noise=noise)
        level = usual.flips if self.flips is None else self.flips
        if noise in CELL_NOISES and max((level, *(getattr(self, "levels", None) or ()))) > 1:
            raise InputError(
                f"`flips` and `levels` of {noise} are shares of the cells, from 0 to 1"
            )
        return noise, level


class AnalyzeOptions(RecallOptions, DamageOptions):
    """What to find out about a network."""

    exact: bool | None = option(
        None, "", "insist on an exact count, or only sample (default: exact where affordable)"
    )
    samples: int | None = option(
        None, "N", "runs or trials behind a sampled figure (default: 2000; fewer if slow)", ge=1
    )
    time_limit: float | None = option(
        None,
        "SECONDS",
        "take as many samples, and such exact counts, as fit in about this time",
        gt=0,
    )
    recall: bool = option(False, "", "add the curve of recall against noise")
    levels: Amounts | None = option(
        None, "X,Y,…", "its points: shares of cells, standard deviations, or half-widths"
    )
    weight_error: Amounts | None = option(
        None, "S,…", "add the yield under Gaussian weight errors of these standard deviations"
    )
    relative: bool = option(False, "", "those errors are shares of each weight")
    stuck: Shares | None = option(
        None, "P,…", "add the yield when each weight is stuck at zero with these chances"
    )
    perturbation: Any = option(
        None, "FILE", "check Theorem 1 for a .npz of changes to weights, bias and decay; or 'worst'"
    )

    @property
    def measures_recall(self) -> bool:
        return bool(self.recall or self.noise or self.levels or self.flips is not None)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.update == "async" and not self.measures_recall:
            raise ValueError("`update` async is for the `recall` curve; a census is synchronous")
        if self.relative and not self.weight_error:
            raise ValueError("`relative` describes `weight_error`, which is not given")
        return self


class DecomposeOptions(Options):
    """Which groups to look for."""

    max_group: int | None = option(
        None, "K", "at most K neurons in a group (default: as few as stay exact)", ge=1
    )
    shared_rows: int | None = option(
        None, "R", "run Akar & Sezer's greedy search for two groups that share R neurons", ge=0
    )
    shape: ShapeOption | None = like(Spec, "shape")
    neuron_levels: int | None = like(Spec, "neuron_levels")
    time_limit: float | None = like(Spec, "time_limit")
    seed: int = like(Spec, "seed")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.max_group and self.shared_rows is not None:
            raise ValueError("the greedy search of `shared_rows` knows no `max_group`")
        return self


class CompareOptions(Options):
    """What to set side by side."""

    methods: Words | None = option(
        None, "A,B,…", "the rules and objectives, or the solvers, to run (default: all of them)"
    )
    solvers: bool = option(
        False, "", "compare the back ends, not the methods; with no input, on a bundled set"
    )


class FrontierOptions(Options):
    """Which points to design."""

    points: int = option(12, "N", "how many in each family", ge=1, le=1000)
    by: Words | None = option(
        None,
        "A,B,…",
        "the families: fan_in (the default), connections, radius, groups or hidden",
        min_length=1,
    )


class SweepOptions(Options):
    """What to vary."""

    vary: tuple[str, ...] = option(
        (), "NAME=A,B,…", "an option, or count (of patterns), with its values; repeat it for more"
    )


class ExportOptions(Options):
    """What to write."""

    format: (
        Literal["csv", "mat", "graphml", "ising", "hex", "bnet", "mps", "conductances"] | None
    ) = option(None, "", "the format (default: by the output's suffix)")
    conductance_range: Amounts | None = option(
        None,
        "LOW,HIGH",
        "the least and greatest conductance of a device (default: 0,1)",
        min_length=2,
        max_length=2,
    )
