"""A batch reduced to what `auto` needs, from its rows or from a sketch.

A sketch is a vector of sums over rows, so sketches add: the rows, their weight and squared weight, the
summed probabilities in each cell of a fixed codebook, the markers' counts and the fit check's cells.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from prevalent.arrays import Floats, Ints, kernel
from prevalent.quantify.linear import top_class
from prevalent.quantify.scored import Reference
from prevalent.state import stored


@dataclass(frozen=True, slots=True)
class Summary:
    rows: int
    total: float
    squares: float
    # classes x points: the rows' probabilities, or each cell's mean.
    posteriors: Floats
    weights: Floats
    # The points' cells in the codebook; None where the points are the rows themselves.
    codes: Ints | None
    # The weight of the rows with each marker, and in each cell of the fit check.
    markers: Floats
    cells: Floats

    @property
    def size(self) -> float:
        """The number of equally weighted rows that would tell as much."""
        return self.total**2 / self.squares

    @property
    def mean(self) -> Floats:
        return self.posteriors @ self.weights / self.total


@kernel
def _codes(posteriors: Floats, prior: Floats, levels: int) -> Ints:
    likelihoods = posteriors / prior.reshape(-1, 1)
    codes, totals = top_class(likelihoods), likelihoods.sum(axis=0)
    even = np.log(len(prior) - 1)
    for i in range(len(codes)):
        top = likelihoods[codes[i], i]
        odds = np.log(top / max(totals[i] - top, 1e-12 * top)) + even
        codes[i] = codes[i] * levels + min(max(int(odds * levels / (8 + even)), 0), levels - 1)
    return codes


@kernel
def _cell_sums(posteriors: Floats, weights: Floats, codes: Ints, cells: int) -> Floats:
    sums = np.zeros((len(posteriors), cells))
    for k in range(len(posteriors)):
        for i in range(len(codes)):
            sums[k, codes[i]] += weights[i] * posteriors[k, i]
    return sums


@stored("codebook")
@dataclass(frozen=True)
class Codebook:
    """Cells by likeliest class and by even steps of its log-odds."""

    prior: Floats
    levels: int
    # classes x cells: the point about which each cell's responsibilities are taken as linear.
    anchors: Floats

    @classmethod
    def fit(cls, reference: Reference) -> Codebook:
        prior, size = reference.prior, len(reference.prior)
        levels = int(np.clip(400 // size, 1, 32))
        # A point in the middle of each cell stands in where no training row falls.
        odds = np.exp((np.arange(levels) + 0.5) * (8 + np.log(size - 1)) / levels)
        middles = prior[:, None] * np.where(np.repeat(np.eye(size), levels, axis=1), np.tile(odds, size), 1)
        rows = reference.rows.calibrated
        codes = _codes(rows, prior, levels)
        sums = _cell_sums(rows, np.ones(len(codes)), codes, size * levels) + middles / middles.sum(axis=0)
        return cls(prior, levels, sums / sums.sum(axis=0))

    def codes(self, posteriors: Floats) -> Ints:
        return _codes(posteriors, self.prior, self.levels)

    def sketch(self, summary: Summary) -> Floats:
        codes = self.codes(summary.posteriors)
        sums = _cell_sums(summary.posteriors, summary.weights, codes, self.anchors.shape[1])
        head = (summary.rows, summary.total, summary.squares)
        return np.concatenate((head, sums.ravel(), summary.markers, summary.cells))

    def summary(self, sketch: Floats, markers: int) -> Summary:
        end = 3 + self.anchors.size
        sums = sketch[3:end].reshape(self.anchors.shape)
        weights = sums.sum(axis=0)
        # Taking a batch back out of a sum can leave crumbs.
        codes = np.flatnonzero(weights > 1e-9 * sketch[1])
        means = np.maximum(sums.take(codes, axis=1), 0) / weights[codes]
        rest = np.maximum(sketch[end:], 0)
        return Summary(
            round(sketch[0]),
            sketch[1],
            sketch[2],
            means,
            weights[codes],
            codes,
            rest[:markers],
            rest[markers:],
        )
