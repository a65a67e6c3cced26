"""Views of what the user's own classifier said: its scores, or its hard predictions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prevalent.arrays import Floats, Ints
from prevalent.batch import Categorical, Table, key
from prevalent.errors import BadInputError, listing
from prevalent.state import stored


def _columns_for(table: Table, classes: tuple[str, ...], labels: Ints) -> list[int]:
    """Each class's score column: by name, or else the column in which that class scores highest."""
    from scipy.optimize import linear_sum_assignment

    if len(table.names) != len(classes):
        raise BadInputError(
            f"There are {len(table.names)} score columns ({listing(table.names)}) for {len(classes)} classes "
            f"({listing(classes)}). Give one column a class, or a single score for two classes; "
            "to learn from any columns, use kind=table."
        )
    by_name = {key(name): column for column, name in enumerate(table.names)}
    if all(key(name) in by_name for name in classes) and not all(name.isdigit() for name in table.names):
        return [by_name[key(name)] for name in classes]
    means = np.array([table.numbers[labels == k].mean(axis=0) for k in range(len(classes))])
    # Digits may be mere positions, so they only break ties.
    named = np.array([[key(name) == key(column) for column in table.names] for name in classes])
    return [int(column) for column in linear_sum_assignment(means + 1e-9 * named, maximize=True)[1]]


@stored("view.scores")
@dataclass(frozen=True)
class ScoreView:
    """One column a class: probabilities that sum to 1, or else margins."""

    names: tuple[str, ...]
    # Each class's column. A flat score has -1 for the class that it does not belong to.
    columns: tuple[int, ...]
    probabilities: bool

    @classmethod
    def fit(cls, table: Table, classes: tuple[str, ...], labels: Ints) -> ScoreView:
        values = table.numbers
        if len(table.names) == 1 and len(classes) == 2:
            columns = [-1, 0] if values[labels == 1].mean() >= values[labels == 0].mean() else [0, -1]
        else:
            columns = _columns_for(table, classes, labels)
        return cls(classes, tuple(columns), bool(values.min() >= 0 and values.max() <= 1 + 1e-6))

    def transform(self, data: Table) -> Floats:
        values = data.numbers.astype(np.float64)
        if not self.probabilities:
            return np.hstack((values, np.zeros((len(values), 1)))).take(self.columns, axis=1)
        if values.min() < 0 or values.max() > 1 + 1e-6:
            row, column = np.argwhere((values < 0) | (values > 1 + 1e-6))[0]
            raise BadInputError(
                f"Row {row + 1} has the score {values[row, column]:g}, but the model was trained on "
                "probabilities from 0 to 1. Send scores on the same scale as in training."
            )
        np.minimum(values, 1.0, out=values)
        if values.shape[1] == 1:
            return np.hstack((values, 1 - values)).take(self.columns, axis=1)
        values[~values.any(axis=1)] = 1.0
        totals = values.sum(axis=1, keepdims=True)
        # Dividing by a total that is 1 but for rounding would move scores off histogram edges.
        return (values / np.where(np.abs(totals - 1) < 1e-12, 1.0, totals)).take(self.columns, axis=1)


@stored("view.predictions")
@dataclass(frozen=True)
class PredictionView:
    """One column of codes. A prediction that training did not have is `len(levels[0])`."""

    names: tuple[str, ...]
    levels: tuple[tuple[str, ...]]

    @classmethod
    def fit(cls, predictions: Categorical) -> PredictionView:
        used = np.unique(predictions.codes)
        return cls(("prediction",), (tuple(predictions.levels[code] if code >= 0 else "" for code in used),))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {key(level): code for code, level in enumerate(self.levels[0])}

    def transform(self, data: Categorical) -> Floats:
        new = len(self._codes)
        codes = data.positions(self._codes, new)
        return np.where(codes < 0, self._codes.get("", new), codes).astype(np.float64)[:, None]
