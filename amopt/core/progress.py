"""Time limits and progress reports of long jobs."""

import logging
import math
import time
from dataclasses import dataclass

SEARCH_SECONDS = 30.0  # the default time limit of anything that is not a convex program

logger = logging.getLogger("amopt")


@dataclass(frozen=True)
class Deadline:
    """The moment at which a job must stop."""

    at: float = math.inf

    @classmethod
    def after(cls, seconds: float | None) -> "Deadline":
        return cls(math.inf if seconds is None else time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.left == 0

    def within(self, seconds: float) -> "Deadline":
        """This deadline, or `seconds` from now if that comes first."""
        return Deadline(min(self.at, time.monotonic() + seconds))


def report(task: str, done: float = 0, total: float | None = None) -> None:
    """Log progress. The command line draws these records as a bar."""
    logger.debug(task, extra={"done": done, "total": total})
