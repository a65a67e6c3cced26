"""What every operation works on."""

import socket
from contextlib import ExitStack

from prevalent.errors import ConflictError, listing
from prevalent.readers.options import Limits
from prevalent.registry.cache import ModelCache
from prevalent.registry.files import Leases
from prevalent.registry.folder import Registry
from prevalent.settings import MB, Settings


class Service:
    """One registry with its loaded models and history. Making it touches no file; threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.registry = Registry(settings.registry, settings.state)
        self.models = ModelCache(self.registry, settings.cache_mb * MB)
        self.limits = Limits(
            body_bytes=settings.max_body_mb * MB,
            rows=settings.max_rows,
            columns=settings.max_columns,
            classes=settings.max_classes,
            depth=settings.max_depth,
        )
        self._open = ExitStack()

    def claim_databases(self) -> None:
        """Call before opening a database. SQLite files that two hosts write get corrupted."""
        if self.settings.database:
            return
        hosts, here = Leases(self.settings.state / "hosts"), socket.gethostname()
        lease = hosts.hold(here)
        if others := [host for host in hosts.alive() if host != here]:
            lease.close()
            raise ConflictError(
                f"The host {listing(others)} is using the SQLite files of this registry, which serve one "
                "host only. Give every host the same --database postgresql://... instead."
            )
        self._open.enter_context(lease)

    def close(self) -> None:
        self._open.close()
