"""Linear members: on a table's design, and on tf-idf of counts."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from prevalent.arrays import Array, Floats, Ints, Matrix, kernel
from prevalent.classifiers.task import MAIN, Recipe, Task
from prevalent.features.table import Design
from prevalent.state import stored


@stored("member.linear")
@dataclass(frozen=True)
class Linear:
    design: Design
    weights: Floats
    biases: Floats

    def scores(self, x: Matrix) -> Floats:
        return self.design(x) @ self.weights + self.biases


@kernel
def _tf_idf(counts: Array, columns: Array, starts: Array, idf: Array) -> Array:
    values = np.empty(len(counts), np.float32)
    for row in range(len(starts) - 1):
        squares = 1e-30
        for at in range(starts[row], starts[row + 1]):
            values[at] = (1 + np.log(counts[at]) if counts[at] > 1 else counts[at]) * idf[columns[at]]
            squares += values[at] ** 2
        values[starts[row] : starts[row + 1]] *= 1 / np.sqrt(squares)
    return values


def tf_idf(x: Matrix, idf: Array) -> Matrix:
    """Sublinear tf-idf, each row of length 1."""
    return csr_array((_tf_idf(x.data, x.indices, x.indptr, idf), x.indices, x.indptr), shape=x.shape)


def learn_idf(x: Matrix, fewest: int = 1) -> Array:
    """Zero for terms in fewer than `fewest` of these rows: they are not in this fold's vocabulary."""
    rows = np.bincount(x.indices, minlength=x.shape[1])
    return np.where(rows >= fewest, 1 + np.log((1 + x.shape[0]) / (1 + rows)), 0).astype(np.float32)


@stored("member.tf-idf")
@dataclass(frozen=True)
class TfIdfLinear:
    idf: Array
    weights: Array
    biases: Floats

    def scores(self, x: Matrix) -> Floats:
        scores: Floats = tf_idf(x, self.idf) @ self.weights + self.biases
        return scores


def coefficients(model: Any) -> tuple[Floats, Floats]:
    """A fitted linear model's weights as features x classes, and its biases."""
    weights, biases = model.coef_, model.intercept_
    if len(weights) == 1:
        weights, biases = np.vstack((-weights, weights)) / 2, np.concatenate((-biases, biases)) / 2
    return np.ascontiguousarray(weights.T), biases.astype(np.float64)


def _logistic(x: Matrix, labels: Ints, weights: Floats, strength: float) -> tuple[Floats, Floats]:
    from sklearn.linear_model import LogisticRegression

    return coefficients(LogisticRegression(C=strength, max_iter=1000).fit(x, labels, sample_weight=weights))


def _on_table(levels: tuple[tuple[str, ...], ...], x: Matrix, labels: Ints, weights: Floats) -> Linear:
    design = Design.fit(x, levels)
    return Linear(design, *_logistic(design(x), labels, weights, 1.0))


def _on_counts(x: Matrix, labels: Ints, weights: Floats) -> TfIdfLinear:
    idf = learn_idf(x)
    found, biases = _logistic(tf_idf(x, idf).copy(), labels, weights, 10.0)
    return TfIdfLinear(idf, found.astype(np.float32), biases)


def recipes(task: Task) -> list[Recipe]:
    if task.kind in ("text", "counts"):
        return [Recipe("logistic", _on_counts)]
    return [Recipe("logistic", partial(_on_table, task.views[MAIN].levels))]
