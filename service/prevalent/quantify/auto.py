"""The whole of `auto` for one batch: moment step, shift, interval and fit check."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prevalent.arrays import Array, Floats, Ints
from prevalent.errors import listing
from prevalent.quantify.blend import blend, doubt, selected_shares
from prevalent.quantify.estimate import Estimate, Moved, Shift
from prevalent.quantify.fit import Cells, Expected, cell_shares
from prevalent.quantify.interval import Noise, z_score
from prevalent.quantify.moments import class_means, focus, moment_step, noise_at, responsibilities
from prevalent.quantify.scored import Reference
from prevalent.quantify.segments import Mix, Segments, Weighting
from prevalent.quantify.sketch import Codebook, Summary
from prevalent.quantify.tilt import THRESHOLD, surprises, tilt
from prevalent.quantify.watch import unpack_markers

MISFIT = (
    "No mixture of the training classes explains this batch, so trust neither the estimate nor its interval. "
    "It may hold a new class or another kind of row. Label a random 50 or more of its rows and send them "
    "with label= (the rest empty) for an interval that holds anyway."
)


@dataclass(frozen=True)
class Auto:
    """Holds what depends on training alone."""

    reference: Reference
    codebook: Codebook
    cells: Cells
    markers: tuple[tuple[str, str], ...]
    segments: Segments | None
    excess: dict[str, dict[str, float]]

    def __call__(self, batch: Summary, confidence: float, target: str, segment: str | Mix | None) -> Estimate:
        reference, size, population = self.reference, batch.size, target == "population"
        values, seen = self._responsibilities(batch)
        expected, used, factors = self._for_segment(segment)
        moments = moment_step(values, used.weights, reference.starts, seen)
        frequencies, tilted = batch.markers / batch.total, None
        scores, _ = surprises(frequencies, expected.markers, moments.shares, expected.sizes, size)
        if len(scores) and np.abs(scores).max() > THRESHOLD:
            first = moments.shares
            tilted = tilt(reference, self._marks, self._features, values, seen, frequencies, size, first)
            moments, used, factors = tilted.moments, Weighting(tilted.weights, tilted.sizes), tilted.factors

        kind, shares, raw = "features" if tilted else "prior", moments.shares, moments.raw
        by = ("time", "segment") if used is self._plain or tilted else ("time",)
        excess = max(self.excess.get(name, {}).get(kind, 0.0) for name in by)
        noise = Noise(moments.within, used.sizes, size, moments.identified, np.full(len(seen), excess))
        interval = noise.interval(shares, confidence, population)
        verdict = self.cells.check(
            batch.cells / batch.total, size, shares, expected, tilted and self._expect(used)
        )
        shift = Shift()
        if factors is not None and not self.doubts:
            variance = np.where(moments.identified, noise.variances(shares, False).sum(axis=0), 1.0)
            selected = selected_shares(reference, factors, batch.mean)
            both = blend(
                reference, selected, shares, variance + (doubt(tilted, first) if tilted else 0), confidence
            )
            shares = both.shares
            if tilted:
                raw, noise = shares, replace(noise, extra=both.variance + excess)
                sampling = (shares * (1 - shares) + 1 / size) / size * (1 if population else 0.5)
                half = z_score(confidence) * np.sqrt(noise.extra + sampling)
                interval = np.column_stack((shares - half, shares + half)).clip(0, 1)
        if tilted:
            usual = shares @ self._usual.markers
            moved = (Moved(*self.markers[m], float(usual[m]), float(frequencies[m])) for m in tilted.found)
            shift = Shift(kind, tuple(moved))
        warnings = [*self.doubts] if verdict.ok else [*self.doubts, MISFIT]
        found = Estimate(
            reference.classes,
            "auto",
            batch.rows,
            shares,
            interval,
            confidence,
            target,
            verdict,
            shift,
            warnings,
            raw,
            noise,
        )
        return found if factors is None else found.holding(shares)

    @cached_property
    def doubts(self) -> list[str]:
        size = len(self.reference.classes)
        confused = noise_at(self.reference, np.full(size, 1 / size)).confused()
        names = [name for name, bad in zip(self.reference.classes, confused, strict=True) if bad]
        remedy = "Add labelled rows or better features, or merge classes."
        return [f"The model cannot tell {listing(names)} from the other classes. {remedy}"] if names else []

    def _responsibilities(self, batch: Summary) -> tuple[Floats, Floats]:
        """Those of the training rows, and their mean over the batch."""
        known = ours = self.reference.rows.calibrated
        theirs = batch.posteriors
        factors = focus(batch.posteriors, batch.weights, batch.total, self.reference.prior)
        if batch.codes is not None:
            ours, theirs = self._anchors, self.codebook.anchors.take(batch.codes, axis=1)
        seen = responsibilities(batch.posteriors, theirs, factors) @ batch.weights / batch.total
        return responsibilities(known, ours, factors), seen

    def _for_segment(self, segment: str | Mix | None) -> tuple[Expected, Weighting, Floats | None]:
        """What to expect of the batch, the weights for the moment step, and one segment's own rows."""
        mix = {segment: self.reference.prior} if isinstance(segment, str) else segment
        if not mix or self.segments is None or not any(map(self.segments.knows, mix)):
            return self._usual, self._plain, None
        alone, shrunk = self.segments.weightings(self.reference, mix)
        return (
            self._expect(alone),
            shrunk,
            self.segments.factors(segment) if isinstance(segment, str) else None,
        )

    def _expect(self, weighting: Weighting) -> Expected:
        starts, sizes = self.reference.starts, np.minimum(weighting.sizes, self.reference.sample_sizes)
        cells = cell_shares(self._cells, weighting.weights, starts, self.cells.count)
        return Expected(class_means(self._marks, weighting.weights, starts), cells, sizes)

    @cached_property
    def _plain(self) -> Weighting:
        return Weighting(self.reference.rows.mass, self.reference.sizes)

    @cached_property
    def _usual(self) -> Expected:
        return self._expect(self._plain)

    @cached_property
    def _marks(self) -> Array:
        return unpack_markers(self.reference.rows.markers, len(self.markers), len(self.reference.rows))

    @cached_property
    def _features(self) -> Ints:
        return np.unique([feature for feature, _ in self.markers], return_inverse=True)[1]

    @cached_property
    def _cells(self) -> Ints:
        return self.cells.of(self.reference.rows)

    @cached_property
    def _anchors(self) -> Floats:
        return self.codebook.anchors.take(self.codebook.codes(self.reference.rows.calibrated), axis=1)
