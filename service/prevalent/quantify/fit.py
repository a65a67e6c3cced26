"""The fit check: can any mixture of the training classes have given this batch?

Rows fall into cells by likeliest class, by confidence and by novelty. The batch's cell counts are
fitted as a mixture of the classes' cell shares, and what is left over is tested.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from prevalent.arrays import Floats, Ints, kernel
from prevalent.quantify.linear import top_class
from prevalent.quantify.scored import Reference, Scored
from prevalent.quantify.simplex import least_squares
from prevalent.state import stored

_CONFIDENCE_CUTS = (0.15, 0.5)
_NOVELTY_CUTS = (0.6, 0.85, 0.97)
_LEVEL = 0.01
# A misfit matters once this share of the batch is where the mixture has no rows for it.
_MATTERS = 0.02


@dataclass(frozen=True, slots=True)
class Fit:
    ok: bool
    p_value: float


@kernel
def _confidence(posteriors: Floats, prior: Floats) -> tuple[Ints, Floats]:
    likelihoods = posteriors / prior.reshape(-1, 1)
    top, confidence = top_class(likelihoods), likelihoods.sum(axis=0)
    for i in range(len(top)):
        confidence[i] = likelihoods[top[i], i] / confidence[i]
    return top, confidence


@kernel
def _cells(
    posteriors: Floats, novelty: Floats, prior: Floats, sure: Floats, novel: Floats, far: float
) -> Ints:
    cells, confidence = _confidence(posteriors, prior)
    wide, high = sure.shape[1] + 1, novel.shape[1] + 1
    for i in range(len(cells)):
        top, across, up = cells[i], 0, 0
        for cut in sure[top]:
            across += confidence[i] > cut
        for cut in novel[top]:
            up += novelty[i] > cut
        cells[i] = len(prior) * wide * high if novelty[i] > far else (top * wide + across) * high + up
    return cells


@stored("fit.cells")
@dataclass(frozen=True)
class Cells:
    """Cut points for each likeliest class. One last cell takes rows far beyond any in training."""

    prior: Floats
    confidence: Floats
    novelty: Floats
    far: float

    @classmethod
    def fit(cls, reference: Reference) -> Cells:
        top, confidence = _confidence(reference.rows.calibrated, reference.prior)
        novelty = _novelty(reference.rows)

        def cuts(values: Floats, at: tuple[float, ...]) -> Floats:
            parts = (values[top == k] for k in range(len(reference.prior)))
            # Just above the quantile, so that rounding cannot part tied rows.
            return (
                np.array([np.quantile(own if len(own) else values, at, method="lower") for own in parts])
                + 1e-6
            )

        far = 1.5 * float(novelty.max()) + 1e-6
        return cls(reference.prior, cuts(confidence, _CONFIDENCE_CUTS), cuts(novelty, _NOVELTY_CUTS), far)

    @property
    def count(self) -> int:
        return len(self.prior) * (self.confidence.shape[1] + 1) * (self.novelty.shape[1] + 1) + 1

    def of(self, rows: Scored) -> Ints:
        return _cells(rows.calibrated, _novelty(rows), self.prior, self.confidence, self.novelty, self.far)


def _novelty(rows: Scored) -> Floats:
    return np.zeros(len(rows)) if rows.novelty is None else rows.novelty


@kernel
def cell_shares(cells: Ints, weights: Floats, starts: Ints, count: int) -> Floats:
    """classes x cells: the share of each training class in each cell."""
    out = np.zeros((len(starts) - 1, count))
    for k in range(len(out)):
        for i in range(starts[k], starts[k + 1]):
            out[k, cells[i]] += weights[i]
    return out


@kernel
def _misfit(parts: Floats, seen: Floats, shares: Floats, sizes: Floats, rows: float) -> tuple[float, float]:
    """The p-value, and the share of the batch that the best mixture leaves unexplained."""
    training = (shares * shares / sizes) @ parts
    noise = 1 / rows + (shares * shares / sizes).sum()
    pooled = (shares @ parts + seen) / 2
    variance = (pooled / rows + training + noise * noise) + 1e-300
    expected = least_squares(parts, seen, 1 / variance) @ parts
    statistic = ((seen - expected) ** 2 / variance).sum()
    freedom = max((pooled > 0).sum() - len(shares), 1)
    z = ((statistic / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
    return math.erfc(z / np.sqrt(2)) / 2, np.maximum(seen - expected - np.sqrt(variance), 0).sum()


def check(parts: Floats, seen: Floats, shares: Floats, sizes: Floats, rows: float, tilted: bool) -> Fit:
    """`parts` and `seen` are the cell shares of the training classes and of the batch."""
    if seen[-1] >= 0.5:
        return Fit(False, 0.0)
    p_value, unexplained = _misfit(parts, seen, shares, sizes, rows)
    return Fit(bool(p_value >= _LEVEL or unexplained < _MATTERS), p_value)
