"""Five ways in which batches come from real data, for measuring more than textbook shift.

prior     shares drawn at random; each class keeps its look
natural   real segments as they are
mixed     real segments, with shares drawn at random within each
balanced  real segments, after training on equal classes
future    twelve later periods, after training on the first 40%
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.common import load, uniform_batches
from prevalent.batch import Categorical

SCENARIOS = ("prior", "natural", "mixed", "balanced", "future")
TRAINING_ROWS = 3000
BATCH_ROWS = 1000
_DAY = 86_400_000
# The files of these sets are in time order, with this many milliseconds a row.
_PACE = {"elec": _DAY // 48, "weather": _DAY}

GROUPINGS = {
    "airline": {"airline": pl.col("airline"), "day": pl.col("time").dt.date()},
    "bank": {"quarter": pl.col("time").dt.truncate("1q"), "job": pl.col("job")},
    "adult": {"occupation": pl.col("occupation"), "race": pl.col("race")},
    "elec": {"month": pl.col("time").dt.truncate("1mo")},
    "weather": {"month": pl.col("time").dt.month()},
}
# The constants of the method were not fitted on these.
HELD_OUT = ("airline by day", "bank by job", "adult by race")


@dataclass
class Trial:
    """One training set, and the batches of each (scenario, grouping) that go with it."""

    train: np.ndarray
    batches: dict


def timed(data, name):
    frame = load(data, name)
    if name in _PACE:
        frame = frame.with_columns(time=(pl.int_range(pl.len()) * _PACE[name]).cast(pl.Datetime("ms")))
    return frame


def _segments(frame, column, rows):
    codes = Categorical.of(frame.select(column).to_series()).codes[rows]
    return [own for code in np.unique(codes) if len(own := rows[codes == code]) >= 150]


def _mixed(segment, labels, random):
    """Batches with random shares, as large as the segment's rarest class can nearly fill."""
    counts = np.bincount(labels[segment], minlength=labels.max() + 1)
    if counts.min() < 50:
        return []
    size = int(np.clip(counts.min(), 200, 500))
    return [segment[rows] for rows in uniform_batches(labels[segment], random.integers(2**31), size, 3)]


def trials(frame, groupings, seed):
    random = np.random.default_rng(seed)
    labels = Categorical.of(frame["label"]).codes
    order = random.permutation(len(frame))
    each = TRAINING_ROWS // (labels.max() + 1)
    even = random.permutation(np.concatenate([order[labels[order] == k][:each] for k in np.unique(labels)]))
    rest, others = order[TRAINING_ROWS:], order[~np.isin(order, even)]
    plain, balanced = Trial(order[:TRAINING_ROWS], {}), Trial(even, {})
    plain.batches["prior", "at random"] = [rest[r] for r in uniform_batches(labels[rest], seed, 500, 30)]
    for name, column in groupings.items():
        segments = _segments(frame, column, rest)
        plain.batches["natural", name] = [segment[:BATCH_ROWS] for segment in segments]
        plain.batches["mixed", name] = [rows for own in segments for rows in _mixed(own, labels, random)]
        balanced.batches["balanced", name] = [own[:BATCH_ROWS] for own in _segments(frame, column, others)]
    yield plain
    yield balanced
    if "time" in frame.columns:
        in_time = frame["time"].arg_sort().to_numpy().astype(np.int64)
        past, later = np.split(in_time, [int(0.4 * len(frame))])
        periods = [random.permutation(rows)[:BATCH_ROWS] for rows in np.array_split(later, 12)]
        yield Trial(random.permutation(past)[:TRAINING_ROWS], {("future", "period"): periods})
