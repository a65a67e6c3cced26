"""The options of training, estimating, classifying and evaluating."""

from prevalent.classifiers.catalogue import CLASSIFIER, CLASSIFIER_OPTIONS
from prevalent.options import Option
from prevalent.quantify.catalogue import METHOD, METHOD_OPTIONS, METHODS

FOLDS = Option("folds", "int", "Cross-validation folds (default: chosen from the size)", low=2, high=20)
SEED = Option("seed", "int", "Seed of every random choice", 0, low=0, high=2**31 - 1)
CONFIDENCE = Option("confidence", "float", "Coverage of the interval", 0.95, low=0.5, high=0.9999)
TARGET = Option(
    "target", "str", "Bound the share in these rows, or in their source", "batch", ("batch", "population")
)
PRIOR = Option(
    "prior", "str", "The class shares that probabilities assume", "training", ("training", "batch")
)
SAMPLING = (
    Option("methods", "str", "Methods to compare (default: all that apply)", choices=tuple(METHODS), most=30),
    Option("protocol", "str", "How a batch's shares are chosen", "uniform", ("uniform", "grid", "natural")),
    Option("size", "int", "Rows a batch (default: up to 500, as the data allows)", low=1, high=20_000),
    Option("batches", "int", "Number of batches", 100, low=1, high=2000),
    SEED,
)

TRAIN_OPTIONS = (CLASSIFIER, *CLASSIFIER_OPTIONS, METHOD, *METHOD_OPTIONS, FOLDS, SEED)
ESTIMATE_OPTIONS = (METHOD, *METHOD_OPTIONS, CONFIDENCE, TARGET)
CLASSIFY_OPTIONS = (PRIOR,)
EVALUATE_OPTIONS = (*SAMPLING, METHOD, *METHOD_OPTIONS, CONFIDENCE, TARGET)
