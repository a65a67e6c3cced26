"""What a trained version does with a batch."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from prevalent.batch import Batch
from prevalent.drift.recording import is_recorded
from prevalent.modelling import evaluation
from prevalent.operations import history
from prevalent.operations.service import Service
from prevalent.options import Options
from prevalent.readers.read import read
from prevalent.readers.source import Source
from prevalent.registry.versions import Version

Answer = dict[str, Any]


class Estimated(NamedTuple):
    """An answer that may go out once `record` has been called and has given the fields to add to it."""

    answer: Answer
    record: Callable[[], Future[Answer]] | None = None

    def result(self) -> Answer:
        return self.answer | self.record().result() if self.record else self.answer


def estimate(
    service: Service, version: Version, source: Source, options: Options, key: str | None = None
) -> Estimated:
    """Never waits for the database, so a small batch can be handled on the event loop."""
    batch = _read(service, version, source, options)
    recorded = is_recorded(batch, options)
    digest = _digest(source) if recorded and (key or batch.times is not None) else b""
    # A large body's memory is free for the scores, if the caller has let go of it too.
    del source
    scored = version.model.score(batch)
    answer = signed(version, version.model.estimate(batch, options, scored))
    answer |= {"recorded": False, "batch_id": None}
    if not recorded:
        return Estimated(answer)
    return Estimated(answer, history.record(service, version, batch, scored, digest, options, key))


def classify(service: Service, version: Version, source: Source, options: Options) -> Answer:
    batch = _read(service, version, source, options)
    del source
    return signed(version, version.model.classify(batch, options))


def evaluate(service: Service, version: Version, source: Source, options: Options) -> Answer:
    batch = read(source, options, version.model.schema, service.limits, labelled=True)
    return signed(version, evaluation.evaluate(version.model, batch, options))


def reduce(service: Service, version: Version, source: Source, options: Options) -> Answer:
    return signed(version, version.model.reduce(_read(service, version, source, options)))


def clusters(version: Version) -> Answer:
    return signed(version, version.model.clusters())


def signed(version: Version, answer: Answer) -> Answer:
    return {"model": version.name, "version": version.number, **answer}


def _digest(source: Source) -> bytes:
    """What tells a repeated body from a new one."""
    if isinstance(source.content, bytes):
        return hashlib.sha256(source.content).digest()
    if source.content.is_dir():
        return b""
    with source.content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _read(service: Service, version: Version, source: Source, options: Options) -> Batch:
    return read(source, options, version.model.schema, service.limits)
