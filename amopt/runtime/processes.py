"""Worker processes on this machine, and a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from typing import Any

from amopt.errors import InputError
from amopt.runtime.threads import cluster, running, workers

IDLE_SECONDS = 60  # after which a worker that has nothing to do ends
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)


def process_pool(workers: int) -> Any:
    """Silent workers that end with this process, however it ends.

    A worker gets one thread instead: pools inside pools wait for each other's time-outs.
    """
    if multiprocessing.current_process().name != "MainProcess":
        return _OneThread(1)
    from loky import get_reusable_executor

    return get_reusable_executor(
        workers,
        timeout=IDLE_SECONDS,
        env=ONE_THREAD,
        initializer=_become_worker,
        initargs=(os.getpid(),),
    )


class _OneThread(ThreadPoolExecutor):
    def shutdown(self, *_: Any, **__: Any) -> None:
        super().shutdown(wait=False, cancel_futures=True)


def _become_worker(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:  # an orphan is adopted by another process
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def in_parallel(
    job: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Any]]:
    """Each call's number and result, as the calls finish. Each gets one core."""
    count, alone = min(workers(), len(arguments)), partial(_on_one_core, job)
    if address := cluster():
        yield from _on_cluster(alone, arguments, address)
    elif count > 1:
        yield from _on_processes(alone, arguments, count)
    else:
        yield from enumerate(alone(*given) for given in arguments)


def _on_one_core(job: Callable[..., Any], *given: Any) -> Any:
    with running(jobs=1):
        return job(*given)


def _on_processes(
    job: Callable[..., Any], arguments: Sequence[tuple[Any, ...]], workers: int
) -> Iterator[tuple[int, Any]]:
    pool, waiting = process_pool(workers), enumerate(arguments)
    busy: dict[Any, int] = {}
    try:
        while True:
            for k, given in islice(waiting, 2 * workers - len(busy)):
                busy[pool.submit(job, *given)] = k
            if not busy:
                return
            for future in wait(busy, 0.1, FIRST_COMPLETED).done:
                yield busy.pop(future), future.result()
    except BrokenExecutor:
        raise MemoryError("a worker process was killed") from None
    finally:
        if busy:
            pool.shutdown(kill_workers=True)


def _on_cluster(
    job: Callable[..., Any], arguments: Sequence[tuple[Any, ...]], address: str
) -> Iterator[tuple[int, Any]]:
    from joblib import Parallel, delayed, parallel_config

    with _client(address) as client, parallel_config("dask", client=client):
        run = Parallel(-1, return_as="generator_unordered", batch_size=1)
        yield from run(delayed(_numbered)(k, job, given) for k, given in enumerate(arguments))


def _numbered(number: int, job: Callable[..., Any], given: tuple[Any, ...]) -> tuple[int, Any]:
    return number, job(*given)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '`cluster` needs Dask; in amopt\'s folder, run: pip install ".[cluster]"'
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at `cluster` {address}: {error}") from None
