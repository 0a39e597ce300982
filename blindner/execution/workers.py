"""Running tasks on this machine, in processes of one core each."""

from __future__ import annotations

import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import loky
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
from threadpoolctl import threadpool_limits

from ..errors import BlindnerError
from .backend import Backend, run_here, substituted
from .store import StepFile, Stored, execute, forget_all
from .tasks import Given, OnStep, Task

# The cores are shared out among tasks, and a sum over BLAS threads would depend on their number.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)
# Or loky takes a worker's compiled kernels and remembered values for a leak, and restarts it.
_ENVIRONMENT = {**_ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


@contextmanager
def local_backend(jobs: int | None) -> Iterator[Backend]:
    """With one job, tasks run in this process."""
    if jobs is not None and jobs < 1:
        raise BlindnerError(f"jobs must be at least 1, not {jobs}.")
    with TemporaryDirectory(prefix="blindner-") as folder, threadpool_limits(1):
        backend = _Local(Path(folder), jobs or int(loky.cpu_count()))
        try:
            yield backend
        finally:
            backend.close()


class _Local:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.capacity, self._folder = jobs, folder
        self._workers = [_Worker(folder) for _ in range(jobs if jobs > 1 else 0)]
        self._waiters = ThreadPoolExecutor(jobs)
        self._watched: dict[Future[list[str]], tuple[StepFile, OnStep]] = {}
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def put(self, given: Given[Any]) -> None:
        self._stored(given.key).write(given.value)

    def start(self, task: Task[Any], alone: bool, on_step: OnStep) -> Future[list[str]]:
        arguments = substituted(list(task.arguments), Task, lambda needed: self._stored(needed.key))
        named = {"threads": self.capacity if alone else 1} if task.threaded else {}
        call = (execute, task.function, arguments, named, self._stored(task.key))
        if not self._workers:
            return run_here(*call, on_step)
        steps = StepFile(self._folder / f"{task.key}.steps")
        future = self._waiters.submit(self._on_a_worker, *call, steps)
        self._watched[future] = steps, on_step
        return future

    def poll(self) -> None:
        for future, (steps, on_step) in list(self._watched.items()):
            if future.done():
                del self._watched[future]
            steps.relay(on_step)

    def get(self, key: str) -> Any:
        return self._stored(key).read()

    def drop(self, key: str) -> None:
        self._stored(key).path.unlink()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._waiters.shutdown()
        forget_all()

    def _stored(self, key: str) -> Stored:
        return Stored(self._folder / key)

    def _on_a_worker(self, *call: Any) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(*call)
        finally:
            self._idle.put(worker)


class _Worker:
    """One process in a pool of its own, so that its death takes no other task with it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock, self._closed = folder, threading.Lock(), False
        self._pool = self._new_pool()

    def run(self, *call: Any) -> Any:
        # The first death may have come from outside, and be no fault of the task.
        for _ in range(2):
            try:
                with self._lock, _deaf_to_hangups():
                    future = self._pool.submit(*call)
                return future.result()
            except loky.BrokenProcessPool:
                with self._lock:
                    if self._closed:
                        break
                    self._pool.shutdown(kill_workers=True)
                    self._pool = self._new_pool()
        raise BlindnerError(
            "A worker process died, perhaps for lack of memory. Try again with fewer `jobs=`."
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._pool.shutdown(kill_workers=True)

    def _new_pool(self) -> Any:
        following = {"initializer": _follow_parent, "initargs": (os.getpid(), self._folder)}
        with _deaf_to_hangups():
            return loky.ProcessPoolExecutor(1, env=_ENVIRONMENT, **following)


@contextmanager
def _deaf_to_hangups() -> Iterator[None]:
    """Processes that start in this block, loky's helpers too, outlive a closed terminal.

    They are needed for the tidying, and end with this process.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(parent: int, folder: Path) -> None:
    """Leave Ctrl-C to the parent. If it is killed, tidy up after it and end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
