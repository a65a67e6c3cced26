"""A fitted quantifier: any method on any batch of scores, with the interval and the checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from prevalent.arrays import Floats, Ints
from prevalent.errors import BadInputError, listing
from prevalent.options import Options, with_defaults
from prevalent.quantify import fit
from prevalent.quantify.calibration import Calibration, safe_log
from prevalent.quantify.catalogue import METHODS
from prevalent.quantify.estimate import Estimate, Shift
from prevalent.quantify.interval import Noise
from prevalent.quantify.moments import focus, moment_step, responsibilities
from prevalent.quantify.reference import build_reference
from prevalent.quantify.scored import Reference, Scored, Solver
from prevalent.quantify.sketch import Codebook, Summary
from prevalent.quantify.watch import marker_sums
from prevalent.state import stored


def check_method(name: str, classes: tuple[str, ...]) -> None:
    if METHODS[name].binary and len(classes) != 2:
        raise BadInputError(
            f"Method '{name}' is for 2 classes, and there are {len(classes)}. Use method=auto."
        )


@stored("quantifier")
@dataclass(frozen=True)
class Quantifier:
    reference: Reference
    calibration: Calibration | None
    codebook: Codebook
    cells: fit.Cells
    markers: tuple[tuple[str, str], ...]

    @classmethod
    def fit(
        cls,
        classes: tuple[str, ...],
        rows: Scored,
        labels: Ints,
        groups: Ints | None = None,
        markers: tuple[tuple[str, str], ...] = (),
    ) -> Quantifier:
        calibration = None
        if rows.posteriors is None:
            calibration = Calibration.fit([safe_log(rows.scores)], labels, rows.mass)
            rows = replace(rows, posteriors=calibration([safe_log(rows.scores)]))
        reference, _ = build_reference(classes, rows, labels, groups, thin=True)
        return cls(reference, calibration, Codebook.fit(reference), fit.Cells.fit(reference), markers)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.reference.classes

    def calibrate(self, rows: Scored) -> Scored:
        if rows.posteriors is not None or self.calibration is None:
            return rows
        return replace(rows, posteriors=self.calibration([safe_log(rows.scores)]))

    def solver(self, method: str, options: Options) -> Solver:
        values = with_defaults(options, METHODS[method].options)
        return self._solvers(
            method, *((k, tuple(v) if isinstance(v, list) else v) for k, v in values.items())
        )

    @cached_property
    def _solvers(self) -> Callable[..., Solver]:
        reference = self.reference

        @lru_cache(maxsize=32)
        def build(method: str, *options: tuple[str, Any]) -> Solver:
            check_method(method, reference.classes)
            module, name = METHODS[method].builder.split(":")
            solver: Solver = getattr(import_module(f"prevalent.quantify.{module}"), name)(
                reference, **dict(options)
            )
            return solver

        return build

    def summarise(self, rows: Scored) -> Summary:
        rows, mass = self.calibrate(rows), rows.mass
        marked = np.zeros(0) if rows.markers is None else marker_sums(rows.markers, mass, len(self.markers))
        cells = np.bincount(self.cells.of(rows), mass, self.cells.count)
        return Summary(rows.rows, rows.total, rows.squares, rows.calibrated, mass, None, marked, cells)

    def sketch(self, rows: Scored) -> Floats:
        return self.codebook.sketch(self.summarise(rows))

    def from_sketch(
        self, sketch: Floats, confidence: float = 0.95, target: str = "population", segment: str | None = None
    ) -> Estimate:
        return self._auto(self.codebook.summary(sketch, len(self.markers)), confidence, target)

    def estimate(self, rows: Scored, confidence: float, target: str, segment: str | None = None) -> Estimate:
        return self._auto(self.summarise(rows), confidence, target)

    def by_method(self, auto: Estimate, rows: Scored, method: str, options: Options) -> Estimate:
        if method == "auto":
            return auto
        warnings = list(auto.warnings)
        shares = self.solver(method, options)(rows, warnings)
        interval = np.column_stack(
            (np.minimum(auto.interval[:, 0], shares), np.maximum(auto.interval[:, 1], shares))
        )
        return replace(auto, method=method, prevalence=shares, interval=interval, warnings=warnings)

    doubts = ()

    def _auto(self, batch: Summary, confidence: float, target: str) -> Estimate:
        reference = self.reference
        known = reference.rows.calibrated
        factors = focus(batch.posteriors, batch.weights, batch.total, reference.prior)
        if batch.codes is None:
            ours, theirs = known, batch.posteriors
        else:
            ours = self.codebook.anchors.take(self.codebook.codes(known), axis=1)
            theirs = self.codebook.anchors.take(batch.codes, axis=1)
        seen = responsibilities(batch.posteriors, theirs, factors) @ batch.weights / batch.total
        moments = moment_step(
            responsibilities(known, ours, factors), reference.rows.mass, reference.starts, seen
        )
        noise = Noise(moments.within, reference.sizes, batch.size, moments.identified, np.zeros(len(seen)))
        parts = fit.cell_shares(
            self.cells.of(reference.rows), reference.rows.mass, reference.starts, self.cells.count
        )
        verdict = fit.check(parts, batch.cells / batch.total, moments.shares, reference.sizes, batch.size)
        interval = noise.interval(moments.shares, confidence, target == "population")
        confused = [name for name, bad in zip(self.classes, noise.confused(confidence), strict=True) if bad]
        warnings = [f"The model cannot tell {listing(confused)} apart."] if confused else []
        return Estimate(
            self.classes,
            "auto",
            batch.rows,
            moments.shares,
            interval,
            confidence,
            target,
            verdict,
            Shift(),
            warnings,
            moments.raw,
            noise,
        )
