"""Solvers for linear models. Each returns weights (columns x classes) and biases.

They minimise what scikit-learn's LogisticRegression and LinearSVC do, in single precision
and with no copy of the data, which makes a cross-validation several times quicker.
"""

from collections import deque
from collections.abc import Callable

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


def logistic(x: Matrix, labels: Ints, weights: Floats, strength: float) -> tuple[Array, Floats]:
    """Multinomial logistic regression on a float32 matrix; `strength` is scikit-learn's C."""
    size, rows = int(labels.max()) + 1, np.arange(len(labels))
    free, mass = 1 if size == 2 else size, weights.astype(np.float32)
    dense, transposed = isinstance(x, np.ndarray), x.T
    # Fitted about the mean row, so that the biases do not pull against every weight.
    mean = (transposed @ mass / mass.sum()).astype(np.float32)

    def loss(point: Array) -> tuple[float, Array]:
        slopes = point[:-1]
        logits = np.zeros((size, len(rows)), np.float32)
        logits[-free:] = (x @ slopes).T + (point[-1] - mean @ slopes)[:, None]
        logits -= logits.max(axis=0)
        errors = np.exp(logits.clip(-50))
        totals = errors.sum(axis=0)
        value = weights @ (np.log(totals) - logits[labels, rows]) + np.vdot(slopes, slopes) / (2 * strength)
        errors *= mass / totals
        errors[labels, rows] -= mass
        slope = np.empty_like(point)
        slope[-1] = errors[-free:].sum(axis=1)
        slope[:-1] = transposed @ errors[-free:].T + slopes / strength - mean[:, None] * slope[-1]
        return float(value), slope

    # A fitted row adds about this much curvature, shared among the classes.
    curve, width = 0.1 / free, x.shape[1]
    if dense and width <= _MOST_PRECONDITIONED:
        sample = x[:: 1 + len(rows) // 20_000] - mean.astype(np.float64)
        hessian = np.diag([*np.full(width, 1 / strength), curve * len(rows)])
        hessian[:-1, :-1] += curve * len(rows) / len(sample) * (sample.T @ sample)
        guess, apply = np.linalg.inv(hessian).astype(np.float32), np.matmul
    else:
        squares = np.einsum("ij,ij->j", x, x) if dense else np.bincount(x.indices, x.data**2, width)
        diagonal = np.append(1 / strength + 0.2 * curve * squares, curve * len(rows))
        guess, apply = (1 / diagonal[:, None]).astype(np.float32), np.multiply  # type: ignore[assignment]
    start = np.zeros((width + 1, free), np.float32)
    best = _descend(loss, start, lambda step: apply(guess, step), 3e-6 * len(rows))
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
