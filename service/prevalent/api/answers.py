"""The shapes of answers. They describe; answers are not passed through them, which would cost time."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class Problem(BaseModel):
    """An error, as RFC 9457 describes it."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The cause, where it is, and the remedy")


class Promotion(BaseModel):
    promoted: bool = Field(description="Whether the version became `live` when it was trained")
    reason: str


class Card(BaseModel):
    name: str
    version: int
    versions: list[int]
    aliases: dict[str, int]
    id: str = Field(description="Unique across registries")
    created: datetime
    promotion: Promotion
    kind: str
    classes: list[str]
    classifier: str
    method: str
    options: dict[str, Any]
    columns: dict[str, Any] = Field(alias="schema")
    training: dict[str, Any]
    quality: dict[str, Any]
    warnings: list[str]


class ModelSummary(BaseModel):
    name: str
    versions: list[int]
    version: int | None = Field(None, description="The live version, or else the newest")
    aliases: dict[str, int] = {}
    created: datetime | None = None
    kind: str | None = None
    classes: list[str] = []
    classifier: str | None = None
    method: str | None = None
    error: str | None = Field(None, description="Why the model cannot be read")


class Models(BaseModel):
    models: list[ModelSummary]


class Job(BaseModel):
    id: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float = Field(ge=0, le=1)
    stage: str
    model: str
    created: datetime
    version: int | None
    promotion: Promotion | None
    error: str | None
    error_status: int | None = Field(description="The HTTP status that the error stands for")


class Jobs(BaseModel):
    jobs: list[Job]


class Signed(BaseModel):
    model: str
    version: int


class Fit(BaseModel):
    ok: bool = Field(description="False when neither estimate nor interval should be trusted")
    p_value: float | None


class Shift(BaseModel):
    kind: str = Field(description="`features` when more than the class shares has moved, else `prior`")
    features: list[str]
    moved: list[dict[str, Any]] = Field(description="How each of them differs from what was expected")


class Shares(BaseModel):
    method: str
    n: int
    prevalence: dict[str, float]
    interval: dict[str, tuple[float, float]]
    confidence: float
    target: Literal["batch", "population"]
    fit: Fit
    shift: Shift
    labelled: int = Field(0, description="Rows whose own labels corrected the estimate")
    warnings: list[str]


class Estimate(Shares, Signed):
    segments: dict[str, Shares] = Field({}, description="With `by=`, an estimate for each value")
    recorded: bool
    batch_id: str | None
    repeat: bool = Field(False, description="The history already held this batch, and counts it once")


class Classification(Signed):
    classes: list[str]
    ids: list[str] | None
    labels: list[str]
    probabilities: list[list[float]]
    warnings: list[str]


class Evaluation(Signed):
    protocol: str
    size: int
    batches: int
    classes: list[str]
    methods: dict[str, dict[str, Any]] = Field(description="Each method's errors, bias and interval coverage")
    points: dict[str, Any] = Field(description="The true and estimated shares of each drawn batch")
    warnings: list[str]


class Clusters(Signed):
    clusters: list[dict[str, Any]] = Field(description="The most telling first")


class Reduction(Signed):
    ids: list[str] | None
    columns: list[str]
    statistics: list[list[float | None]]


class Methods(BaseModel):
    methods: list[dict[str, Any]]
    classifiers: list[dict[str, Any]]


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    workers: int = Field(description="Live training workers")
