"""Fits members over the same folds and pools their log-scores into calibrated probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from prevalent.arrays import Floats, Ints, Matrix
from prevalent.batch import Data
from prevalent.classifiers.task import MAIN, Member, Recipe, Task
from prevalent.errors import BadInputError
from prevalent.features.view import View
from prevalent.quantify.calibration import Calibration
from prevalent.quantify.scored import Scored
from prevalent.state import stored

Progress = Callable[[float, str], None]


class Scorer(Protocol):
    """A fitted classifier."""

    @property
    def views(self) -> dict[str, View]: ...

    def score(self, data: Data, main: Matrix) -> Scored:
        """The scores of `data`, whose main view the caller has already made."""

    def clusters(self) -> dict[str, Any]: ...

    def reduce(self, data: Data) -> tuple[list[str], Floats]:
        """The names of the sufficient statistics, and their values for each row."""


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    out_of_fold: Scored
    # JSON for the card's `training`, and sentences for its `warnings`.
    report: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Unclustered:
    """For classifiers that have no two-way mixture."""

    _MESSAGE = "This model has no clusters. Train one with classifier=two-way-poisson or two-way-gaussian."

    def clusters(self) -> dict[str, Any]:
        raise BadInputError(self._MESSAGE)

    def reduce(self, data: Data) -> tuple[list[str], Floats]:
        raise BadInputError(self._MESSAGE)


@stored("pool")
@dataclass(frozen=True)
class Pool(Unclustered):
    views: dict[str, View]
    # Each member with the name of its view.
    members: tuple[tuple[str, Member], ...]
    calibration: Calibration

    def score(self, data: Data, main: Matrix) -> Scored:
        x = {name: main if name == MAIN else view.transform(data) for name, view in self.views.items()}
        probabilities = self.calibration([member.scores(x[view]).T for view, member in self.members])
        return Scored(probabilities, probabilities)


def cross_fit(recipe: Recipe, task: Task, folds: Ints, done: Callable[[], None] = lambda: None) -> Floats:
    """rows x classes of out-of-fold log-scores."""
    x = task.matrices[recipe.view]
    scores = np.zeros((len(folds), len(task.classes)))
    for fold in range(folds.max() + 1):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        present, labels = np.unique(task.labels[rest], return_inverse=True)
        if len(present) > 1:
            own = recipe.learn(x[rest], labels, task.weights[rest]).scores(x[held])
            # A class whose rows are all in this fold cannot be learned from the others.
            scores[held] = own.min(axis=1, keepdims=True)
            scores[np.ix_(held, present)] = own
        done()
    return scores


def fit_pool(recipes: list[Recipe], task: Task, folds: Ints, progress: Progress) -> Fitted:
    steps = iter(np.linspace(0, 1, len(recipes) * (folds.max() + 2) + 1)[1:].tolist())
    sources = []
    for recipe in recipes:
        stage = f"cross-validating {recipe.name}"
        sources.append(cross_fit(recipe, task, folds, lambda: progress(next(steps), stage)).T)  # noqa: B023
    whole = Calibration.fit(sources, task.labels, task.weights)
    kept = np.flatnonzero(whole.weights > 0) if whole.weights.any() else np.array([0])
    calibration = Calibration(whole.weights[kept], whole.biases)
    members = []
    for recipe in (recipes[index] for index in kept):
        progress(next(steps), f"fitting {recipe.name}")
        members.append((recipe.view, recipe.learn(task.matrices[recipe.view], task.labels, task.weights)))
    views = {name: task.views[name] for name in (MAIN, *(view for view, _ in members))}
    probabilities = calibration([sources[index] for index in kept])
    report = {"members": {recipes[index].name: float(whole.weights[index]) for index in kept}}
    return Fitted(Pool(views, tuple(members), calibration), Scored(probabilities, probabilities), report)
