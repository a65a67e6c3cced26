"""Solvers for linear models. Each returns weights (columns x classes) and biases.

They minimise what scikit-learn's LogisticRegression and LinearSVC do, in single precision
and with no copy of the data, which makes a cross-validation several times quicker.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from prevalent.arrays import Array, Floats, Ints, Matrix, kernel

_MEMORY = 6
# Up to this many dense columns, undoing their correlation costs less than the steps that it saves.
_MOST_PRECONDITIONED = 1000


def _both_classes(weights: Array, biases: Array) -> tuple[Array, Floats]:
    """Two classes are fitted as one margin; this gives each class half of it."""
    if len(biases) == 1:
        weights, biases = np.hstack((-weights, weights)) / 2, np.concatenate((-biases, biases)) / 2
    return np.ascontiguousarray(weights, np.float32), biases.astype(np.float64)


def _descend(
    loss: Callable[[Array], tuple[float, Array]], point: Array, shape: Callable[[Array], Array], gain: float
) -> Array:
    """L-BFGS, until a step promises less than `gain`. `shape` applies a guess at the inverse Hessian."""
    value, slope = loss(point)
    past: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    scale, small = 1.0, 0
    for _ in range(500):
        step, parts = -slope, []
        for moved, turned, inverse in reversed(past):
            parts.append(inverse * np.vdot(moved, step))
            step -= parts[-1] * turned
        step = shape(step) * np.float32(scale)
        for (moved, turned, inverse), part in zip(past, reversed(parts), strict=True):
            step += (part - inverse * np.vdot(turned, step)) * moved
        promise = -float(np.vdot(step, slope))
        small = small + 1 if promise < gain else 0
        if small == 3 or promise <= 0:
            break
        for _ in range(20):
            next_value, next_slope = loss(point + step)
            if next_value <= value - 1e-4 * promise:
                break
            step, promise = step / 3, promise / 3
        else:
            break  # Rounding hides any further gain.
        turned = next_slope - slope
        if (curve := float(np.vdot(step, turned))) > 0:
            past.append((step, turned, 1 / curve))
            scale = curve / float(np.vdot(turned, shape(turned)))
        point, value, slope = point + step, next_value, next_slope
    return point


def _inverse_curvature(x: Matrix, mean: Array, curves: Array, strength: float) -> Callable[[Array], Array]:
    """A guess at the inverse Hessian, from each row's curvature in each class (classes x rows)."""
    width = x.shape[1]
    if isinstance(x, np.ndarray) and width <= _MOST_PRECONDITIONED:
        # Each class has borders of its own, which is worth a matrix of its own while that is cheap.
        apart = len(curves) * width**2 <= 100_000 and (curves != curves[0]).any()
        hessians = []
        for own in curves if apart else curves.mean(axis=0, keepdims=True):
            near = np.flatnonzero(own > 0.1 * own.mean())
            stride = 1 + len(near) // max(1000, 10 * width)
            sample = np.column_stack((x[near[::stride]] - mean, np.ones(len(near[::stride]))))
            sample *= np.sqrt(stride * own[near[::stride], None])
            hessians.append(sample.T @ sample + np.eye(width + 1) / strength)
        inverses = np.linalg.inv(hessians).astype(np.float32)
        if apart:
            return lambda step: (inverses @ step.T[:, :, None])[:, :, 0].T
        return partial(np.matmul, inverses[0])
    curves = curves.mean(axis=0)
    if isinstance(x, np.ndarray):
        squares = np.einsum("i,ij,ij->j", curves, x, x)
    else:
        squares = type(x)((x.data**2, x.indices, x.indptr), shape=x.shape).T @ curves
    # Columns move together, so the diagonal is only trusted in part.
    diagonal = np.append(1 / strength + 0.2 * squares, curves.sum())
    return partial(np.multiply, (1 / diagonal[:, None]).astype(np.float32))


def logistic(x: Matrix, labels: Ints, weights: Floats, strength: float) -> tuple[Array, Floats]:
    """Multinomial logistic regression on a float32 matrix; `strength` is scikit-learn's C."""
    size, rows = int(labels.max()) + 1, np.arange(len(labels))
    free, mass = 1 if size == 2 else size, weights.astype(np.float32)
    own, transposed = labels * len(rows) + rows, x.T
    # Fitted about the mean row, so that the biases do not pull against every weight.
    mean = (transposed @ mass / mass.sum()).astype(np.float32)

    def log_scores(point: Array) -> Array:
        logits = np.zeros((size, len(rows)), np.float32)
        logits[-free:] = (x @ point[:-1]).T
        logits[-free:] += (point[-1] - mean @ point[:-1])[:, None]
        logits -= logits.max(axis=0)
        return logits

    def curvature(point: Array) -> Array:
        shares = np.exp(log_scores(point).clip(-20))
        shares /= shares.sum(axis=0)
        return np.asarray((shares * (1 - shares))[-free:] + 1e-4)

    def loss(point: Array) -> tuple[float, Array]:
        slopes, logits = point[:-1], log_scores(point)
        errors = np.exp(np.maximum(logits, -50))
        totals = errors.sum(axis=0)
        value = weights @ (np.log(totals) - logits.take(own)) + np.vdot(slopes, slopes) / (2 * strength)
        errors *= mass / totals
        errors.ravel()[own] -= mass
        slope = np.empty_like(point)
        slope[-1] = errors[-free:].sum(axis=1)
        slope[:-1] = transposed @ errors[-free:].T + slopes / strength - mean[:, None] * slope[-1]
        return float(value), slope

    best = np.zeros((x.shape[1] + 1, free), np.float32)
    # A rough fit shows which rows lie near a border. They shape the loss, and so the steps of the fine fit.
    for gain in (1e-2, 1e-5):
        best = _descend(
            loss, best, _inverse_curvature(x, mean, mass * curvature(best), strength), gain * len(rows)
        )
    return _both_classes(best[:-1], best[-1] - mean @ best[:-1])


@kernel
def _margin(
    values: Array, columns: Array, starts: Array, signs: Array, costs: Floats, order: Ints, found: Array
) -> float:
    """Dual coordinate descent (Hsieh et al., 2008) for one class. Fills `found`; returns the bias."""
    duals, bias = np.zeros(len(signs)), 0.0
    resting = np.zeros(len(signs), np.bool_)
    for sweep in range(len(order)):
        worst = 0.0
        for row in order[sweep]:
            # A row that lies well outside the margin is looked at only now and then.
            if resting[row] and sweep % 3:
                continue
            own, places = values[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
            product = np.float32(0.0)
            for at in range(len(own)):
                product += own[at] * found[np.uint32(places[at])]
            slope = signs[row] * (product + bias) - 1 + duals[row] / (2 * costs[row])
            resting[row] = duals[row] == 0 and slope > 0.2
            curve = 1 + min(len(own), 1) + 1 / (2 * costs[row])
            change = max(-slope / curve, -duals[row])
            if change != 0:
                worst = max(worst, abs(slope))
                duals[row] += change
                push = np.float32(change * signs[row])
                bias += change * signs[row]
                for at in range(len(own)):
                    found[np.uint32(places[at])] += push * own[at]
        if worst < 0.05 and sweep % 3 == 0:
            break
    return bias


def support_vectors(x: Matrix, labels: Ints, weights: Floats, strength: float) -> tuple[Array, Floats]:
    """One-against-rest linear SVMs with squared hinge loss, on CSR rows of length 1 (or empty)."""
    size = int(labels.max()) + 1
    classes = [1] if size == 2 else range(size)
    order = np.random.default_rng(0).permuted(np.tile(np.arange(len(labels)), (13, 1)), axis=1)
    found = np.zeros((len(classes), x.shape[1]), np.float32)
    biases = [
        _margin(x.data, x.indices, x.indptr, np.where(labels == k, 1.0, -1.0), strength * weights, order, row)
        for k, row in zip(classes, found, strict=True)
    ]
    return _both_classes(found.T, np.array(biases))
