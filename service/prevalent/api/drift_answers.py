"""The shapes of the history's answers, and of a stream's settings."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, RootModel

from prevalent.api.answers import Fit, Shift
from prevalent.drift.alarms import State


class Point(BaseModel):
    time: datetime = Field(description="The window's start")
    end: datetime
    version: int
    n: int
    batches: int
    prevalence: dict[str, float]
    interval: dict[str, tuple[float, float]] = Field(description="95%, for the population")
    fit: Fit
    shift: Shift
    reference: dict[str, float] | None = Field(description="Null until the stream has one")
    state: State
    drift: bool
    changed: list[str] = Field(description="The classes that raised the alarm")
    above: list[str] = Field(description="Those of them that are above their fixed limit")


class Drift(BaseModel):
    model: str
    stream: str
    segment: str | None
    window: str
    tz: str
    points: list[Point]


class DriftRow(BaseModel):
    time: datetime
    version: int
    n: int
    batches: int
    label: str = Field(alias="class")
    prevalence: float
    lower: float
    upper: float
    reference: float | None
    drift: bool
    fit_ok: bool
    state: State


class DriftOrRows(RootModel[Drift | list[DriftRow]]):
    """Points, or with `format=rows` one row for each window and class."""


class StreamChanges(BaseModel):
    """Settings that are left out stay as they are, and null restores a default."""

    model_config = ConfigDict(extra="forbid")

    window: str | None = Field(None, description="The window of alarms, such as `1h` or `1d`")
    tz: str | None = Field(None, description="The time zone of days and weeks")
    min_rows: int | None = Field(None, ge=1, description="Windows with fewer rows raise no alarm")
    min_change: float | None = Field(None, ge=0, le=1, description="Smaller changes raise no alarm")
    reference: dict[str, Any] | None = Field(
        None, description='`{"from": TIME, "to": TIME}` or `{"shares": {CLASS: SHARE}}`'
    )
    above: dict[str, float] | None = Field(None, description="A fixed limit for any class")


class Latest(Point):
    window: str


class Stream(StreamChanges):
    """A stream's settings and present state."""

    model: str
    name: str
    segments: list[str]
    start: datetime | None = Field(alias="from", description="The start of what is recorded")
    end: datetime | None = Field(alias="to")
    last_batch: datetime | None = Field(description="When a batch last arrived")
    latest: Latest | None = Field(description="The trailing window of at least `min_rows`")


class Streams(BaseModel):
    model: str
    streams: list[Stream]


class RecordedBatch(BaseModel):
    id: str
    stream: str
    version: int
    n: int
    time: datetime = Field(description="Of its first row")
    last_time: datetime
    received: datetime


class Batches(BaseModel):
    model: str
    batches: list[RecordedBatch]
    next: str | None = Field(description="The `cursor` of the next page")
