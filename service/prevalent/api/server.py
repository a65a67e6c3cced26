"""Runs the service: its HTTP workers and, unless told otherwise, a training worker."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from prevalent.api.access import Access
from prevalent.api.app import create_app, new_traffic
from prevalent.api.traffic import Traffic
from prevalent.errors import UnavailableError
from prevalent.jobs.processes import when_orphaned
from prevalent.jobs.worker import supervised_worker
from prevalent.logs import capture_library_logs, log
from prevalent.operations.service import Service
from prevalent.settings import Settings


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        # While this copy of the socket is open, new callers would wait unanswered instead of going elsewhere.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def serve(settings: Settings, before_serving: Callable[[], None] = lambda: None) -> None:
    """Serves until SIGTERM or Ctrl-C, then lets open requests finish."""
    # Uvicorn raises the signal again once it has drained, which must unwind the stack below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    capture_library_logs()
    with ExitStack() as stack:
        # What would stop every worker is refused here, once and in words.
        Access(settings)
        stack.enter_context(closing(Service(settings))).claim_databases()
        listener = stack.enter_context(_bind(settings))
        if settings.trainers:
            stack.enter_context(supervised_worker(settings))
        before_serving()
        log("starting", registry=str(settings.registry), note="a first start compiles for about a minute")
        config = uvicorn.Config(
            partial(_worker_app, settings, new_traffic(settings)),
            factory=True,
            workers=settings.workers,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.trusted_proxies),
            forwarded_allow_ips=list(settings.trusted_proxies),
            # Longer than gateways keep idle connections, so that we never close one that is being reused.
            timeout_keep_alive=75,
            timeout_lame_duck=settings.linger_seconds,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=120,
        )
        if settings.workers > 1:
            _Workers(config, [listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def _bind(settings: Settings) -> socket.socket:
    """Bound but not listening, so that a gateway tries another replica until this one is warm."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise UnavailableError(
            f"Cannot listen on {settings.url}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def _worker_app(settings: Settings, traffic: Traffic) -> FastAPI:
    # Not a drain: the port must be free for the service that replaces a killed one.
    when_orphaned(lambda: os._exit(0))
    capture_library_logs()
    return create_app(settings, traffic)
