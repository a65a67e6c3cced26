"""Compiles or loads the kernels, by running small models, so that no request waits for them."""

import numpy as np

from prevalent.batch import Batch, Categorical, Schema, Table
from prevalent.features.text import TermView
from prevalent.modelling.training import train
from prevalent.quantify.catalogue import METHODS


def warm() -> None:
    random = np.random.default_rng(0)
    TermView.fit(["a"]).transform(["a"])
    for size in (2, 3):
        labels = np.arange(60) % size
        names = tuple("abc"[:size])
        table = Table(names, np.eye(size)[labels] + random.normal(size=(60, size)))
        batch = Batch(Schema("scores", names), table, Categorical(labels, names))
        model = train(batch, {})
        model.quantifier.from_sketch(model.quantifier.sketch(model.score(batch)))
        for method in METHODS.values():
            if size == 2 or not method.binary:
                model.estimate(Batch(batch.schema, table), {"method": method.name})
