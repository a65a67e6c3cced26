"""What all the scikit-learn-style quantifiers share."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self, cast
from zlib import adler32, crc32

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from prevalent.arrays import Array, Floats, Ints, Matrix
from prevalent.errors import BadInputError
from prevalent.options import parse_options, with_defaults
from prevalent.quantify.binary import Rescaled
from prevalent.quantify.calibration import Calibration
from prevalent.quantify.catalogue import CONFIDENCE, METHODS, SAMPLING, TARGET, method_options
from prevalent.quantify.estimate import Estimate
from prevalent.quantify.evaluation import evaluate_scores
from prevalent.quantify.folds import assign_folds, related, row_hashes, twins
from prevalent.quantify.inputs import as_probabilities, label_codes, numbers, row_weights
from prevalent.quantify.memory import Memory
from prevalent.quantify.quantifier import Quantifier
from prevalent.quantify.reference import check_classes
from prevalent.quantify.scored import Scored, Solver
from prevalent.quantify.watch import DenseWatch, SparseWatch, Watch

_DOUBLE = np.dtype(np.float64)


def _length(x: Any) -> int:
    rows = x.shape[0] if hasattr(x, "shape") else len(x)
    if rows == 0:
        raise BadInputError("There are no rows. Pass at least one.")
    return int(rows)


def _matrix(x: Any) -> Matrix | None:
    """`x` as a matrix that can be watched, if it is numeric; a pipeline may take anything."""
    if sparse.issparse(x):
        rows = sparse.csr_array(cast(Any, x), dtype=np.float32)
        return sparse.csr_array(
            (rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], rows.shape[1] + 1)
        )
    if isinstance(x, list) and isinstance(x[0], str):
        return None
    array = np.asarray(x)
    return (
        np.require(array, np.float64, ("C", "W")) if array.ndim == 2 and array.dtype.kind in "biuf" else None
    )


def _fingerprints(x: Any, matrix: Matrix | None) -> Array:
    if matrix is not None:
        return row_hashes(matrix)
    rows = x if isinstance(x, list) else np.asarray(x, dtype=object).tolist()
    return np.array([crc32(raw := repr(row).encode()) << 32 | adler32(raw) for row in rows], np.uint64)


def _output(learner: Any, x: Any) -> Floats:
    """rows x classes of the learner's probabilities, or else its margins, or else its labels."""
    if hasattr(learner, "predict_proba"):
        return np.asarray(learner.predict_proba(x), dtype=np.float64)
    if hasattr(learner, "decision_function"):
        margins = np.asarray(learner.decision_function(x), dtype=np.float64)
        return np.column_stack((-margins, margins)) if margins.ndim == 1 else margins
    return np.asarray(np.asarray(learner.predict(x))[:, None] == learner.classes_, dtype=np.float64)


class BaseQuantifier(BaseEstimator):  # type: ignore[misc]
    """Estimates class shares from any scikit-learn classifier (default: logistic regression), or from scores.

    Shares come in the order of `classes_`. The learner is cloned, cross-validated over `folds` folds
    and fitted on all rows as `learner_`.
    """

    method: ClassVar[str]
    _solver: Solver | None = None
    # The solver, where it can read a caller's array as it is.
    _direct: Rescaled | None = None

    def __init__(self, learner: Any = None, *, folds: int = 5, seed: int = 0) -> None:
        self.learner = learner
        self.folds = folds
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` holds sampling weights. Rows of one group, and identical rows, share a fold."""
        labels, weights = self._take_labels(y, _length(X), sample_weight)
        if self.folds < 2:
            raise BadInputError(f"folds must be at least 2, not {self.folds}.")
        names = getattr(X, "columns", None)
        X = cast(Any, X).tocsr() if sparse.issparse(X) else X
        matrix = _matrix(X)
        hashes = _fingerprints(X, matrix)
        copies = twins(hashes)
        linked = related(len(labels), copies, None if groups is None else label_codes(groups, len(labels))[1])
        folds = assign_folds(labels, linked, self.folds, self.seed)
        held_out = np.zeros((len(labels), len(self.classes_)))
        for fold in range(folds.max() + 1):
            held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if len(present := np.unique(labels[rest])) > 1:
                own = _output(self._learn(X, labels, weights, rest), _safe_indexing(X, held))
                held_out[held] = own.min(axis=1, keepdims=True).clip(max=0)
                held_out[np.ix_(held, present)] = own
        self.learner_ = self._learn(X, labels, weights, np.arange(len(labels)))
        rows = self._fit_scale(held_out, labels, weights)
        self._memory = Memory.of(hashes, copies, rows.scores)
        self._watch: Watch | None = None
        if matrix is not None:
            names = tuple(map(str, range(matrix.shape[1]) if names is None else names))
            dense = isinstance(matrix, np.ndarray)
            self._watch = (
                DenseWatch.fit(matrix, hashes, names, (), True) if dense else SparseWatch.fit(matrix, names)
            )
            self._dense = dense
            markers, novelty = self._watch.observe(matrix, hashes, training=True)
            rows = replace(rows, markers=markers, novelty=novelty)
        return self._finish(rows, labels, linked, self._watch.markers if self._watch else ())

    def fit_scores(self, scores: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits on scores of rows that their classifier was not trained on.

        Scores are probabilities or margins, one column a class. With two classes they may be flat, and
        then belong to the class in which they are higher on average.
        """
        values = numbers(scores, "scores")
        labels, weights = self._take_labels(y, len(values), sample_weight)
        if hasattr(self, "learner_"):
            del self.learner_
        return self._finish(self._fit_scale(values.reshape(len(values), -1), labels, weights), labels)

    def predict(self, X: Any, sample_weight: Any = None) -> Floats:
        """The share of each class."""
        if self.method == "auto":
            return self.estimate(X, sample_weight).prevalence
        return self._solve(self._from_features(X, sample_weight, watch=False))

    def predict_scores(self, scores: Any, sample_weight: Any = None) -> Floats:
        """The share of each class, from scores like those that `fit_scores` was given."""
        if self._direct and sample_weight is None and type(scores) is np.ndarray and scores.dtype is _DOUBLE:
            shares = self._direct.from_raw(scores, self._flat_class) if 0 < scores.ndim < 3 else None
            if shares is not None:
                return shares
        return self._solve(self._from_scores(scores, sample_weight))

    def estimate(
        self, X: Any, sample_weight: Any = None, *, confidence: float = 0.95, target: str = "batch"
    ) -> Estimate:
        """The shares with their interval, the fit check and what has moved."""
        return self._estimate(self._from_features(X, sample_weight), confidence, target)

    def estimate_scores(
        self, scores: Any, sample_weight: Any = None, *, confidence: float = 0.95, target: str = "batch"
    ) -> Estimate:
        return self._estimate(self._from_scores(scores, sample_weight), confidence, target)

    def evaluate(self, X: Any, y: Any, **options: Any) -> dict[str, Any]:
        """Errors and coverage on batches drawn from labelled rows (scores, after `fit_scores`).

        The options are `protocol`, `size`, `batches`, `seed`, `confidence`, `target` and `methods`.
        """
        known = (*SAMPLING, CONFIDENCE, TARGET)
        settings = with_defaults(parse_options(options, known, "evaluate"), known)
        rows = self._from_features(X, None) if hasattr(self, "learner_") else self._from_scores(X, None)
        classes, labels = label_codes(y, len(rows))
        if not np.isin(classes, self.classes_).all():
            raise BadInputError("Some labels are not among the classes of training. Leave those rows out.")
        methods = {
            name: self._options() if name == self.method else {}
            for name in settings["methods"] or [self.method]
        }
        return evaluate_scores(
            self._quantifier, rows, np.searchsorted(self.classes_, classes)[labels], methods, settings
        )

    def set_params(self, **params: Any) -> Self:
        """The method's own options take effect at once; the learner's, at the next `fit`."""
        self._solver = self._direct = None
        super().set_params(**params)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_solver": None}

    def _options(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in METHODS[self.method].options}
        functions = {name: value for name, value in values.items() if callable(value)}
        return method_options(self.method, values | dict.fromkeys(functions)) | functions

    def _take_labels(self, y: Any, rows: int, sample_weight: Any) -> tuple[Ints, Floats | None]:
        classes, labels = label_codes(y, rows)
        weights = row_weights(sample_weight, rows)
        counted = labels if weights is None else labels[weights > 0]
        check_classes(tuple(map(str, classes)), np.bincount(counted, minlength=len(classes)))
        self.classes_ = classes
        return labels, None if weights is None else weights / weights.mean()

    def _learn(self, x: Any, labels: Ints, weights: Floats | None, rows: Ints) -> Any:
        learner = clone(LogisticRegression(max_iter=1000) if self.learner is None else self.learner)
        unseeded = [
            name for name, v in learner.get_params().items() if name.endswith("random_state") and v is None
        ]
        learner.set_params(**dict.fromkeys(unseeded, self.seed))
        takes_weights = weights is not None and has_fit_parameter(learner, "sample_weight")
        extra = {"sample_weight": weights[rows]} if takes_weights and weights is not None else {}
        # The user's own labels, which options such as `class_weight` refer to.
        return learner.fit(_safe_indexing(x, rows), self.classes_[labels[rows]], **extra)

    def _fit_scale(self, values: Floats, labels: Ints, weights: Floats | None) -> Scored:
        """Learns how to read the scores."""
        flat = values.shape[1] == 1 and len(self.classes_) == 2
        self._flat_class = int(not flat or values[labels == 1].mean() >= values[labels == 0].mean())
        self._margins = None
        if np.isfinite(values).all() and not as_probabilities(np.ascontiguousarray(values), 1)[1]:
            mass = np.ones(len(labels)) if weights is None else weights
            self._margins = Calibration.fit([self._margin_columns(self._shaped(values))], labels, mass)
        return self._from_scores(values, weights)

    def _shaped(self, values: Floats) -> Floats:
        size = len(self.classes_)
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or values.shape[1] not in (size, 1 if size == 2 else size):
            raise BadInputError(
                f"Scores of shape {values.shape} do not fit {size} classes. Pass one column a class."
            )
        return np.ascontiguousarray(values)

    def _margin_columns(self, values: Floats) -> Floats:
        return values.T if values.shape[1] > 1 else np.eye(2)[:, [self._flat_class]] * values.T

    def _from_scores(self, scores: Any, sample_weight: Any) -> Scored:
        if not hasattr(self, "_margins"):
            raise NotFittedError("Call fit or fit_scores first.")
        values = self._shaped(numbers(scores, "scores"))
        weights = row_weights(sample_weight, len(values))
        if self._margins is None:
            probabilities, valid = as_probabilities(values, self._flat_class)
            if valid:
                return Scored(probabilities, None, weights)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).all(axis=1).argmin())
            raise BadInputError(
                f"Row {row + 1} has a score that is NaN or infinite. Drop or rescore that row."
            )
        if self._margins is None:
            raise BadInputError(
                "Some scores are outside 0 to 1, but training had probabilities. Use one scale."
            )
        probabilities = self._margins([self._margin_columns(values)])
        return Scored(probabilities, probabilities, weights)

    def _from_features(self, x: Any, sample_weight: Any, watch: bool = True) -> Scored:
        if not hasattr(self, "learner_"):
            raise NotFittedError("Call fit first; after fit_scores, use predict_scores or estimate_scores.")
        _length(x)
        rows, matrix = self._from_scores(_output(self.learner_, x), sample_weight), _matrix(x)
        if self._watch and matrix is not None and isinstance(matrix, np.ndarray) != self._dense:
            matrix = _matrix(x.toarray() if self._dense else sparse.csr_array(matrix))
        hashes = _fingerprints(x, matrix)
        self._memory.recall(hashes, rows.scores)
        if not watch or self._watch is None:
            return rows
        markers, novelty = self._watch.observe(matrix, hashes)
        return replace(rows, markers=markers, novelty=novelty)

    def _finish(
        self,
        rows: Scored,
        labels: Ints,
        groups: Ints | None = None,
        markers: tuple[tuple[str, str], ...] = (),
    ) -> Self:
        self._quantifier = Quantifier.fit(tuple(map(str, self.classes_)), rows, labels, groups, markers)
        self._prepare()
        return self

    def _prepare(self) -> Solver:
        solver = self._solver = self._quantifier.solver(self.method, self._options())
        plain = self._margins is None and not self._quantifier.doubts
        self._direct = solver if plain and isinstance(solver, Rescaled) else None
        return solver

    def _solve(self, rows: Scored) -> Floats:
        if self.method == "auto" or getattr(self, "calibration", "none") != "none":
            rows = self._quantifier.calibrate(rows)
        notes: list[str] = []
        shares = (self._solver or self._prepare())(rows, notes)
        for note in (*notes, *self._quantifier.doubts):
            warnings.warn(note, stacklevel=3)
        return shares

    def _estimate(self, rows: Scored, confidence: float, target: str) -> Estimate:
        rows = self._quantifier.calibrate(rows)
        auto = self._quantifier.estimate(rows, CONFIDENCE.parse(confidence), TARGET.parse(target))
        return self._quantifier.by_method(auto, rows, self.method, self._options())
