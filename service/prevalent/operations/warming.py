"""Loads and compiles ahead of time what a first request would otherwise wait for."""

from contextlib import suppress
from typing import Any

from prevalent.errors import BadInputError
from prevalent.logs import log_failure
from prevalent.modelling.model import Model
from prevalent.modelling.warm import warm as warm_methods
from prevalent.operations.models import list_models
from prevalent.operations.service import Service
from prevalent.readers.read import read
from prevalent.readers.read import warm as warm_readers
from prevalent.readers.source import Source
from prevalent.wire import to_json


def warm(service: Service) -> None:
    """Every method and reader, and one stored model of each sort."""
    warm_methods()
    warm_readers()
    sorts = {(model.get("kind"), model.get("classifier")): model for model in list_models(service)}
    for model in sorts.values():
        try:
            rehearse(service.models.get(f"{model['name']}@{model['versions'][-1]}").model)
        except Exception as error:
            # One broken model must not keep the others from serving.
            log_failure("model cannot be warmed", error, model=model["name"])


def rehearse(model: Model) -> None:
    """Estimates two made-up rows, which leaves the model's kernels compiled for every process."""
    schema = model.schema
    columns = (*schema.numbers, *schema.categories)
    body: dict[str, Any] = {"columns": columns, "rows": [[1] * len(columns)] * 2}
    if schema.kind in ("text", "predictions", "counts"):
        body = {"counts": [{"a": 1}] * 2} if schema.kind == "counts" else {"rows": ["a"] * 2}
    # Some models refuse rows so unlike their own.
    with suppress(BadInputError):
        batch = read(Source(to_json(body)), {}, schema)
        scored = model.score(batch)
        model.estimate(batch, {}, scored)
        model.quantifier.sketch(scored)
