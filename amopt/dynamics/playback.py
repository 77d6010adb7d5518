"""A Hopfield network as it plays its sequences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from amopt.dynamics.base import Ending, Update, Watch
from amopt.dynamics.hopfield import Hopfield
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
            start[cued] = 2.0 * self.gates.all_at_once((np.nan_to_num(start[cued]) + 1) / 2) - 1
            if watch:
                watch(1.0, start)
        end = super().run(start, options, watch)
        return end._replace(steps=end.steps + cued)

    @property
    def run_work(self) -> float:
        return 5 * super().run_work  # a run that is in step never settles

    def _update(self, options: "RecallOptions") -> Update:
        return lambda on, _: self.gates.all_at_once(on, self.is_last(on)[:, None])
