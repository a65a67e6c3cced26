"""Classification error on expression files as they are, by repeated 5-fold cross-validation."""

import warnings

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import common
from prevalent.batch import Batch, Schema
from prevalent.features.expression import ExpressionView
from prevalent.modelling.training import train

SETS = ("lymphoma72", "lymphoma96", "srbct", "golub", "colon", "prostate", "brain", "cervical_counts")


def load(data, name):
    batch = common.to_batch(common.load(data, name, fewest=1))
    return Batch(Schema("expression", batch.schema.numbers), batch.data, batch.labels)


def ours(**options):
    def predict(known, new):
        # The product wants two rows of a class, and a fold may leave one.
        lone = np.flatnonzero(np.bincount(known.labels.codes)[known.labels.codes] == 1)
        model = train(known.take(np.append(np.arange(len(known)), lone)), options)
        return model.classify(new, {})["probabilities"].argmax(axis=1)

    return predict


def linear_svm(known, new):
    """It is given our transform, so that only the classifiers differ."""
    view = ExpressionView.fit(known.data)
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC(kernel="linear"))
    return model.fit(view.transform(known.data), known.labels.codes).predict(view.transform(new.data))


MODELS = {
    "`auto`": ours(),
    "`two-way-gaussian`": ours(classifier="two-way-gaussian"),
    "`two-way-gaussian`, classic": ours(classifier="two-way-gaussian", preset="classic", folds=3),
    "Linear SVM": linear_svm,
}


def error(batch, predict, seeds):
    labels, wrong = batch.labels.codes, []
    for seed in seeds:
        for known, new in StratifiedKFold(5, shuffle=True, random_state=seed).split(labels, labels):
            wrong.extend(predict(batch.take(known), batch.take(new)) != labels[new])
    return 100 * np.mean(wrong)


def main(argv=None):
    parser = common.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    warnings.filterwarnings("ignore", "The least populated class")
    batches = [load(arguments.data, name) for name in SETS]

    def rows():
        for title, predict in MODELS.items():
            errors = [error(batch, predict, range(arguments.repeats)) for batch in batches]
            yield title, *(f"{value:.1f}" for value in errors), f"**{np.mean(errors):.2f}**"

    common.show(("Error, %", *SETS, "Mean"), rows())


if __name__ == "__main__":
    main()
