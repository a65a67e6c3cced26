"""Every classifier by name, with the kinds of data and the options that it takes."""

from dataclasses import dataclass
from typing import Any

from prevalent.options import Option, Options, parse_options, union

ALL_KINDS = ("text", "table", "expression", "counts", "scores", "predictions")
FEATURE_KINDS = ALL_KINDS[:4]


@dataclass(frozen=True)
class Classifier:
    """`recipes` names, as `module:function` in this package, what lists the members to fit."""

    name: str
    summary: str
    recipes: str
    kinds: tuple[str, ...]
    options: tuple[Option, ...] = ()


CLASSIFIERS = {
    classifier.name: classifier
    for classifier in (
        Classifier("auto", "The best choice for the kind of data", "linear:recipes", ALL_KINDS),
        Classifier("logistic", "Logistic regression", "linear:recipes", FEATURE_KINDS),
    )
}

CLASSIFIER = Option("classifier", "str", "What turns rows into scores", "auto", choices=tuple(CLASSIFIERS))
CLASSIFIER_OPTIONS = union(*(classifier.options for classifier in CLASSIFIERS.values()))


def classifier_options(name: str, given: Options) -> dict[str, Any]:
    """The typed options of one classifier; refuses those that it does not take."""
    return parse_options(given, CLASSIFIERS[CLASSIFIER.parse(name)].options, f"Classifier '{name}'")
