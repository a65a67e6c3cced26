"""Puts the routes together."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from threadpoolctl import threadpool_limits

from prevalent.api import about, dashboard, drift, metrics, models, scoring, training
from prevalent.api.gate import Gate
from prevalent.api.openapi import complete, describe
from prevalent.api.problems import routing_problem
from prevalent.api.routes import Context
from prevalent.api.traffic import Traffic
from prevalent.logs import log
from prevalent.operations import history
from prevalent.operations.warming import warm
from prevalent.registry.files import locked
from prevalent.settings import Settings

# The busiest first, since routes are tried in order.
ROUTES = (
    *scoring.routes,
    *training.routes,
    *drift.routes,
    *models.routes,
    *about.routes,
    *metrics.routes,
    *dashboard.routes,
)

_DESCRIPTION = """What share of this batch is in each class? Train on labelled rows, then post batches.

The body is the data, raw or as the multipart field `file`. Options are query parameters."""


class _DirectRoute(APIRoute):
    """Calls its endpoint as it is: routes parse their own options, so there is nothing to inject."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


class _App(FastAPI):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._gate(scope, receive, send)

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self._dispatch, self.state.context.service.settings, self.state.context.observers)

    @cached_property
    def _busiest(self) -> APIRoute:
        return next(route for route in self.routes if isinstance(route, APIRoute))

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        # The framework's layers would add a tenth to a small estimate, which needs none of them.
        if scope.get("method") == "POST" and (found := self._busiest.path_regex.match(path)):
            scope["path_params"] = found.groupdict()
            response = await self._busiest.endpoint(Request(scope, receive))
            await response(scope, receive, send)
        elif scope["type"] == "http" and not path:
            # The pages' relative addresses need the slash.
            await RedirectResponse(f"{scope['root_path']}/")(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        context: Context = self.state.context
        complete(document, context.service.settings.root_path, context.access.needs_keys)
        return document


def new_traffic(settings: Settings) -> Traffic:
    return Traffic([(route.method, route.path) for route in ROUTES], settings.workers)


def create_app(settings: Settings, shared: Traffic | None = None) -> FastAPI:
    """`shared` holds the request counts of a server that has several workers."""
    context, traffic = Context(settings), shared or new_traffic(settings)
    context.observers.append(traffic.observe)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # These threads mostly wait, for the database or the disk, so the few that asyncio makes won't do.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32, "waiting"))
        warm(context.service)
        history.start(context.service)
        with locked(settings.state / "traffic.lock"):
            traffic.join()
        # Requests run side by side; a thread pool inside each would only make them compete.
        threadpool_limits(1)
        # Spares every later collection a walk over all that has been imported.
        gc.freeze()
        # A JSON batch is thousands of short-lived lists, each of which counts towards a collection.
        gc.set_threshold(50_000)
        log("ready", url=settings.url)
        yield
        context.close()

    app = _App(
        title="Prevalent",
        version=version("prevalent"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: routing_problem},
    )
    app.state.context, app.state.traffic = context, traffic
    for route in ROUTES:
        app.router.add_api_route(
            route.path,
            route.endpoint(context),
            methods=[route.method],
            route_class_override=_DirectRoute,
            **describe(route),
        )
    app.mount("/docs/assets", StaticFiles(directory=about.STATIC))
    app.mount("/assets", dashboard.Assets())
    return app
