"""What a job may spend: counted work, and time on the clock.

Whatever computes calls `spend` with a cost that depends on sizes and counts alone. Searches plan
and stop by that count, so a seed gives the same result on a busy machine and an idle one. The
clock only aborts them. Work is measured in the seconds that it takes one core of the machine in
docs/benchmarks.md.
"""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from typing import Any, TypeVar

SEARCH_SECONDS = 30.0  # the default time limit of anything that is not a convex program
WORK_PER_SECOND = 0.5  # of a time limit, so that a machine half as fast still finishes its work
TICKS = 10**9  # work is added up in whole ticks, which no order of addition can round differently

T = TypeVar("T")

_ticks = ContextVar("ticks", default=0)


def spend(work: float) -> None:
    _ticks.set(_ticks.get() + int(work * TICKS))


def work_done() -> int:
    """A reading of the count, in ticks. Only differences mean anything."""
    return _ticks.get()


def uncounted(job: Callable[..., T], *arguments: Any) -> T:
    """Call a job whose work must not count, such as one that is done ahead of need."""
    return copy_context().run(job, *arguments)


def product_work(multiplications: float, is_sparse: bool = False) -> float:
    """The cost of one matrix product, with the overhead of a call."""
    return 1e-5 + multiplications * (6e-10 if is_sparse else 4e-11)


@dataclass(frozen=True)
class Budget:
    """The count of work, and the time, at which a job must stop."""

    last_tick: float = math.inf
    deadline: float = math.inf

    @classmethod
    def of(cls, seconds: float | None) -> "Budget":
        """The work that a time limit buys."""
        if seconds is None:
            return cls()
        return cls(deadline=time.monotonic() + seconds).at_most(WORK_PER_SECOND * seconds)

    @property
    def work_left(self) -> float:
        return max(0, self.last_tick - _ticks.get()) / TICKS

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    @property
    def timed_out(self) -> bool:
        return self.seconds_left == 0

    @property
    def exhausted(self) -> bool:
        return self.work_left == 0 or self.timed_out

    def at_most(self, work: float) -> "Budget":
        if math.isinf(work):
            return self
        return replace(self, last_tick=min(self.last_tick, _ticks.get() + int(work * TICKS)))

    def share(self, fraction: float) -> "Budget":
        """That share of the work that is left. The deadline stays."""
        return self.at_most(fraction * self.work_left)

    def unmetered(self) -> "Budget":
        """For steps that have no use until they are finished: only the clock stops them."""
        return Budget(deadline=self.deadline)
