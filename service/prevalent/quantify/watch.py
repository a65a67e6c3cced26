"""Watches the features themselves: a few hundred yes/no markers a row, and how novel the row is.

Neither looks at labels. The shift step reads the markers, and the fit check reads the novelty.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from prevalent.arrays import Array, Floats, Ints, Matrix, kernel
from prevalent.state import stored

MARKERS = 256
# The novelty of a row that lies far outside the training data.
FAR = 1e9
_FEWEST_ROWS = 5
_CENTRES = 128
_SAMPLE = 10_000
_BLOCK = 4096

# A column, the bounds on its value, and those in words.
Candidate = tuple[int, float, float, str]


class Watch(Protocol):
    @property
    def markers(self) -> tuple[tuple[str, str], ...]:
        """For each marker, its word or column, and the condition on that column (if any)."""

    def observe(self, x: Matrix, hashes: Array, training: bool = False) -> tuple[Array, Floats]:
        """The rows' markers as words x rows of bits, and their novelty."""


@kernel
def _range_bits(x: Array, columns: Ints, lows: Floats, highs: Floats) -> Array:
    """Marker m is `lows[m] < value <= highs[m]`, or a missing value where the bounds are NaN."""
    bits = np.zeros(((len(columns) + 63) // 64, len(x)), np.uint64)
    values = np.empty(len(x))
    for m in range(len(columns)):
        if m == 0 or columns[m] != columns[m - 1]:
            for i in range(len(x)):
                values[i] = np.float32(x[i, columns[m]])
        word, shift, low, high = bits[m // 64], np.uint64(m % 64), lows[m], highs[m]
        if low != low:
            for i in range(len(x)):
                word[i] |= np.uint64(values[i] != values[i]) << shift
        else:
            for i in range(len(x)):
                word[i] |= np.uint64((values[i] > low) & (values[i] <= high)) << shift
    return bits


@kernel
def _embed(x: Array, columns: Ints, middles: Floats, scales: Floats) -> tuple[Array, Floats]:
    """Rows as points, and each row's largest standard score.

    A scale of 0 marks a category: its axis says whether the code is `middles[j]`.
    """
    points, extremes = np.zeros((len(x), max(len(columns), 1)), np.float32), np.zeros(len(x))
    for i in range(len(x)):
        for j in range(len(columns)):
            value = x[i, columns[j]]
            if scales[j] == 0:
                points[i, j] = value == middles[j]
            elif value == value:
                z = (value - middles[j]) * scales[j]
                extremes[i] = max(extremes[i], abs(z))
                # Long tails are drawn in, or a few training rows would take all the centres.
                points[i, j] = z if abs(z) < 4 else np.sign(z) * (4 + np.log(min(abs(z), 1e30) - 3))
    return points, extremes


@kernel
def _nearest(points: Array, centres: Array, halves: Array) -> tuple[Floats, Ints]:
    """Each point's distance to the nearest centre in its own half of `centres`, and which that is."""
    distances, which = np.empty(len(points)), np.empty(len(points), np.int64)
    for half in range(len(centres)):
        norms = (centres[half] ** 2).sum(axis=1) / np.float32(2)
        own = np.flatnonzero(halves == half)
        for start in range(0, len(own), _BLOCK):
            rows = own[start : start + _BLOCK]
            block = np.empty((len(rows), points.shape[1]), np.float32)
            for i, row in enumerate(rows):
                for j in range(points.shape[1]):
                    block[i, j] = points[row, j]
            products = centres[half] @ block.T
            best, index = np.full(len(rows), np.inf, np.float32), np.zeros(len(rows), np.int32)
            for c in range(len(norms)):
                line = products[c]
                for i in range(len(rows)):
                    closer = norms[c] - line[i] < best[i]
                    index[i] = c if closer else index[i]
                    best[i] = norms[c] - line[i] if closer else best[i]
            for i, row in enumerate(rows):
                total = 0.0
                for j in range(points.shape[1]):
                    total += (block[i, j] - centres[half, index[i], j]) ** 2
                distances[row], which[row] = np.sqrt(total), index[i]
    return distances, which


def _k_means(points: Array, count: int, random: np.random.Generator) -> tuple[Array, Floats]:
    """The centres, and the typical distance of each one's points."""
    centres: Array = points[random.choice(len(points), count, replace=len(points) < count)]
    for _ in range(8):
        distances, which = _nearest(points, centres[None], np.zeros(len(points), np.uint64))
        sizes = np.bincount(which, minlength=count)
        sums = np.column_stack([np.bincount(which, axis, count) for axis in points.T])
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    usual = distances.mean() + 1e-3
    logs = np.bincount(which, np.log(distances + 0.1 * usual), count) + 2 * np.log(usual)
    return centres, np.exp(logs / (sizes + 2))


@kernel
def _half(hashes: Array) -> Array:
    return hashes >> np.uint64(63)


def _ranges(values: Array, levels: tuple[str, ...] | None, cuts: int) -> list[tuple[float, float, str]]:
    """A column's candidate markers."""
    missing = [(np.nan, np.nan, "is missing")]
    if levels is not None:
        names = [*(f"is {level}" for level in levels), "is a rare or new value"]
        return [(code - 0.5, code + 0.5, name) for code, name in enumerate(names)] + missing
    seen = values[~np.isnan(values)].astype(np.float32)
    if len(seen) == 0:
        return []
    points = np.unique(seen)
    if len(points) > 2 * cuts + 2:
        points = np.unique(np.quantile(seen, np.arange(1, cuts + 1) / (cuts + 1), method="lower"))
    # A cut at the highest value would mark nothing, so it moves down to the next value.
    below = seen[seen < seen.max()]
    points = np.unique(np.minimum(points, below.max())) if len(below) else points[:0]
    return [(float(cut), np.inf, f"above {cut:.5g}") for cut in points] + missing


@stored("watch.dense")
@dataclass(frozen=True)
class DenseWatch:
    """For columns of numbers and category codes.

    A row's hash picks one of two sets of centres, each fitted without the rows that pick it. So
    training rows are exactly as novel as new rows from the same source.
    """

    markers: tuple[tuple[str, str], ...]
    ranges: tuple[Ints, Floats, Floats]
    axes: tuple[Ints, Floats, Floats]
    centres: Array
    # Novelty is the distance to the nearest centre over that centre's radius, as densities differ by place.
    radii: Floats
    # The standard score past which a row is far outside.
    reach: float

    @classmethod
    def fit(
        cls, x: Array, hashes: Array, names: tuple[str, ...], levels: tuple[tuple[str, ...], ...], mark: bool
    ) -> DenseWatch:
        """`levels` describes the last columns, which hold category codes."""
        random = np.random.default_rng(0)
        sample = np.sort(random.permutation(len(x))[:_SAMPLE])
        x, halves = x[sample], _half(hashes[sample])
        numeric = x.shape[1] - len(levels)
        present = np.maximum((~np.isnan(x)).sum(axis=0), 1)
        middles = np.nansum(x, axis=0, dtype=np.float64) / present
        spreads = np.sqrt(np.nansum(np.square(x - middles), axis=0) / present)
        watched = np.sort(np.argsort(-spreads[:numeric], kind="stable")[:MARKERS]).tolist()
        cuts = int(np.clip(MARKERS // (len(watched) + 4 * len(levels) + 1), 1, 9))
        candidates, axes = [], []
        for column in [*watched, *range(numeric, x.shape[1])]:
            own = levels[column - numeric] if column >= numeric else None
            candidates += [(column, *marker) for marker in _ranges(x[:, column], own, cuts)]
            if own is not None:
                axes += [(column, code, 0.0) for code in [*range(min(len(own), 30)), len(own)]]
            elif spreads[column] > 1e-9 * abs(middles[column]):
                axes.append((column, middles[column], 1 / spreads[column]))
        chosen = _commonest(x, candidates) if mark else []
        points, extremes = _embed(x, *_columns(axes))
        count = int(np.clip(len(x) // 20, 1, _CENTRES))
        others = [points[halves != half] if (halves != half).any() else points for half in (0, 1)]
        centres, radii = map(np.array, zip(*(_k_means(part, count, random) for part in others), strict=True))
        markers = tuple((names[column], words) for column, _, _, words in chosen)
        return cls(markers, _columns(chosen), _columns(axes), centres, radii, float(extremes.max()) + 6)

    def observe(self, x: Matrix, hashes: Array, training: bool = False) -> tuple[Array, Floats]:
        points, extremes = _embed(x, *self.axes)
        return _range_bits(x, *self.ranges), _novelty(
            points, extremes > self.reach, self.centres, self.radii, hashes
        )


@kernel
def _novelty(points: Array, far: Array, centres: Array, radii: Floats, hashes: Array) -> Floats:
    halves = _half(hashes)
    novelty, which = _nearest(points, centres, halves)
    for i in range(len(novelty)):
        novelty[i] = FAR if far[i] else novelty[i] / radii[halves[i], which[i]]
    return novelty


def _columns(entries: Sequence[tuple[Any, ...]]) -> tuple[Ints, Floats, Floats]:
    table = np.array([entry[:3] for entry in entries], dtype=np.float64).reshape(-1, 3)
    return table[:, 0].astype(np.int64), table[:, 1].copy(), table[:, 2].copy()


def _commonest(x: Array, candidates: list[Candidate]) -> list[Candidate]:
    """The markers that split the rows most evenly, in their own order."""
    counts = marker_sums(_range_bits(x, *_columns(candidates)), np.ones(len(x)), len(candidates))
    rarer = np.minimum(counts, len(x) - counts)
    best = np.argsort(-rarer, kind="stable")[:MARKERS]
    return [candidates[index] for index in np.sort(best[rarer[best] >= _FEWEST_ROWS])]


@kernel
def _observe_words(
    values: Array, columns: Array, starts: Array, marker_of: Array, known: Array, words: int, own: int
) -> tuple[Array, Floats]:
    rows = len(starts) - 1
    bits, novelty = np.zeros((words, rows), np.uint64), np.empty(rows)
    for i in range(rows):
        unknown = total = 0.0
        for at in range(starts[i], starts[i + 1]):
            marker = marker_of[columns[at]]
            if marker >= 0:
                bits[marker // 64, i] |= np.uint64(1) << np.uint64(marker % 64)
            total += abs(values[at])
            unknown += abs(values[at]) * (known[columns[at]] <= own)
        novelty[i] = FAR if total >= 3 and unknown >= 0.9 * total else unknown / total if total else 1.0
    return bits, novelty


@stored("watch.sparse")
@dataclass(frozen=True)
class SparseWatch:
    """For word counts, whose last column counts the words that have no column of their own.

    Markers are the commonest words. Novelty is the share of a row's words that no other training row has.
    """

    markers: tuple[tuple[str, str], ...]
    marker_of: Array
    # In how many training rows each word stands, counted up to 2.
    known: Array

    @classmethod
    def fit(cls, x: Matrix, names: tuple[str, ...]) -> SparseWatch:
        counts = np.bincount(x.indices, minlength=x.shape[1])
        counts[-1] = 0
        rarer = np.minimum(counts, x.shape[0] - counts)
        best = np.argsort(-rarer, kind="stable")[:MARKERS]
        best = best[rarer[best] >= _FEWEST_ROWS]
        marker_of = np.full(x.shape[1], -1, np.int16)
        marker_of[best] = np.arange(len(best))
        return cls(
            tuple((names[column], "") for column in best), marker_of, counts.clip(max=2).astype(np.uint8)
        )

    def observe(self, x: Matrix, hashes: Array, training: bool = False) -> tuple[Array, Floats]:
        words = (len(self.markers) + 63) // 64
        return _observe_words(x.data, x.indices, x.indptr, self.marker_of, self.known, words, int(training))


def unpack_markers(bits: Array | None, count: int, rows: int) -> Array:
    """markers x rows of 0 and 1."""
    marks = np.empty((count, rows), np.uint8)
    for m in range(count if bits is not None else 0):
        marks[m] = bits[m // 64] >> np.uint64(m % 64) & np.uint64(1)  # type: ignore[index]
    return marks


@kernel
def marker_sums(bits: Array, weights: Floats, count: int) -> Floats:
    """The weight of the rows that have each marker."""
    sums = np.empty(count)
    for start in range(0, max(len(weights), 1), _BLOCK):
        part = weights[start : start + _BLOCK]
        for m in range(count):
            word, mask = bits[m // 64, start : start + _BLOCK], np.uint64(1) << np.uint64(m % 64)
            total = 0.0
            for i in range(len(part)):
                total += part[i] if word[i] & mask else 0.0
            sums[m] = total + (sums[m] if start else 0.0)
    return sums
