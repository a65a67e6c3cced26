"""Decides where work runs: on the event loop if it is known to be brief, else in a thread."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from prevalent.readers.source import Source

T = TypeVar("T")

# Handing work to a thread and back costs more than a small batch does.
_BRIEF_SECONDS = 0.01
_BRIEF_BYTES = 1 << 19
_MOST_REMEMBERED = 1000


def plain_size(source: Source) -> int | None:
    """The size of a JSON body. No other's says how much work it holds: a small gzip can hold any amount."""
    content = source.content
    if isinstance(content, bytes) and content.startswith((b"{", b"[")) and source.labels is None:
        return len(content)
    return None


class Compute:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "compute")
        # For each sort of work, the size and the processor time of its last run in a thread.
        self._last: dict[Hashable, tuple[int, float]] = {}

    async def heavy(self, work: Callable[[], T]) -> T:
        """Runs in one of a few threads, which bounds the memory that decoded batches take."""
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def batch(self, work: Callable[[], T], sort: Hashable, size: int | None) -> T:
        """Runs `work` on the event loop if the last run of its `sort` shows that it will be brief."""
        if size is None or size > _BRIEF_BYTES:
            return await self.heavy(work)

        # Requests that arrived together are then computed one after another, while the code is in cache.
        await asyncio.sleep(0)
        last_size, seconds = self._last.get(sort, (1, _BRIEF_SECONDS))
        if seconds * max(1, size / last_size) >= _BRIEF_SECONDS:
            return await self.heavy(partial(self._measure, work, sort, size))
        started = time.perf_counter()
        try:
            return work()
        finally:
            if time.perf_counter() - started > 2 * _BRIEF_SECONDS:
                self._last.pop(sort, None)

    def _measure(self, work: Callable[[], T], sort: Hashable, size: int) -> T:
        started = time.thread_time()
        result = work()
        if len(self._last) > _MOST_REMEMBERED:
            self._last.clear()
        self._last[sort] = (size, time.thread_time() - started)
        return result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
