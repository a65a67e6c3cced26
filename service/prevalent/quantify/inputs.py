"""Checks the arrays that Python callers pass."""

from typing import Any

import numpy as np

from prevalent.arrays import Array, Floats, Ints, kernel
from prevalent.errors import BadInputError

_BLOCK = 512


def numbers(values: Any, what: str) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadInputError(f"The {what} must be numbers, in rows of equal length.") from error
    if array.size == 0:
        raise BadInputError(f"There are no {what}. Pass at least one row.")
    return array


def row_weights(values: Any, rows: int) -> Floats | None:
    if values is None:
        return None
    weights = np.require(numbers(values, "weights"), requirements=("C", "W"))
    if weights.shape != (rows,):
        raise BadInputError(f"There are {weights.size:,} weights for {rows:,} rows. Pass one a row.")
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise BadInputError("Weights must be finite, not negative and not all zero.")
    return weights


def label_codes(values: Any, rows: int) -> tuple[Array, Ints]:
    """The sorted classes, and each row's place among them."""
    labels = np.asarray(values)
    if labels.shape not in ((rows,), (rows, 1)):
        raise BadInputError(f"There are {labels.size:,} labels for {rows:,} rows. Pass one a row.")
    try:
        classes, codes = np.unique(labels.ravel(), return_inverse=True)
    except TypeError as error:
        raise BadInputError(
            "The labels are of mixed types or partly missing. Give each row a label."
        ) from error
    if any(name is None or name != name for name in classes):
        raise BadInputError("Some labels are missing. Leave those rows out.")
    return classes, codes


@kernel
def as_probabilities(scores: Floats, flat_class: int) -> tuple[Floats, bool]:
    """classes x rows from rows x columns, and whether all were probabilities. Rows are scaled to sum 1."""
    rows, columns = scores.shape
    out = np.empty((max(columns, 2), rows))
    flat, valid = scores.ravel(), True
    for i in range(len(flat)):
        valid &= (flat[i] >= 0) & (flat[i] <= 1 + 1e-6)
    if columns == 1:
        own, other = out[flat_class], out[1 - flat_class]
        for i in range(rows):
            own[i] = min(flat[i], 1.0)
            other[i] = 1 - own[i]
        return out, valid
    for start in range(0, rows, _BLOCK):
        count = min(_BLOCK, rows - start)
        block, totals = flat[start * columns :], np.zeros(count)
        for k in range(columns):
            into = out[k, start:]
            if columns == 2:
                # A stride that the compiler knows lets it vectorise.
                for i in range(count):
                    into[i] = min(block[2 * i + 1] if k else block[2 * i], 1.0)
            else:
                for i in range(count):
                    into[i] = min(block[columns * i + k], 1.0)
            for i in range(count):
                totals[i] += into[i]
        uneven = False
        for i in range(count):
            uneven |= abs(totals[i] - 1) > 1e-12
        # Dividing by a total that is 1 but for rounding would move scores off histogram edges.
        for i in range(count if uneven else 0):
            for k in range(columns if abs(totals[i] - 1) > 1e-12 else 0):
                out[k, start + i] = min(out[k, start + i] / totals[i], 1.0) if totals[i] > 0 else 1 / columns
    return out, valid
