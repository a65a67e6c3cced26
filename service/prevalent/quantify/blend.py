"""Weighs two accounts of a batch whose features have moved.

Either the rows were merely selected by their features, and the classifier's mean probability is
right; or the shares have moved as well, and only the corrected estimate is. The first is precise but
may be far off, and the second is noisy. Their distance decides, by Bayes' rule.
"""

from dataclasses import dataclass

import numpy as np

from prevalent.arrays import Floats
from prevalent.quantify.interval import z_score
from prevalent.quantify.scored import Reference
from prevalent.quantify.tilt import Tilt

# How far the true shares lie from the mean probability under each account (standard deviations).
_SELECTED, _MOVED = 0.03, 0.3
# The prior odds that the shares have moved; far higher after training on classes made equal by hand.
_ODDS, _ODDS_IF_EVEN = 1.0, 7.0


@dataclass(frozen=True, slots=True)
class Blend:
    shares: Floats
    interval: Floats
    variance: Floats


def selected_shares(reference: Reference, factors: Floats, mean: Floats) -> Floats:
    """The mean probability, less the error that it makes on the training rows which resemble the batch."""
    rows, labels = reference.rows, reference.labels
    weights = factors * rows.mass * reference.prior[labels]
    weights /= weights.sum()
    errors = -rows.calibrated
    errors[labels, np.arange(len(labels))] += 1
    variance = (np.square(errors) @ np.square(weights)).mean()
    shares: Floats = np.maximum(mean + errors @ weights * _SELECTED**2 / (_SELECTED**2 + variance), 0)
    return shares / shares.sum()


def doubt(tilt: Tilt, first: Floats) -> Floats:
    """The variance of a tilted estimate from not knowing exactly what moved."""
    shares = tilt.moments.shares
    # An estimate that changes with each further feature would change again with the next.
    unsettled = 25 * tilt.path.var(axis=0)
    unseen = 9 * tilt.unexplained * (shares @ tilt.moments.within)
    variance: Floats = unsettled + unseen + np.square(0.12 * (shares - first)) + 0.02**2 * len(tilt.path)
    return variance


def blend(
    reference: Reference, selected: Floats, corrected: Floats, variance: Floats, confidence: float
) -> Blend:
    """`variance` is that of `corrected`."""
    size, gap = len(selected), corrected - selected
    spreads = np.array([[_SELECTED**2], [_MOVED**2]]) * 2 / size
    totals = spreads + variance
    evidence = -0.5 * (gap * gap / totals + np.log(totals)).sum(axis=1) * (size - 1) / size
    even = np.ptp(reference.prior) < 0.02 / size
    odds = (_ODDS_IF_EVEN if even else _ODDS) * np.exp(np.clip(evidence[1] - evidence[0], -30, 30))
    chances = np.array([1, odds]) / (1 + odds)
    means = selected + gap * spreads / totals
    shares = chances @ means
    posterior = chances @ (variance * spreads / totals + np.square(means - shares))
    shares = np.maximum(shares, 0) / np.maximum(shares, 0).sum()
    half = z_score(confidence) * np.sqrt(posterior)
    return Blend(shares, np.column_stack((shares - half, shares + half)).clip(0, 1), posterior)
