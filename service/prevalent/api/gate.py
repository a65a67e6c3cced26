"""What every request passes first: the path prefix, its id, and its line in the log."""

import random
import re
import time
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prevalent.logs import log
from prevalent.settings import Settings

# Takes the method, the route's pattern (or "other"), the status and the seconds of a finished request.
Observer = Callable[[str, str, int, float], None]

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Gate:
    """Plain ASGI, since it is on the path of every small batch."""

    def __init__(self, app: ASGIApp, settings: Settings, observers: list[Observer]) -> None:
        self._app = app
        self._prefix = settings.root_path
        self._logged = settings.access_log
        self._observers = observers
        self._random = random.Random()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500
        headers = scope["prevalent.headers"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id", b"")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % self._random.getrandbits(64)
        scope["prevalent.id"] = request_id.decode()
        if self._prefix:
            self._add_prefix(scope)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = ((b"x-request-id", request_id), (b"x-content-type-options", b"nosniff"))
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        finally:
            seconds = time.perf_counter() - started
            for observe in self._observers:
                observe(scope["method"], scope.get("prevalent.route", "other"), status, seconds)
            if self._logged:
                log(
                    "request",
                    request_id=scope["prevalent.id"],
                    client=(scope.get("client") or [None])[0],
                    method=scope["method"],
                    # Still percent-encoded, so that nothing in it can be taken for the end of a line.
                    path=scope["raw_path"][:200].decode("ascii", "backslashreplace"),
                    status=status,
                    ms=round(seconds * 1000, 2),
                )

    def _add_prefix(self, scope: Scope) -> None:
        """Some gateways strip the prefix and some pass it on; probes never send it."""
        scope["root_path"] = self._prefix
        if not f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + scope["path"]
