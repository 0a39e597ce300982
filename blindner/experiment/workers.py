"""The processes that run tasks: one core each."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import loky
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
from threadpoolctl import threadpool_limits

from ..errors import BlindnerError

Submit = Callable[..., Future[Any]]

# The cores are shared out among tasks, and a sum over BLAS threads would depend on their number.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise BlindnerError(f"jobs must be at least 1, not {jobs}.")
    return jobs or int(loky.cpu_count())


@contextmanager
def workers(jobs: int) -> Iterator[Submit]:
    """With one job, tasks run in this process."""
    if jobs == 1:
        with threadpool_limits(1):
            yield _run_here
        return
    pool = loky.ProcessPoolExecutor(
        jobs, env=_ONE_THREAD, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        yield pool.submit
    except loky.BrokenProcessPool as error:
        pool.shutdown(kill_workers=True)
        raise BlindnerError(
            "A worker process died, perhaps for lack of memory. Try again with fewer --jobs."
        ) from error
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(function(*arguments))
    return future


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
