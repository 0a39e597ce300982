"""The order in which tasks can run, and when each result is needed no more."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from .tasks import Task, upstream


class Graph:
    """The tasks still to run. They are taken depth first, so that few results wait at a time."""

    def __init__(self, wanted: Collection[Task[Any]], present: Collection[str]) -> None:
        self.tasks = upstream(wanted, known=present)
        self._order = list(self.tasks.values())
        self._users: defaultdict[str, list[int]] = defaultdict(list)
        self._uses_left: Counter[str] = Counter()
        self._waiting = [0] * len(self._order)
        for place, task in enumerate(self._order):
            for key in {needed.key for needed in task.inputs}:
                self._uses_left[key] += 1
                if key in self.tasks:
                    self._users[key].append(place)
                    self._waiting[place] += 1
        self.ready = [place for place, count in enumerate(self._waiting) if not count]

    def take(self) -> Task[Any]:
        return self._order[heapq.heappop(self.ready)]

    def finish(self, task: Task[Any]) -> list[str]:
        """Release the task's users; return the keys whose results no task needs any more."""
        for place in self._users[task.key]:
            self._waiting[place] -= 1
            if not self._waiting[place]:
                heapq.heappush(self.ready, place)
        used = {needed.key for needed in task.inputs}
        self._uses_left.subtract(used)
        return [key for key in (*used, task.key) if not self._uses_left[key]]
