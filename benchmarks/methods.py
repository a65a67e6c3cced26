"""Scores to shares: each method beside the faster of QuaPy and mlquantify, with the same options."""

import warnings
from functools import partial

import numpy as np
from joblib import parallel_config

import prevalent
from benchmarks.common import best_time, geometric_mean, parser, show
from tests.quantify.simulate import scores

TRAINING_ROWS = 4000
BINS = list(range(10, 111, 10))
# A peer that would take longer than this many seconds is timed on fewer rows.
_SLOW, _FEWER_ROWS = 0.6, 5000

# Our class and options; QuaPy's for two classes and for more; mlquantify's for two classes and for more.
METHODS = {
    "cc": ("CC", {}, "CC", "CC", "CC", "CC"),
    "pcc": ("PCC", {}, "PCC", "PCC", "PCC", "PCC"),
    "acc": ("ACC", {}, "ACC", "ACC", "ACC", "GACC"),
    "pacc": ("PACC", {}, "PACC", "PACC", "GPACC", "GPACC"),
    "fm": ("FM", {}, None, None, "FM", "FM"),
    "smm": ("SMM", {}, "SMM", None, "SMM", None),
    "emq": ("EMQ", {"calibration": "none"}, "EMQ", "EMQ", "EMQ", "EMQ"),
    "dys": ("DyS", {"bins": 8, "distance": "hellinger"}, "DyS", "DMy", "DyS", None),
    "hdy": ("HDy", {"bins": BINS}, "HDy", None, "HDy", None),
    "sord": ("SORD", {}, None, None, "SORD", None),
    "t50": ("T50", {}, "T50", None, "T50", None),
    "max": ("MAX", {}, "MAX", None, "TMAX", None),
    "x": ("X", {}, "X", None, "TX", None),
    "ms": ("MS", {}, "MS", None, "MS", None),
    "ms2": ("MS2", {}, "MS2", None, "MS2", None),
    "kdey": ("KDEy", {}, "KDEyML", "KDEyML", "KDEyML", "KDEyML"),
    "kdey-hd": ("KDEyHD", {}, "KDEyHD", "KDEyHD", "KDEyHD", "KDEyHD"),
    "kdey-cs": ("KDEyCS", {}, "KDEyCS", "KDEyCS", "KDEyCS", "KDEyCS"),
    "edy": ("EDy", {}, "EDy", "EDy", "EDy", "EDy"),
}
_MLQUANTIFY_OPTIONS = {"DyS": {"bins_size": [8], "distance": "hellinger"}, "HDy": {"bins_size": BINS}}


def _quapy(name, training, labels):
    from quapy.method import aggregative
    from sklearn.linear_model import LogisticRegression

    def shaped(rows):
        if name in ("CC", "ACC"):
            return rows.argmax(axis=1)
        return rows[:, 1] if name in ("T50", "MAX", "X", "MS", "MS2") else rows

    peer = getattr(aggregative, name)(LogisticRegression().fit(training, labels), fit_classifier=False)
    peer._check_init_parameters()
    peer.train_prevalence = np.bincount(labels) / len(labels)
    peer.aggregation_fit(shaped(training), labels)
    return lambda batch: peer.aggregate(shaped(batch))


def _mlquantify(name, training, labels):
    from mlquantify import counting, likelihood, matching

    module = next(module for module in (counting, likelihood, matching) if hasattr(module, name))
    peer = getattr(module, name)(**_MLQUANTIFY_OPTIONS.get(name, {}))
    return peer.aggregate if name in ("CC", "PCC") else lambda batch: peer.aggregate(batch, training, labels)


def _peer_times(peer, batches):
    """Seconds for each batch, and whether that was scaled up in proportion from fewer rows."""
    times = []
    for batch in batches:
        slow = times and times[-1][0] * 100 > _SLOW
        part = batch[:: len(batch) // _FEWER_ROWS] if slow and len(batch) > _FEWER_ROWS else batch
        seconds = best_time(partial(peer, part), 0.1)
        if len(part) < len(batch):
            # Only the growth is scaled, so that the peer's fixed cost counts once.
            growth = max(seconds - times[-1][0], 0) / (len(part) - len(batches[-2]))
            seconds += growth * (len(batch) - len(part))
        times.append((seconds, len(part) < len(batch)))
    return times


def _rows(methods, ratios):
    for size in (2, 10):
        random = np.random.default_rng(size)
        training, labels = scores(random, [TRAINING_ROWS // size] * size, 2.5)
        true = random.dirichlet(np.full(size, 2))
        batches = [
            random.permutation(scores(random, random.multinomial(n, true), 2.5)[0])
            for n in (100, 1000, 100_000)
        ]
        bare = [best_time(batch.sum) for batch in batches]
        for method in methods:
            name, options, *theirs = METHODS[method]
            peers = {}
            for label, make, peer in (
                ("QuaPy", _quapy, theirs[size > 2]),
                ("mlquantify", _mlquantify, theirs[2 + (size > 2)]),
            ):
                if peer:
                    peers[label] = _peer_times(make(peer, training, labels), batches)
            if not peers:
                continue
            ours, cells = getattr(prevalent, name)(**options).fit_scores(training, labels), []
            for index, batch in enumerate(batches):
                seconds = best_time(partial(ours.predict_scores, batch), 0.1)
                peer, scaled = min(times[index] for times in peers.values())
                ratios.append(peer / seconds)
                marks = "*" * scaled + " (bare)" * (peer < 2 * bare[index])
                cells.append(f"{1e3 * seconds:.3f} / {1e3 * peer:.3g}{marks} = {peer / seconds:.1f}x")
            yield method, size, *cells


def _with_interval():
    from quapy.method import aggregative
    from quapy.method.confidence import AggregativeBootstrap
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    training, labels = scores(random, [TRAINING_ROWS // 2] * 2, 2.5)
    batch = scores(random, [800, 200], 2.5)[0]
    for name in ("PACC", "EMQ"):
        inner = getattr(aggregative, name)(LogisticRegression().fit(training, labels), fit_classifier=False)
        inner.train_prevalence = np.full(2, 0.5)
        peer = AggregativeBootstrap(inner, random_state=0)
        peer.aggregation_fit(training, labels)
        # QuaPy's default spreads the resamples over processes; the faster of its two ways counts.
        with parallel_config(backend="sequential"):
            in_series = best_time(partial(peer.aggregate_conf, batch))
        theirs = min(in_series, best_time(partial(peer.aggregate_conf, batch)))
        ours = best_time(
            partial(getattr(prevalent, name)().fit_scores(training, labels).estimate_scores, batch)
        )
        yield name.lower(), 1e3 * ours, f"{1e3 * theirs:.0f}", f"{theirs / ours:.0f}x"


def main(argv=None):
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--methods", default=",".join(METHODS))
    methods, ratios = arguments.parse_args(argv).methods.split(","), []
    warnings.simplefilter("ignore")
    show(
        ["Method", "Classes", "100 rows (ms, ours / peer)", "1,000 rows", "100,000 rows"],
        _rows(methods, ratios),
    )
    print(
        f"\nGeometric mean {geometric_mean(ratios):.1f}x; "
        f"{sum(r < 2 for r in ratios)} of {len(ratios)} cells under 2x."
    )
    print(f"* The peer's time is extrapolated from {_FEWER_ROWS:,} rows.")
    show(["With its interval, 1,000 rows", "Ours, ms", "QuaPy's bootstrap, ms", "Ratio"], _with_interval())


if __name__ == "__main__":
    main()
