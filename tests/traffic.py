"""Requests that go on in the background while a test does something to the service."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.servers import until


@contextmanager
def traffic(*requests, pause=0.005, seconds=900):
    """Repeats each request in a thread of its own. Gives the list of results; an error fails the block."""
    results, stop, deadline = [], threading.Event(), time.monotonic() + seconds

    def repeat(request):
        while not stop.wait(pause) and time.monotonic() < deadline:
            results.append(request())

    with ThreadPoolExecutor(len(requests)) as pool:
        threads = [pool.submit(repeat, request) for request in requests]
        try:
            until(lambda: results or any(thread.done() for thread in threads))
            yield results
        finally:
            stop.set()
        for thread in threads:
            thread.result()


def recorded(client, name):
    """How many batches and rows a model's default stream holds."""
    points = client.drift(name, window="1d")["points"]
    return sum(point["batches"] for point in points), round(sum(point["n"] for point in points))
