"""Simulated scores with known shares."""

import numpy as np


def scores(random, counts, gap=2.0):
    """Calibrated probabilities (for equal classes) and labels of normal classes `gap` deviations apart."""
    labels = np.repeat(np.arange(len(counts)), counts)
    distance = gap / np.sqrt(2)
    logits = distance * (
        distance * np.eye(len(counts))[labels] + random.normal(size=(len(labels), len(counts)))
    )
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    return probabilities / probabilities.sum(axis=1, keepdims=True), labels
