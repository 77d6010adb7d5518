"""Many jobs through joblib: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from amopt.core.errors import InputError


def in_parallel(
    job: Callable[..., Any],
    arguments: Sequence[tuple[Any, ...]],
    jobs: int | None,
    cluster: str | None,
) -> Iterator[tuple[int, Any]]:
    """Each call's number and result, as the calls finish."""
    from joblib import Parallel, delayed, parallel_config

    with ExitStack() as stack:
        if cluster:
            stack.enter_context(client := _client(cluster))
            stack.enter_context(parallel_config("dask", client=client))
        workers = -1 if cluster else 1 if len(arguments) < 2 else jobs or -1
        run = Parallel(workers, return_as="generator_unordered", batch_size=1)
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
