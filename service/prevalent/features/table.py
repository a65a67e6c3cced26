"""Tables to one matrix of numbers and category codes, and that to a design for linear models."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prevalent.arrays import Array, Floats, Ints, kernel
from prevalent.batch import Table, key
from prevalent.state import stored

_MOST_LEVELS = 200


@stored("view.table")
@dataclass(frozen=True)
class TableView:
    """The numbers, then a code for each category, commonest first. NaN is missing.

    Rare and new values of a category share the code `len(levels)`.
    """

    names: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(cls, table: Table) -> TableView:
        levels = []
        for column in table.categories.values():
            counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            levels.append(tuple(column.levels[code] for code in common if counts[code] > 1))
        return cls((*table.names, *table.categories), tuple(levels))

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        return [{key(level): code for code, level in enumerate(levels)} for levels in self.levels]

    def transform(self, data: Table) -> Floats:
        if not self.levels:
            return np.require(data.numbers, np.float64, ("C", "W"))
        numeric = len(data.names)
        x = np.empty((len(data), len(self.names)))
        x[:, :numeric] = data.numbers
        for j, (column, codes) in enumerate(zip(data.categories.values(), self._codes, strict=True)):
            x[:, numeric + j] = column.positions(codes, len(codes))
        x[:, numeric:][x[:, numeric:] < 0] = np.nan
        return x


@kernel
def _design(x: Array, means: Floats, scales: Floats, flags: Ints, offsets: Ints) -> Floats:
    out = np.zeros((len(x), offsets[-1]))
    for i in range(len(x)):
        for j in range(len(means)):
            if x[i, j] == x[i, j]:
                out[i, j] = min(max((x[i, j] - means[j]) * scales[j], -1e6), 1e6)
            elif flags[j] >= 0:
                out[i, flags[j]] = 1.0
        for c in range(len(offsets) - 1):
            code = x[i, len(means) + c]
            out[i, offsets[c] + int(code) if code == code else offsets[c + 1] - 1] = 1.0
    return out


@stored("design")
@dataclass(frozen=True)
class Design:
    """Standardised numbers, a flag for each column that had gaps, and one-hot categories."""

    means: Floats
    scales: Floats
    flags: Ints
    offsets: Ints

    @classmethod
    def fit(cls, x: Array, levels: tuple[tuple[str, ...], ...] = ()) -> Design:
        numbers = x[:, : x.shape[1] - len(levels)]
        present = (~np.isnan(numbers)).sum(axis=0)
        means = np.nansum(numbers, axis=0, dtype=np.float64) / np.maximum(present, 1)
        spreads = np.sqrt(np.nansum(np.square(numbers - means), axis=0) / np.maximum(present, 1))
        varies = spreads > 1e-12 * np.abs(means)
        gaps = present < len(x)
        flags = np.where(gaps, len(means) + np.cumsum(gaps) - 1, -1)
        offsets = np.cumsum([len(means) + gaps.sum(), *(len(own) + 2 for own in levels)])
        return cls(means, varies / np.where(varies, spreads, 1), flags, offsets)

    def __call__(self, x: Array) -> Floats:
        return _design(x, self.means, self.scales, self.flags, self.offsets)
