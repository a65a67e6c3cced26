"""The two-way Poisson mixture on Jia Li's newsgroup experiment: error, confusion tables, curves and cost."""

import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import common
from prevalent import TwoWayPoissonMixture
from prevalent.features.text import TermView

FIVE = ["comp.graphics", "rec.sport.baseball", "sci.med", "sci.space", "talk.politics.guns"]
HERS = {"words_per_class": 1000}
CLASSIC = HERS | {"preset": "classic"}
EXPERIMENTS = {
    "`classic`, 1,000 words a class, no clustering": CLASSIC | {"n_clusters": 0},
    "`classic`, 1,000 words a class, 168 clusters": CLASSIC | {"n_clusters": 168},
    "`recommended`, 1,000 words a class, 168 clusters": HERS | {"n_clusters": 168},
    "`recommended`, full vocabulary, 168 clusters": {"n_clusters": 168},
}
PEERS = {
    "tf-idf linear SVM": LinearSVC(random_state=0),
    "tf-idf complement naive Bayes": ComplementNB(alpha=0.3),
}


def halves(frame, seed):
    """Training counts and labels, then test counts and labels, without stop words and lone characters."""
    shuffled = frame[np.random.default_rng(seed).permutation(len(frame))]
    texts, labels, half = shuffled["text"].to_list(), shuffled["label"].to_numpy(), len(frame) // 2
    view = TermView.fit(texts[:half])
    kept = [at for at, word in enumerate(view.names[:-1]) if len(word) > 1 and word not in ENGLISH_STOP_WORDS]
    x = view.transform(texts)[:, kept].astype(np.float64).sorted_indices()
    return x[:half], labels[:half], x[half:], labels[half:]


def on_tf_idf(classifier):
    return make_pipeline(TfidfTransformer(sublinear_tf=True), classifier)


def error(model, splits):
    return 100 * np.mean([1 - model.fit(x, y).score(new, truth) for x, y, new, truth in splits])


def experiments(splits, settings):
    """Prints each model's error, log loss and live components; returns their confusion tables."""
    rows, confusions = [], {}
    for title, options in settings.items():
        found, tables = [], []
        for x, y, new, truth in splits:
            model = TwoWayPoissonMixture(6, **options).fit(x, y)
            tables.append(confusion_matrix(truth, model.predict(new)))
            wrong = 100 * (1 - tables[-1].trace() / len(truth))
            found.append((wrong, log_loss(truth, model.predict_proba(new)), model.n_live_components_))
        wrong, loss, live = np.mean(found, axis=0)
        rows.append((title, f"{wrong:.2f}", loss, f"{live:.0f} of {6 * len(model.classes_)}"))
        confusions[title] = tables[0]
    rows += [(title, f"{error(on_tf_idf(peer), splits):.2f}", "", "") for title, peer in PEERS.items()]
    common.show(("Model", "Error, %", "Log loss", "Live components"), rows)
    return confusions


def curves(splits, folder):
    from matplotlib.figure import Figure

    peers = {title: error(on_tf_idf(peer), splits) for title, peer in PEERS.items()}
    lines = {
        "classic, 1,000 words a class": CLASSIC,
        "recommended, 1,000 words a class": HERS,
        "recommended": {},
    }
    sweeps = {
        "components": ("Components a class (168 clusters)", "n_components", [1, 2, 4, 6, 10, 15, 20]),
        "clusters": ("Word clusters (6 components a class)", "n_clusters", [30, 60, 168, 400, 1000, 0]),
    }
    for name, (label, option, values) in sweeps.items():
        figure = Figure(figsize=(7.6, 3.2), layout="constrained")
        axes, ticks = figure.subplots(), [str(value or "all") for value in values]
        places = values if all(values) else range(len(values))
        found = {}
        for title, options in lines.items():
            models = (TwoWayPoissonMixture(6, 168, calibrate=False, **options) for _ in values)
            found[title] = [
                error(m.set_params(**{option: v}), splits) for m, v in zip(models, values, strict=True)
            ]
            axes.plot(places, found[title], marker="o", label=title)
        for (title, level), style in zip(peers.items(), ("--", ":"), strict=True):
            axes.axhline(level, color="dimgrey", linestyle=style, label=title)
        axes.set(xlabel=label, ylabel="Test error, %", ylim=0, xticks=places, xticklabels=ticks)
        figure.legend(loc="outside right center", frameon=False, fontsize=9)
        folder.mkdir(parents=True, exist_ok=True)
        figure.savefig(folder / f"two-way-{name}.png", dpi=90)
        common.show((label, *ticks), ((title, *(f"{e:.2f}" for e in own)) for title, own in found.items()))


def cost(model, x, y):
    """The least processor seconds of three fits, and the peak megabytes of one."""
    times = []
    for _ in range(3):
        start = time.process_time()
        model.fit(x, y)
        times.append(time.process_time() - start)
    tracemalloc.start()
    model.fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak / 1e6


def costs(frame, splits):
    mixture = TwoWayPoissonMixture(6, 168, calibrate=False)
    x, y, _, _ = splits[0]
    ours, theirs = cost(mixture, x, y)[0], cost(on_tf_idf(LogisticRegression(C=10)), x, y)[0]
    x, y, _, _ = halves(frame, 0)
    few, many = (cost(mixture, x[:rows], y[:rows]) for rows in (len(y) // 10, len(y)))
    rows = [
        ("One fit on five groups against tf-idf logistic regression, s", ours, theirs, ours / theirs),
        ("All groups, ten times the documents against a tenth, s", many[0], few[0], many[0] / few[0]),
        ("The same, peak MB", many[1], few[1], many[1] / few[1]),
    ]
    common.show(("Cost", "First", "Second", "Ratio"), rows)


def main(argv=None):
    parser = common.parser(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--plots", type=Path, help="folder to draw the two curves in")
    arguments = parser.parse_args(argv)
    frame = common.load(arguments.data, "newsgroups20")
    chosen = frame["label"].is_in(FIVE)
    five = [halves(frame.filter(chosen), seed) for seed in range(arguments.splits)]
    for title, table in experiments(five, EXPERIMENTS).items():
        common.show((title, *FIVE), ((name, *row) for name, row in zip(FIVE, table.tolist(), strict=True)))
    others = [halves(frame.filter(~chosen), seed) for seed in range(arguments.splits)]
    settings = {
        "Other 15 groups, four starts, 168 clusters": {"n_init": 4, "n_clusters": 168},
        "Other 15 groups, four starts, default clusters (504)": {"n_init": 4},
    }
    experiments(others, settings)
    costs(frame, five)
    if arguments.plots:
        curves(five, arguments.plots)


if __name__ == "__main__":
    main()
