"""Child processes that never outlive their parent."""

import multiprocessing
import threading
from collections.abc import Callable

# A forked child would inherit its parent's locks, and thread pools without their threads.
SPAWN = multiprocessing.get_context("spawn")


def when_orphaned(action: Callable[[], object]) -> None:
    """Runs `action` once the parent has died, even by `kill -9`. Does nothing in a main process."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent:
            parent.join()
            action()

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()
