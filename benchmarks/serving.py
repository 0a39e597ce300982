"""What serving a saved model costs: starting, warming up, memory, and threads against processes.

python benchmarks/serving.py MODEL [CORPUS]
"""

from __future__ import annotations

import sys
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import psutil
from common import timed

import blindner

WORKERS = 2
WARM_UP = "Maria Lopez flew to Dublin."

_model: blindner.Model


def start(path: str) -> None:
    global _model
    _model = blindner.load(path)


def tag_each(texts: list[str]) -> int:
    return sum(len(_model.tag(text)) for text in texts)


def report(step: str, seconds: float) -> None:
    megabytes = psutil.Process().memory_info().rss / 1e6
    print(f"| {step} | {1000 * seconds:,.2f} | {megabytes:,.0f} |")


def shared_out(pool: Executor, texts: list[str]) -> float:
    """The seconds for each text, with every worker warm."""
    with pool:
        list(pool.map(tag_each, [texts] * WORKERS))
        shares = [texts[worker::WORKERS] for worker in range(WORKERS)]
        return timed(lambda: list(pool.map(tag_each, shares)), 3)[0] / len(texts)


def main(path: str, name: str = "gum") -> None:
    print("| Step | Milliseconds | Resident MB after it |\n|---|--:|--:|")
    report("`load`, imports included", timed(lambda: start(path))[0])
    report("The first `tag`", timed(lambda: tag_each([WARM_UP]))[0])
    documents = blindner.load_corpus(name).documents
    texts = [" ".join(s.tokens) for document in documents for s in document.sentences]
    calls = texts[::10]
    report("`tag` on a new sentence", timed(lambda: tag_each(calls))[0] / len(calls))
    report("`tag` on it again", timed(lambda: tag_each(calls), 3)[0] / len(calls))
    report(f"The same on {WORKERS} threads", shared_out(ThreadPoolExecutor(WORKERS), calls))
    processes = ProcessPoolExecutor(WORKERS, get_context("spawn"), start, (path,))
    report(f"The same in {WORKERS} processes", shared_out(processes, calls))
    for turn in "first", "second":
        seconds, count = timed(lambda: sum(1 for _ in _model.tag_documents(texts)))
        report(f"A sentence of {count:,} in `tag_documents`, {turn} pass", seconds / count)


if __name__ == "__main__":
    main(*sys.argv[1:])
