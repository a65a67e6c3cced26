"""Where EM starts: k-means within each class, and k-means++ seeds for the clusters."""

import numpy as np
from scipy import sparse

from prevalent.arrays import Floats, Ints, Matrix
from prevalent.mixtures.em import Rows

_ROUNDS = 10


def seeds(x: Matrix, count: int, random: np.random.Generator) -> Ints:
    """Up to `count` distinct rows, spread out by k-means++ (Arthur and Vassilvitskii, 2007)."""
    squares = _squares(x)
    chosen = [int(random.integers(len(squares)))]
    nearest = np.full(len(squares), np.inf)
    while len(chosen) < count:
        centre = _dense(x[chosen[-1] : chosen[-1] + 1])[0]
        reach = squares + squares[chosen[-1]]
        distances = reach - 2 * (x @ centre)
        # Rounding leaves a copy of the centre a tiny distance from it.
        nearest = np.minimum(nearest, np.where(distances > 1e-12 * reach, distances, 0))
        cumulative = np.cumsum(nearest)
        if cumulative[-1] <= 0:
            break
        chosen.append(int(np.searchsorted(cumulative, random.random() * cumulative[-1], side="right")))
    return np.array(chosen)


def nearest_centre(x: Matrix, centres: Floats) -> Ints:
    """Each row's nearest centre, renumbered so that no number is unused."""
    closeness = x @ centres.T - _squares(centres) / 2
    return np.unique(closeness.argmax(axis=1), return_inverse=True)[1]


def k_means(x: Matrix, count: int, random: np.random.Generator, spherical: bool = False) -> Ints:
    """A group for each row. With `spherical`, sparse rows are compared by their angles."""
    if spherical:
        columns, indices = np.unique(x.indices, return_inverse=True)
        lengths = np.repeat(np.sqrt(_squares(x)), np.diff(x.indptr))
        x = sparse.csr_array((x.data / lengths, indices, x.indptr), shape=(x.shape[0], len(columns)))
    groups = nearest_centre(x, _dense(x[seeds(x, count, random)]))
    for _ in range(_ROUNDS):
        sums = (x.T @ np.eye(groups.max() + 1)[groups]).T
        sizes = np.sqrt(_squares(sums)) + 1e-300 if spherical else np.bincount(groups)
        previous, groups = groups, nearest_centre(x, sums / sizes[:, None])
        if np.array_equal(previous, groups):
            break
    return groups


def within_classes(rows: Rows, counts: Ints, random: np.random.Generator, spherical: bool = False) -> Ints:
    """Each row's first component, where class k has up to `counts[k]`."""
    parts = zip(rows.by_class(), counts, strict=True)
    return np.concatenate([k_means(rows.x[part], count, random, spherical) for part, count in parts])


def at_random(rows: Rows, count: int, random: np.random.Generator) -> Ints:
    """Deals each class's rows evenly among its components."""
    return np.concatenate([random.permutation(part.stop - part.start) % count for part in rows.by_class()])


def _squares(x: Matrix) -> Floats:
    return np.asarray((x * x).sum(axis=1), dtype=np.float64)


def _dense(x: Matrix) -> Floats:
    return np.asarray(x if isinstance(x, np.ndarray) else x.toarray())
