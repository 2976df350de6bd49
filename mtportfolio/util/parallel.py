"""Running many jobs on shared data: on this machine's cores, or on a Dask cluster."""

import logging
import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any, TypeVar

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options import WorkerOptions
from mtportfolio.util.progress import progress
from mtportfolio.version import VERSION

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_POLL_SECONDS = 0.1
_DASK_LOGS = ("distributed", "distributed.client")  # Each has a level of its own.


def run_jobs(
    work: Callable[[Shared, Job], Outcome],
    shared: Shared,
    jobs: Sequence[Job],
    workers: WorkerOptions,
    done: Callable[[Job, Outcome], None],
) -> None:
    """Call `done(job, work(shared, job))` for each job, on this machine, as soon as it finishes."""
    if workers.scheduler:
        _on_cluster(work, shared, jobs, workers.scheduler, done)
        return
    # Kernels release the interpreter's lock, so threads use every core and share the data.
    pool = ThreadPoolExecutor(workers.threads or _cores())
    try:
        try:
            futures = [pool.submit(lambda job: done(job, work(shared, job)), job) for job in jobs]
        except RuntimeError as error:
            raise InputError(
                f"The system refused a thread ({error}). Lower {as_typed('--threads')}."
            ) from None
        for future in as_completed(futures):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_together(label: str, jobs: Sequence[Callable[[], Outcome]], most: int) -> list[Outcome]:
    """What each job returns. At most so many run at once, and with 1 all run in this thread."""
    outcomes: dict[int, Outcome] = {}
    with progress(label, len(jobs)) as advance:

        def work(_: None, position: int) -> None:
            outcomes[position] = jobs[position]()
            advance(1)

        threads = min(most, _cores(), len(jobs))
        if threads > 1:
            run_jobs(work, None, range(len(jobs)), WorkerOptions(threads), lambda *_: None)
        else:
            for position in range(len(jobs)):
                work(None, position)
    return [outcomes[position] for position in range(len(jobs))]


def _cores() -> int:
    """The cores that this process may use. Only some systems can tell them from all there are."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _unpack(version: str, packed: bytes) -> Any:
    if version != VERSION:
        raise InputError(f"A worker has mtportfolio {VERSION}, not {version}. Install the same.")
    return pickle.loads(packed)


def _on_cluster(
    work: Callable[[Shared, Job], Outcome],
    shared: Shared,
    jobs: Sequence[Job],
    address: str,
    done: Callable[[Job, Outcome], None],
) -> None:
    import cloudpickle

    try:
        import distributed
    except ImportError:
        raise InputError(
            f'{as_typed("--scheduler")} needs Dask. In the checkout: pip install ".[cluster]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with _without_dask_logs(), client, warnings.catch_warnings():
        # The data goes once, as a task. Scattered data would be lost with the worker that held it.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            data = client.submit(_unpack, VERSION, cloudpickle.dumps(shared), pure=False)
            futures = {client.submit(work, data, job, pure=False): job for job in jobs}
            finished = distributed.as_completed(futures, loop=client.loop)
            while futures:
                for future in finished.next_batch(block=False):
                    done(futures.pop(future), future.result())
                if futures:
                    _wait(client, address)
        except distributed.KilledWorker:
            raise InputError(
                "One job killed every worker that took it. Give the workers more memory, or run "
                f"without {as_typed('--scheduler')} to see the cause."
            ) from None
        except Exception as error:
            # What Dask raises for a lost scheduler depends on the call that meets the loss.
            lost = CancelledError | distributed.comm.core.CommClosedError
            if client.status == "running" and not isinstance(error, lost):
                raise
            raise InputError(
                f"The Dask scheduler at {address} was lost, or cancelled the jobs. Start it again "
                "with `dask scheduler`, and repeat the command."
            ) from None


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each failure that it also raises."""
    usual = {log: log.level for log in map(logging.getLogger, _DASK_LOGS)}
    for log in usual:
        log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for log, level in usual.items():
            log.setLevel(level)


def _wait(client: Any, address: str) -> None:
    """Pause for the workers, but not for ever if there are none."""
    time.sleep(_POLL_SECONDS)
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        message = f"The scheduler has no workers. Start some with `dask worker {address}`."
        raise InputError(message) from None
