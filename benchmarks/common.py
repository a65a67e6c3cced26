"""What the benchmarks share: data files, the batch protocol, QuaPy's baselines, timing and tables."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from prevalent.batch import Batch, Categorical, Schema, Table
from prevalent.quantify.evaluation import draw

NOT_FEATURES = ("label", "sample", "time", "airline")
TABLES = [
    "abalone",
    "adult",
    "bank",
    "dry_bean",
    "magic",
    "optdigits",
    "pendigits",
    "phishing",
    "phoneme",
    "segment",
    "weather",
    "wine_quality",
]
TEXTS = ["airline", "agnews", "rt_sentences", "sms_spam"]


def parser(description, data=True):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=data, help="folder of the Parquet data sets")
    return arguments


def load(data, name, fewest=100):
    """A data set by its short name, without the classes that have under `fewest` rows."""
    frame = pl.read_parquet(next(Path(data).glob(f"*_{name}.parquet")))
    return frame.filter(pl.len().over("label") >= fewest)


def _columns(frame):
    features = [name for name in frame.columns if name not in NOT_FEATURES]
    numbers = [name for name in features if frame[name].dtype.is_numeric()]
    return numbers, [name for name in features if name not in numbers]


def to_batch(frame):
    labels = Categorical.of(frame["label"])
    if "text" in frame.columns:
        return Batch(Schema("text"), frame["text"].to_list(), labels)
    numbers, categories = _columns(frame)
    values = frame.select(pl.col(numbers).cast(pl.Float64)).to_numpy(order="c", writable=True)
    table = Table(tuple(numbers), values, {name: Categorical.of(frame[name]) for name in categories})
    return Batch(Schema("table", tuple(numbers), tuple(categories)), table, labels)


def split(frame, seed):
    """Rows to train on (half, at most 4,000; for text 3,000) and the rest."""
    order = np.random.default_rng(seed).permutation(len(frame))
    cut = min(len(frame) // 2, 3000 if "text" in frame.columns else 4000)
    return order[:cut], order[cut:]


def uniform_batches(labels, seed, size=500, count=100):
    """Row indices of batches whose shares are uniform on the simplex."""
    return list(draw(labels, "uniform", size, count, seed))


def shares(labels, classes):
    return np.bincount(labels, minlength=classes) / len(labels)


def peer_features(frame, train):
    """What a QuaPy user would feed it: sublinear tf-idf, or standardised numbers and one-hot categories."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import StandardScaler

    if "text" in frame.columns:
        return TfidfVectorizer(sublinear_tf=True).fit(frame["text"].gather(train)).transform(frame["text"])
    numbers, categories = _columns(frame)
    columns = frame.select(*numbers, *categories)
    x = (columns.to_dummies(categories) if categories else columns).fill_null(strategy="mean").to_numpy()
    return StandardScaler().fit(x[train]).transform(x)


def quapy_methods(x, labels, train, names=("EMQ", "PACC", "KDEyML"), classifier=None):
    """For each name, a function from row indices of `x` to QuaPy's estimate.

    The methods share one classifier and one cross-validation, which is what each would compute alone.
    """
    from quapy.method import aggregative
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    warnings.simplefilter("ignore")
    classifier = LogisticRegression(max_iter=3000) if classifier is None else classifier
    held_out = cross_val_predict(classifier, x[train], labels[train], cv=5, method="predict_proba")
    probabilities = classifier.fit(x[train], labels[train]).predict_proba(x)
    methods = {}
    for name in names:
        method = getattr(aggregative, name)(classifier, fit_classifier=False)
        hard = name in ("CC", "ACC")
        method.train_prevalence = shares(labels[train], held_out.shape[1])
        method.aggregation_fit(held_out.argmax(axis=1) if hard else held_out, labels[train])
        outputs = probabilities.argmax(axis=1) if hard else probabilities
        methods[name] = lambda rows, method=method, outputs=outputs: method.aggregate(outputs[rows])
    return methods


def best_time(call, budget=0.3, most=200):
    """The least seconds that `call` takes, after a first call that warms it up unless that is slow."""
    times = []
    while len(times) < most and (sum(times[1:]) < budget if len(times) > 1 else sum(times) < 10 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def show(header, rows):
    """Prints a Markdown table, a row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in row)} |", flush=True)
