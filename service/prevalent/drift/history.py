"""One database's history, with the threads that write to it."""

import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from prevalent.drift import edits
from prevalent.drift.database import Database
from prevalent.drift.ledger import Statements
from prevalent.drift.reports import Reports
from prevalent.drift.sketches import decode, encode
from prevalent.drift.windows import DAY, now
from prevalent.drift.writer import Writer

_TIDY_SECONDS = 3600


class History:
    """Making one touches no database, and it works again as soon as a lost database is back."""

    def __init__(
        self,
        url: str,
        guard: Callable[[], AbstractContextManager[Any]] = nullcontext,
        *,
        most_points: int = 10_000,
        most_streams: int = 100,
        most_segments: int = 1000,
    ) -> None:
        self.database = Database(url, guard)
        self.statements = Statements(self.database)
        self.writer = Writer(self.statements, most_streams, most_segments)
        self.reports = Reports(self.database, most_points)
        self._most_streams = most_streams
        self._closed = threading.Event()

    def warm(self) -> None:
        """Compiles, connects and migrates, so that the first batch waits for none of it."""
        decode(encode(np.ones(1)))
        self.database.connect().close()

    def configure(self, model: str, stream: str, changes: dict[str, Any], classes: Collection[str]) -> None:
        edits.configure(self.statements, model, stream, changes, classes, self._most_streams)

    def take_back(self, model: str, batch_id: str) -> None:
        edits.take_back(self.statements, model, batch_id)

    def drop_stream(self, model: str, stream: str) -> None:
        edits.drop_stream(self.statements, model, stream)

    def purge(self, model: str, number: int | None) -> bool:
        return edits.purge(self.statements, model, number)

    def keep_only(self, days: int, report: Callable[[Exception], None]) -> None:
        """From now on, deletes older days once an hour."""

        def tidy() -> None:
            while not self._closed.is_set():
                try:
                    edits.expire(self.statements, now() - days * DAY)
                except Exception as error:
                    report(error)
                self._closed.wait(_TIDY_SECONDS)

        threading.Thread(target=tidy, name="retention", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.writer.close()
        self.database.close()
