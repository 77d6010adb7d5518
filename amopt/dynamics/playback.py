"""A Hopfield network as it plays its sequences."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from amopt.dynamics.base import Dynamics, Ending, Update, Watch
from amopt.dynamics.hopfield import Hopfield
from amopt.dynamics.multilevel import Multilevel
from amopt.typedefs import Array

if TYPE_CHECKING:
    from amopt.model.settings import RecallOptions


@dataclass(frozen=True, eq=False)
class Playback(Hopfield):
    """A run stops at a state that `is_last` in its sequence, since nothing is asked beyond it."""

    is_last: Callable[[Array], Array]

    def run(self, start: Array, options: "RecallOptions", watch: Watch = None) -> Ending:
        """No cell can be held while the others move on, so unknown ones just give no signal."""
        cued, start = np.isnan(start).any(axis=1), start.copy()
        if cued.any():
            halfway = (np.nan_to_num(start[cued]) + 1) * self.gates.top / 2
            start[cued] = self.gates.bipolar(self.gates.all_at_once(halfway))
            if watch:
                watch(1.0, start)
        end = super().run(start, options, watch)
        return end._replace(steps=end.steps + cued)

    @property
    def run_work(self) -> float:
        return 5 * super().run_work  # a run that is in step never settles

    def _update(self, options: "RecallOptions") -> Update:
        return lambda on, _: self.gates.all_at_once(on, self.is_last(on)[:, None])


@dataclass(frozen=True, eq=False)
class MultilevelPlayback(Playback, Multilevel):
    pass


def playing(system: Dynamics, is_last: Callable[[Array], Array]) -> Playback:
    kind = MultilevelPlayback if isinstance(system, Multilevel) else Playback
    return kind(
        **{part.name: getattr(system, part.name) for part in fields(system)}, is_last=is_last
    )
