"""Values that reach each Dask worker once, and leave with the client that sent them.

They travel as worker plug-ins, which the scheduler also hands to workers that join later.
Scattered data would be lost with its workers, and Dask would drop and resend its copies.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
from distributed import SchedulerPlugin, WorkerPlugin, get_worker


class Shipment(WorkerPlugin):  # type: ignore[misc]
    idempotent = True

    def __init__(self, name: str, pickled: bytes) -> None:
        self.name, self._pickled = name, pickled

    @cached_property
    def value(self) -> Any:
        pickled, self._pickled = self._pickled, b""
        return cloudpickle.loads(pickled)


@dataclass(frozen=True)
class Shipped:
    """Stands for a shipment's value in a task's arguments."""

    name: str

    @property
    def value(self) -> Any:
        return get_worker().plugins[self.name].value


class Janitor(SchedulerPlugin):  # type: ignore[misc]
    """Withdraws a client's shipments when it is gone, however it ended."""

    def __init__(self, client: str) -> None:
        self._client = client
        self._withdrawal: asyncio.Future[None] | None = None

    def remove_client(self, scheduler: Any, client: str) -> None:
        # A client that closes is removed twice.
        if client == self._client and self._withdrawal is None:
            self._withdrawal = asyncio.ensure_future(self._withdraw(scheduler))

    async def _withdraw(self, scheduler: Any) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(self._client)]:
            await scheduler.unregister_worker_plugin(None, name)
        scheduler.remove_plugin(f"{self._client}-janitor")
