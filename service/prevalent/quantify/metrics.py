"""Errors between true and estimated shares, as surveyed by Sebastiani (2020).

Each takes shares along the last axis. `size` is the batch size: shares are smoothed by half a row, so
that an absent class gives a finite error. The normalised forms run from 0 to 1.
"""

import numpy as np

from prevalent.arrays import Floats


def _smooth(shares: Floats, size: float) -> Floats:
    half_row = 0.5 / size
    return (shares + half_row) / (1 + half_row * float(shares.shape[-1]))


def errors(true: Floats, estimated: Floats, size: float) -> dict[str, Floats]:
    """Absolute, relative absolute and squared error, Kullback-Leibler divergence, and each normalised."""
    classes = true.shape[-1]
    p, q = _smooth(true, size), _smooth(estimated, size)
    rarest, smoothed = true.min(axis=-1), p.min(axis=-1)
    ae = np.abs(estimated - true).mean(axis=-1)
    rae = (np.abs(q - p) / p).mean(axis=-1)
    se = np.square(estimated - true).mean(axis=-1)
    kld = (p * np.log(p / q)).sum(axis=-1)
    return {
        "ae": ae,
        "nae": ae * classes / (2 * (1 - rarest)),
        "rae": rae,
        "nrae": rae * classes / (classes - 1 + (1 - smoothed) / smoothed),
        "se": se,
        "nse": se * classes / (1 - 2 * rarest + np.square(true).sum(axis=-1)),
        "kld": kld,
        "nkld": np.tanh(kld / 2),
    }
