"""How many threads a job uses.

BLAS always gets one. Its threads spin, which is ruinous beside another busy process, and its sums
depend on their number. Large products are split here instead, the same way on any number of cores.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np

from amopt.typedefs import Array

SPLIT_ABOVE = 3e7  # multiplications; a smaller product is over before a second thread wakes
SLICE = 128  # rows of a product that one thread takes at a time

T = TypeVar("T")

_jobs = ContextVar[int | None]("jobs", default=None)
_cluster = ContextVar[str | None]("cluster", default=None)
_lock, _blas, _running = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def running(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    """Let what runs inside use that many cores, and that Dask scheduler. None changes nothing."""
    tokens = _jobs.set(jobs or _jobs.get()), _cluster.set(cluster or _cluster.get())
    with _lock:  # BLAS's setting is the whole process's, so the last job to end restores it
        if not _running:
            _blas.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _running.append(None)
    try:
        yield
    finally:
        _jobs.reset(tokens[0])
        _cluster.reset(tokens[1])
        with _lock:
            _running.pop()
            if not _running:
                _blas.close()


def workers() -> int:
    """`jobs`, within the cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = min(len(affinity(0)), _quota()) if affinity else os.cpu_count() or 1
    return min(_jobs.get() or cores, cores)


def cluster() -> str | None:
    return _cluster.get()


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Fresh threads, which are not waited for when the caller leaves early."""
    pool = ThreadPoolExecutor(workers())
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_threads(job: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map`, for jobs that release the GIL."""
    count = workers()
    return map(job, items) if count == 1 else _standing_pool(count, os.getpid()).map(job, items)


def matmul(a: Any, b: Any) -> Array:
    """a @ b, on the job's threads if both are dense and large."""
    is_dense = isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim == 2
    if not is_dense or a.size * b.shape[1] < SPLIT_ABOVE or len(a) < 2 * SLICE:
        return a @ b
    product = np.empty((len(a), b.shape[1]), np.result_type(a, b))
    rows = (slice(first, first + SLICE) for first in range(0, len(a), SLICE))
    list(on_threads(lambda own: np.matmul(a[own], b, out=product[own]), rows))
    return product


@lru_cache(maxsize=1)
def _standing_pool(count: int, process: int) -> ThreadPoolExecutor:
    """One for each `process`, since a fork leaves the threads behind."""
    return ThreadPoolExecutor(count)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Finding them is slow, so it is repeated only when more `modules` have been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _quota() -> int:
    """A container may be given fewer cores than it sees."""
    if (os.cpu_count() or 1) <= 2:
        return 2
    from loky import cpu_count

    return cpu_count()
