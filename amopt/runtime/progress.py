"""Notes and progress reports of long jobs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("amopt")


def report(task: str, done: float = 0, total: float | None = None) -> None:
    """Log progress. The command line draws these records as a bar."""
    logger.debug(task, extra={"done": done, "total": total})


@contextmanager
def in_background(show: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run a display beside a job. It gets an event that says when the job has finished."""
    finished = threading.Event()
    thread = threading.Thread(target=show, args=(finished,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
