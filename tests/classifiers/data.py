"""Small labelled batches of every kind."""

import numpy as np
from scipy.sparse import csr_array

from prevalent.batch import Batch, Categorical, Counts, Schema, Table

CLASSES = ("a", "b", "c")


def labelled(y):
    return Categorical.of(f"{'abc'[k % 3]}{k // 3 or ''}" for k in y)


def table(rows=300, seed=0, classes=3):
    """Numbers with gaps, a constant, an outlier and a category."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x = 4 * np.column_stack([y % 3 == 1, y % 3 == 2, y // 3, 0 * y]) + random.normal(size=(rows, 4))
    x[:, 3], x[0, 2] = 7.0, 1e300 if seed else 50
    x[random.random(rows) < 0.05, 2] = np.nan
    colour = Categorical.of(random.choice(["red", "blue", "green", None], rows))
    names = ("p", "q", "r", "constant")
    return Batch(Schema("table", names, ("colour",)), Table(names, x, {"colour": colour}), labelled(y))


def _words(rows, seed):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    topical = random.integers(10, size=(rows, 6)) + 10 * y[:, None]
    return np.hstack([topical, random.integers(60, size=(rows, 8))]), y


def texts(rows=300, seed=0):
    """Class a has the words w0 to w9, b the next ten, and c the ten after."""
    words, y = _words(rows, seed)
    return Batch(
        Schema("text"), ["The " + " ".join(f"w{word}" for word in row) for row in words], labelled(y)
    )


def counts(rows=300, seed=0):
    words, y = _words(rows, seed)
    matrix = csr_array(np.array([np.bincount(row, minlength=60) for row in words], dtype=float))
    return Batch(Schema("counts"), Counts(tuple(f"w{word}" for word in range(60)), matrix), labelled(y))


def log_levels(rows=60, seed=0, genes=400):
    """Class a has the genes g0 to g19 raised, b the next twenty, and c the twenty after."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    baseline = np.random.default_rng(99).normal(7, 1.8, genes)
    return baseline + 1.5 * (np.arange(genes) // 20 == y[:, None]) + random.normal(0, 0.6, (rows, genes))


def profiles(values):
    names = tuple(f"g{gene}" for gene in range(values.shape[1]))
    return Batch(Schema("expression", names), Table(names, values), labelled(np.arange(len(values)) % 3))


def expression(rows=60, seed=0, genes=400):
    return profiles(2 ** log_levels(rows, seed, genes))


def accuracy(model, batch):
    truth = np.array(batch.labels.levels)[batch.labels.codes]
    return (model.classify(batch, {})["labels"] == truth).mean()
