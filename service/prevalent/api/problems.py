"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from prevalent.errors import quote
from prevalent.logs import log, log_failure
from prevalent.operations.faults import explain
from prevalent.wire import status_of, to_json

PROBLEM = "application/problem+json"
_MOST_BYTES = 3500
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()
    while len(to_json(detail)) > _MOST_BYTES:
        # From the middle, since the cause comes first and the remedy last.
        keep = len(detail) // 3
        detail = f"{detail[:keep]} ... {detail[-keep:]}"
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return Response(to_json(body), status, {**_HEADERS.get(status, {}), **(headers or {})}, PROBLEM)


def problem_for(error: Exception, request_id: str) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if known := explain(error):
        if known is not error:
            log("request failed", "error", request_id=request_id, detail=str(known))
        return problem(status_of(known), str(known))
    log_failure("request failed", error, request_id=request_id)
    return problem(500, f"The service failed. Its log has the details under the request id {request_id}.")


async def routing_problem(request: Request, error: Exception) -> Response:
    """For what the router itself refuses."""
    assert isinstance(error, HTTPException)
    path = quote(request.scope["path"], 120)
    details = {
        404: f"There is no route {path}. A name cannot hold '/'; /docs lists the routes.",
        405: f"{path} does not take {quote(request.method)}. /docs lists the routes.",
    }
    return problem(error.status_code, details.get(error.status_code, error.detail), error.headers)
