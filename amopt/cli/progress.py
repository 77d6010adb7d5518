"""The log on standard error: notes at once, and progress once a job turns out to be slow."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from amopt.cli.parser import as_flags
from amopt.runtime.progress import in_background, logger

QUIET = 1.0  # seconds before a bar appears
LOG_EVERY = 10.0  # seconds between lines, where standard error is no terminal


class _Latest(logging.Handler):
    task, done, total = "working", 0, None

    def emit(self, record: Any) -> None:
        if record.levelno > logging.DEBUG:
            print(f"note: {as_flags(record.getMessage())}", file=sys.stderr)
        else:
            self.task, self.done, self.total = record.getMessage(), record.done, record.total


@contextmanager
def showing_progress() -> Iterator[None]:
    latest = _Latest()
    logger.addHandler(latest)
    logger.setLevel(logging.DEBUG)
    try:
        with in_background(partial(_bar if sys.stderr.isatty() else _lines, latest)):
            yield
    finally:
        logger.removeHandler(latest)


def _bar(latest: _Latest, finished: threading.Event) -> None:
    if finished.wait(QUIET):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(latest.task, total=None)
        while not finished.wait(0.1):
            bar.tasks[0].total = latest.total if latest.done else None
            bar.update(task, description=latest.task, completed=latest.done)


def _lines(latest: _Latest, finished: threading.Event) -> None:
    started = time.monotonic()
    while not finished.wait(LOG_EVERY):
        share = f", {latest.done / latest.total:.0%}" if latest.total and latest.done else ""
        print(f"{time.monotonic() - started:.0f} s: {latest.task}{share}", file=sys.stderr)
