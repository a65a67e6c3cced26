"""Members that are linear in the tf-idf of counts."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from prevalent.arrays import Array, Floats, Ints, Matrix, kernel
from prevalent.classifiers import solvers
from prevalent.mixtures.specificity import specificity
from prevalent.state import stored


@kernel
def _damped(count: np.float32) -> np.float32:
    return np.float32(1 + np.log(count)) if count > 1 else count


@kernel
def _tf_idf(counts: Array, columns: Array, starts: Array, position: Array, idf: Array) -> tuple[Array, ...]:
    values, places, ends = np.empty(len(counts), np.float32), np.empty_like(columns), np.zeros_like(starts)
    size = 0
    for row in range(len(starts) - 1):
        squares = 1e-30
        for at in range(starts[row], starts[row + 1]):
            if idf[columns[at]] > 0:
                values[size], places[size] = _damped(counts[at]) * idf[columns[at]], position[columns[at]]
                squares += values[size] ** 2
                size += 1
        values[ends[row] : size] *= np.float32(1 / np.sqrt(squares))
        ends[row + 1] = size
    return values[:size], places[:size], ends


@kernel
def _scores(counts: Array, columns: Array, starts: Array, table: Array, biases: Floats) -> Floats:
    out = np.zeros((len(starts) - 1, len(biases)))
    for row in range(len(out)):
        squares, sums = 1e-30, out[row]
        for at in range(starts[row], starts[row + 1]):
            term = table[np.uint32(columns[at])]
            value = _damped(counts[at]) * term[0]
            squares += value * value
            for k in range(len(sums)):
                sums[k] += value * term[k + 1]
        for k in range(len(sums)):
            sums[k] = sums[k] / np.sqrt(squares) + biases[k]
    return out


@stored("member.tf-idf")
@dataclass(frozen=True)
class TfIdfLinear:
    """`table` has each term's idf and then its weights, side by side, so that a term is one memory fetch."""

    table: Array
    biases: Floats

    @classmethod
    def of(cls, idf: Array, weights: Array, biases: Floats) -> "TfIdfLinear":
        """From weights for the terms that have an idf."""
        table = np.zeros((len(idf), 1 + len(biases)), np.float32)
        table[:, 0], table[idf > 0, 1:] = idf, weights
        return cls(table, biases)

    def scores(self, x: Matrix) -> Floats:
        return _scores(x.data, x.indices, x.indptr, self.table, self.biases)


def learn_idf(x: Matrix, fewest: int = 1) -> Array:
    """Zero for terms in fewer than `fewest` of these rows: they are not in this fold's vocabulary."""
    rows = np.bincount(x.indices, minlength=x.shape[1])
    rows[-1] = 0  # The column of all other terms.
    return np.where(rows >= fewest, 1 + np.log((1 + x.shape[0]) / (1 + rows)), 0).astype(np.float32)


def tf_idf(x: Matrix, idf: Array) -> Matrix:
    """Sublinear tf-idf of the terms that have an idf, each row of length 1."""
    position = np.cumsum(idf > 0, dtype=np.int32) - 1
    parts = _tf_idf(x.data, x.indices, x.indptr, position, idf)
    return csr_array(parts, shape=(x.shape[0], position[-1] + 1))


def logistic(x: Matrix, labels: Ints, weights: Floats) -> TfIdfLinear:
    idf = learn_idf(x)
    return TfIdfLinear.of(idf, *solvers.logistic(tf_idf(x, idf), labels, weights, 10.0))


def svm(fewest: int, x: Matrix, labels: Ints, weights: Floats) -> TfIdfLinear:
    """Terms that all classes use alike are played down before a row is scaled to length 1."""
    idf = (learn_idf(x, fewest) * specificity(x, labels)).astype(np.float32)
    return TfIdfLinear.of(idf, *solvers.support_vectors(tf_idf(x, idf), labels, weights, 0.5))


def naive_bayes(fewest: int, x: Matrix, labels: Ints, weights: Floats) -> TfIdfLinear:
    """Classes are made equal in size, or smoothing would favour the large ones."""
    idf = learn_idf(x, fewest)
    members = csr_array((weights, labels, np.arange(len(labels) + 1)))
    totals = (members.T @ tf_idf(x, idf)).toarray().T
    sizes = totals.sum(axis=0) + 1e-12
    logs = np.log(totals * (sizes.mean() / sizes) + 0.05)
    return TfIdfLinear.of(idf, logs - logs.mean(axis=1, keepdims=True), np.zeros(len(sizes)))
