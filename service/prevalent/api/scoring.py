"""The routes that apply a model to a batch."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.responses import Response

from prevalent.api import answers
from prevalent.api.examples import data_body
from prevalent.api.routes import CSV, Call, Routes, json_response
from prevalent.operations import batches, options, tables
from prevalent.readers.export import to_csv
from prevalent.readers.source import Source
from prevalent.registry.versions import Version

T = TypeVar("T")

routes = Routes("estimate")

_ROWS = data_body(labelled=False)


@routes.add(
    "POST",
    "/v1/models/{model}/estimate",
    "estimate",
    options.ESTIMATE,
    answers={200: answers.Estimate},
    body=_ROWS,
    media=(CSV,),
    headers={"Idempotency-Key": "A retry with the same key is recorded once"},
)
async def estimate(call: Call) -> Response:
    """Estimate the class shares of a batch.

    The batch enters the history only when `stream`, `time`, `time_column` or `times` is given.
    """
    key = call.idempotency_key
    answer, record = await _apply(
        call, lambda version, source: batches.estimate(call.service, version, source, call.options, key)
    )
    if record:
        # The other requests that have arrived are computed first. All then share one commit, and the
        # writer does not fight them for the GIL.
        await asyncio.sleep(0)
        answer |= await asyncio.wrap_future(record())
    return _render(call, answer, tables.estimate_table)


@routes.add(
    "POST",
    "/v1/models/{model}/classify",
    "estimate",
    options.CLASSIFY,
    answers={200: answers.Classification},
    body=_ROWS,
    media=(CSV,),
)
async def classify(call: Call) -> Response:
    """Label each row, with calibrated probabilities."""

    def work(version: Version, source: Source) -> Response:
        return _render(
            call, batches.classify(call.service, version, source, call.options), tables.classify_table
        )

    return await _apply(call, work)


@routes.add(
    "POST",
    "/v1/models/{model}/evaluate",
    "estimate",
    options.EVALUATE,
    answers={200: answers.Evaluation},
    body=data_body(labelled=True),
)
async def evaluate(call: Call) -> Response:
    """Measure each method's error and interval coverage on batches drawn from labelled rows."""
    version, source = await call.version(), await call.intake.source()
    return await call.context.compute.heavy(
        lambda: json_response(batches.evaluate(call.service, version, source, call.options))
    )


@routes.add(
    "POST",
    "/v1/models/{model}/reduce",
    "estimate",
    options.REDUCE,
    answers={200: answers.Reduction},
    body=data_body(labelled=False, kinds=("text", "counts")),
    media=(CSV,),
)
async def reduce(call: Call) -> Response:
    """Reduce each row to its sufficient statistics under a two-way model."""

    def work(version: Version, source: Source) -> Response:
        return _render(call, batches.reduce(call.service, version, source, call.options), tables.reduce_table)

    return await _apply(call, work)


@routes.add("GET", "/v1/models/{model}/clusters", "read", answers={200: answers.Clusters})
def clusters(call: Call) -> Any:
    """List the word or gene clusters of a two-way model."""
    return batches.clusters(call.service.models.get(call.path["model"]))


async def _apply(call: Call, work: Callable[[Version, Source], T]) -> T:
    version, source = await call.version(), await call.intake.source()
    sort = (
        version.id,
        call.request.scope["prevalent.route"],
        repr(call.options | {"time": None, "stream": None}),
    )
    return await call.context.compute.batch(lambda: work(version, source), sort, source)


def _render(call: Call, answer: batches.Answer, table: Callable[[batches.Answer], tables.Flat]) -> Response:
    if not call.wants_csv:
        return json_response(answer)
    headers = {"Prevalent-Model": f"{answer['model']}@{answer['version']}"}
    return Response(to_csv(*table(answer)), headers=headers, media_type=CSV)
