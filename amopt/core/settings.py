"""The options of the commands that run or examine a network."""

from typing import Literal

from amopt.core.errors import InputError
from amopt.core.options import Options, option
from amopt.core.types import Dynamics


class RecallOptions(Options):
    """How probes are run."""

    update: Literal["sync", "async"] | None = option(
        None, "", "Hopfield neurons change all at once (the default), or one at a time"
    )
    step: float | None = option(
        None, "H", "Euler step of a cellular network (default: 0.06, or less if unstable)", gt=0
    )
    max_steps: int | None = option(
        None, "N", "give up after this many steps (default: 1000; cnn: 200 time constants)", ge=1
    )
    seed: int = option(0, "N", "seed of everything random, such as the order of async", ge=0)

    def check_fits(self, dynamics: Dynamics) -> None:
        for name, owner in {"update": "hopfield", "step": "cnn"}.items():
            if getattr(self, name) is not None and dynamics != owner:
                raise InputError(f"`{name}` is for {owner} networks, and this one is {dynamics}")
