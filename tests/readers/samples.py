"""One small table, and helpers to save it in many forms and to compare what is read."""

import io
import json

import numpy as np

from prevalent.batch import Categorical, Counts, key
from prevalent.readers.read import read
from prevalent.readers.source import Source

COLUMNS = {
    "amount": [1234.5, 20.25, -3000.75, None],
    "city": ["Zürich", "Paris", "Paris", "Köln"],
    "label": ["spam", "ham", "ham", "spam"],
}
CLEAN = "amount,city,label\n1234.5,Zürich,spam\n20.25,Paris,ham\n-3000.75,Paris,ham\n,Köln,spam\n"
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


def source(content, **more):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return Source(content.encode() if isinstance(content, str) else content, **more)


def train(content, labels=None, **options):
    return read(source(content, labels=labels and source(labels)), options)


def apply(model, content, **options):
    return read(source(content), options, model.schema)


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def npy(array):
    return saved(lambda buffer: np.save(buffer, array))


def values(column):
    return [column.levels[code] if code >= 0 else None for code in column.codes]


def cells(batch):
    """A batch's data as plain values, with names and categories in the form in which they are matched."""
    data = batch.data
    if isinstance(data, list):
        return data
    if isinstance(data, Categorical):
        return values(data)
    numbers = data.matrix.toarray() if isinstance(data, Counts) else data.numbers
    found = {
        key(name): [None if cell != cell else cell for cell in numbers[:, at].tolist()]
        for at, name in enumerate(data.names)
    }
    for name, column in getattr(data, "categories", {}).items():
        found[key(name)] = [value and key(value) for value in values(column)]
    return found
