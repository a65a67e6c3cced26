import asyncio
import gzip
import threading
import time
from functools import partial

import pytest

from prevalent.api.compute import Compute, plain_size
from prevalent.readers.source import Source


def places(contents, seconds=(0, 0, 0)):
    """Whether each of a series of batches ran on the event loop."""

    def work(seconds):
        started = time.thread_time()
        while time.thread_time() - started < seconds:
            pass
        return threading.current_thread() is threading.main_thread()

    async def run():
        compute = Compute(1)
        sizes = [plain_size(Source(content)) for content in contents]
        return [
            await compute.batch(partial(work, s), "sort", size)
            for s, size in zip(seconds, sizes, strict=True)
        ]

    return asyncio.run(run())


def test_work_moves_to_the_event_loop_only_once_it_is_known_to_be_brief():
    assert places([b"{}"] * 2, seconds=(0, 0)) == [False, True]
    assert places([b"{}"] * 3, seconds=(0.03, 0.03, 0.03)) == [False] * 3
    assert places([b"{}"] * 3, seconds=(0, 0.03, 0.03)) == [False, True, False]


@pytest.mark.parametrize("content", [b"{" + b" " * 10**6, gzip.compress(b"{}")], ids=["large", "compressed"])
def test_a_body_that_may_hold_much_work_never_runs_on_the_event_loop(content):
    assert places([b"{}", content, content]) == [False] * 3
