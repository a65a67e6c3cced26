"""Small request bodies with known shares."""

import numpy as np


def labels(rows, share):
    return ["yes"] * round(rows * share) + ["no"] * (rows - round(rows * share))


def scores(rows=400, share=0.5, seed=0, apart=3.0):
    """Scores of two classes that are `apart` standard deviations from each other."""
    names = labels(rows, share)
    margin = np.random.default_rng(seed).normal(size=rows) + apart * ((np.array(names) == "yes") - 0.5)
    return {"scores": (1 / (1 + np.exp(-apart * margin))).tolist(), "labels": names}


def table(rows=400, share=0.5, seed=0, columns=3):
    names = labels(rows, share)
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    values[:, :3] += 2 * (np.array(names) == "yes")[:, None]
    return {"columns": [f"x{i}" for i in range(columns)], "rows": values.round(4).tolist(), "labels": names}


def texts(rows=200, share=0.5, seed=0):
    rng, names = np.random.default_rng(seed), labels(rows, share)
    words = {"yes": "good fine great nice super the a it was", "no": "bad poor awful sad worst the a it was"}
    return {"texts": [" ".join(rng.choice(words[name].split(), 8)) for name in names], "labels": names}


def unlabelled(body):
    return {field: value for field, value in body.items() if field != "labels"}


def as_csv(body):
    if "rows" in body:
        header, rows = body["columns"], body["rows"]
    else:
        field = "texts" if "texts" in body else "scores"
        header, rows = [field[:-1]], [[value] for value in body[field]]
    if "labels" in body:
        header, rows = (
            [*header, "label"],
            [[*row, name] for row, name in zip(rows, body["labels"], strict=True)],
        )
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])
