"""One method a route."""

import os
import random
import time
import uuid
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Self
from urllib.parse import quote

import httpx
import msgspec

from prevalent.client.payloads import COLUMNS, payload
from prevalent.errors import ConflictError, PrevalentError, UnavailableError
from prevalent.wire import error_of

Answer = dict[str, Any]

_LONGEST_PAUSE = 30.0


class Client:
    """A service's API. Its errors are raised as `PrevalentError`s.

    `data` is a list, an array, a sparse matrix, a pandas or polars frame, a path, a file's bytes, or a dict
    that is the JSON body itself. Keyword arguments are the route's options, or the lists `labels`, `ids`,
    `times`, `segments`, `weights` and `groups`. `key` defaults to the variable `PREVALENT_KEY`.

    A request that meets an outage or overload is repeated up to `retries` times. Each carries an
    idempotency key, so a repeat never trains or records twice.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        key = key or os.environ.get("PREVALENT_KEY")
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, transport=transport)
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def train(
        self,
        name: str,
        data: Any,
        labels: Any = None,
        *,
        progress: Callable[[float, str], None] | None = None,
        **options: Any,
    ) -> Answer:
        """Trains a new version, waits for it and returns its card."""
        return self.wait(self.submit(name, data, labels, **options)["id"], progress)

    def submit(self, name: str, data: Any, labels: Any = None, **options: Any) -> Answer:
        """Starts a training and returns its job."""
        return self._post(name, "train", data, options | {"labels": labels})

    def wait(self, job_id: str, progress: Callable[[float, str], None] | None = None) -> Answer:
        """The card of a job's version, once the job has ended."""
        pause = 0.02
        while (job := self.job(job_id))["state"] in ("queued", "running"):
            if progress:
                progress(job["progress"], job["stage"])
            time.sleep(pause)
            pause = min(1.2 * pause, 0.5)
        if job["state"] == "failed":
            raise error_of(job["error_status"], job["error"])
        if job["state"] == "cancelled":
            raise ConflictError(f"Job '{job_id}' was cancelled.")
        return self.model(f"{job['model']}@{job['version']}")

    def estimate(self, model: str, data: Any, **options: Any) -> Answer:
        return self._post(model, "estimate", data, options)

    def classify(self, model: str, data: Any, **options: Any) -> Answer:
        return self._post(model, "classify", data, options)

    def evaluate(self, model: str, data: Any, labels: Any = None, **options: Any) -> Answer:
        return self._post(model, "evaluate", data, options | {"labels": labels})

    def reduce(self, model: str, data: Any, **options: Any) -> Answer:
        return self._post(model, "reduce", data, options)

    def clusters(self, model: str) -> Answer:
        return self._json("GET", ("models", model, "clusters"))

    def models(self) -> list[Answer]:
        return list(self._json("GET", ("models",))["models"])

    def model(self, model: str) -> Answer:
        """A version's card."""
        return self._json("GET", ("models", model))

    def set_alias(self, name: str, alias: str, version: int) -> Answer:
        return self._json("PUT", ("models", name, "aliases", alias), json={"version": version})

    def delete_alias(self, name: str, alias: str) -> None:
        self._request("DELETE", ("models", name, "aliases", alias))

    def delete(self, model: str, **options: Any) -> None:
        self._request("DELETE", ("models", model), options)

    def drift(self, name: str, **options: Any) -> Any:
        """Prevalence over time: the points, or a list with `format="rows"`, or text with `format="csv"`."""
        response = self._request("GET", ("models", name, "drift"), options)
        return response.text if options.get("format") == "csv" else msgspec.json.decode(response.content)

    def streams(self, name: str) -> list[Answer]:
        return list(self._json("GET", ("models", name, "streams"))["streams"])

    def set_stream(self, name: str, stream: str, **settings: Any) -> Answer:
        """Changes the settings that are given; None restores a default."""
        return self._json("PUT", ("models", name, "streams", stream), json=msgspec.to_builtins(settings))

    def delete_stream(self, name: str, stream: str) -> None:
        self._request("DELETE", ("models", name, "streams", stream))

    def batches(self, name: str, **options: Any) -> Answer:
        """A page of recorded batches. Pass its `next` as `cursor` for the following one."""
        return self._json("GET", ("models", name, "batches"), options)

    def delete_batch(self, name: str, batch_id: str) -> None:
        self._request("DELETE", ("models", name, "batches", batch_id))

    def jobs(self, **options: Any) -> list[Answer]:
        return list(self._json("GET", ("jobs",), options)["jobs"])

    def job(self, job_id: str) -> Answer:
        return self._json("GET", ("jobs", job_id))

    def cancel(self, job_id: str) -> Answer:
        return self._json("DELETE", ("jobs", job_id))

    def methods(self) -> Answer:
        return self._json("GET", ("methods",))

    def _post(self, model: str, action: str, data: Any, options: dict[str, Any]) -> Answer:
        lists = {name: value for name in COLUMNS if (value := options.pop(name, None)) is not None}
        body = payload(data, lists, options.get("kind"), training=action == "train")
        key = options.pop("idempotency_key", None) or uuid.uuid4().hex
        body["headers"] = body.get("headers", {}) | {"Idempotency-Key": key}
        return self._json("POST", ("models", model, action), options, **body)

    def _json(
        self, method: str, path: tuple[str, ...], options: Mapping[str, Any] | None = None, **body: Any
    ) -> Answer:
        return msgspec.json.decode(self._request(method, path, options, **body).content, type=Answer)

    def _request(
        self, method: str, path: tuple[str, ...], options: Mapping[str, Any] | None = None, **body: Any
    ) -> httpx.Response:
        # Dots too, or a name such as '..' would lead to another route.
        url = "/".join(quote(part, safe="@").replace(".", "%2E") for part in ("v1", *path))
        # A trailing underscore spells an option that Python reserves, as in `from_`.
        query = {
            name.rstrip("_"): _text(value) for name, value in (options or {}).items() if value is not None
        }
        # A delete that may have been done is not repeated: its second answer would be a 404.
        repeatable = (503,) if method == "DELETE" else (429, 502, 503, 504)
        attempt = 0
        while True:
            pause = 0.1 * 2**attempt
            try:
                response = self._http.request(method, url, params=query, **body)
            except httpx.TransportError as error:
                if isinstance(error, httpx.UnsupportedProtocol):
                    raise PrevalentError("The service's URL must start with http:// or https://.") from None
                if attempt == self._retries or (
                    method == "DELETE" and not isinstance(error, httpx.ConnectError)
                ):
                    where = self._http.base_url.copy_with(userinfo=b"")
                    raise UnavailableError(
                        f"Cannot reach {where}: {error}. Is 'prevalent serve' running?"
                    ) from error
            else:
                if response.is_success:
                    return response
                if attempt == self._retries or response.status_code not in repeatable:
                    raise _error(response)
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            time.sleep(min(pause, _LONGEST_PAUSE) * random.uniform(1, 1.5))
            attempt += 1


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(map(_text, value))
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def _error(response: httpx.Response) -> PrevalentError:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        return error_of(response.status_code, response.json()["detail"])
    detail = f"The answer was {response.status_code} {response.reason_phrase}, and not from Prevalent itself."
    return UnavailableError(detail) if response.is_server_error else error_of(response.status_code, detail)
