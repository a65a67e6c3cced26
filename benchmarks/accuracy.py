"""The default model's error against QuaPy's best default method, with both trained on the same rows."""

import time
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks import common
from prevalent.modelling.training import train

# No setting of the classifiers was chosen on these.
HELD_OUT = ("bank", "optdigits", "phoneme", "wine_quality", "sms_spam", "movie_polarity")


def trial(frame, seed):
    """The batch of all rows, the rows to train on, and the rows of each batch to estimate."""
    batch = common.to_batch(frame)
    known, rest = common.split(frame, seed)
    return batch, known, [rest[rows] for rows in common.uniform_batches(batch.labels.codes[rest], seed)]


def mean_error(batch, samples, estimate):
    labels, size = batch.labels.codes, len(batch.labels.levels)
    return float(np.mean([np.abs(estimate(rows) - common.shares(labels[rows], size)) for rows in samples]))


def our_error(frame, seed, options):
    """The mean absolute error, and the processor seconds that training took."""
    batch, known, samples = trial(frame, seed)
    start = time.process_time()
    model = train(batch.take(known), options)
    seconds = time.process_time() - start
    used = np.unique(np.concatenate(samples))
    unlabelled = replace(batch, labels=None)
    scored = model.score(unlabelled.take(used))

    def estimate(rows):
        answer = model.estimate(unlabelled.take(rows), {}, scored.take(np.searchsorted(used, rows)))
        return np.array(list(answer["prevalence"].values()))

    return mean_error(batch, samples, estimate), seconds


def quapy_errors(frame, seed, classifier=None):
    """One error for each of QuaPy's methods."""
    batch, known, samples = trial(frame, seed)
    x = common.peer_features(frame, known)
    methods = common.quapy_methods(x, batch.labels.codes, known, classifier=classifier)
    return [mean_error(batch, samples, estimate) for estimate in methods.values()]


def compare(data, name, seeds, encoder):
    """Errors over the splits: ours, QuaPy's best, and QuaPy's best with boosting or ours with an encoder."""
    frame = common.load(data, name)
    ours, seconds = np.mean([our_error(frame, seed, {}) for seed in seeds], axis=0)
    theirs = np.mean([quapy_errors(frame, seed) for seed in seeds], axis=0).min()
    if "text" not in frame.columns:
        boosted = [
            quapy_errors(frame, seed, HistGradientBoostingClassifier(random_state=0)) for seed in seeds
        ]
        extra = np.mean(boosted, axis=0).min() / ours
    elif encoder:
        extra = theirs / np.mean([our_error(frame, seed, {"encoder": encoder})[0] for seed in seeds])
    else:
        extra = np.nan
    return ours, theirs, theirs / ours, extra, seconds


def times(ratio):
    return "not run" if np.isnan(ratio) else f"{ratio:.2f}x"


def report(names, extra, measure):
    found = {}

    def rows():
        for name in names:
            ours, theirs, *ratios, seconds = found[name] = measure(name)
            shown = name + (" (held out)" if name in HELD_OUT else "")
            yield shown, f"{ours:.4f}", f"{theirs:.4f}", *map(times, ratios), f"{seconds:.1f}"
        for title, group in (("all", names), ("held out", [name for name in names if name in HELD_OUT])):
            if group:
                means = (common.geometric_mean(found[name][at] for name in group) for at in (2, 3))
                yield f"**Geometric mean, {title}**", "", "", *map(times, means), ""

    common.show(("Data", "Our error", "QuaPy's best", "Ratio", extra, "Training, CPU s"), rows())


def main(argv=None):
    parser = common.parser(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--tables", nargs="*", default=common.TABLES)
    parser.add_argument("--texts", nargs="*", default=common.TEXTS)
    parser.add_argument("--encoder", help="also train with this encoder, such as Xenova/all-MiniLM-L6-v2")
    arguments = parser.parse_args(argv)

    def measure(name):
        return compare(arguments.data, name, range(arguments.splits), arguments.encoder)

    if arguments.tables:
        report(arguments.tables, "Ratio, QuaPy given boosting", measure)
    if arguments.texts:
        report(arguments.texts, "Ratio with the encoder", measure)


if __name__ == "__main__":
    main()
