"""How much a word belongs to one class."""

import numpy as np

from prevalent.arrays import Array, Floats, Ints, Matrix, kernel


@kernel
def _entropies(values: Array, columns: Array, starts: Array, order: Ints, sizes: Ints, width: int) -> Floats:
    floor = 5 / len(sizes)
    totals, information = np.full(width, 5.0), np.full(width, 5 * np.log(floor))
    uses, end = np.zeros(width, np.int32), 0
    for size in sizes:
        for row in order[end : end + size]:
            for at in range(starts[row], starts[row + 1]):
                uses[columns[at]] += values[at] > 0
        end += size
        for word in range(width):
            if uses[word]:
                share = floor + uses[word] * len(order) / (size * len(sizes))
                totals[word] += share - floor
                information[word] += share * np.log(share) - floor * np.log(floor)
                uses[word] = 0
    entropies: Floats = np.log(totals) - information / totals
    return entropies


def specificity(x: Matrix, labels: Ints) -> Floats:
    """For each column of CSR counts: near 0 if all classes use it alike, near 1 if only one does.

    It is the root of one minus the entropy of the word's rows over classes of equal size. Five
    imagined rows, spread evenly, keep a rare word from looking specific by chance.
    """
    sizes = np.bincount(labels)
    entropies = _entropies(x.data, x.indices, x.indptr, np.argsort(labels), sizes, x.shape[1])
    return np.asarray(np.sqrt(1.02 - entropies / np.log(max(len(sizes), 2))))
