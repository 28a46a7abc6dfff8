"""scikit-learn classifiers over `fast`, their tuning, and model files."""

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.estimators import AHP, ALP, CLASSIFIERS, DSDA, FSDA, LPD, MSDA, PAM, ROAD, SOS
from sparseda.classifiers.held_out import held_out_proba
from sparseda.classifiers.store import load_model, save_model

__all__ = [
    "AHP",
    "ALP",
    "CLASSIFIERS",
    "DSDA",
    "FSDA",
    "LPD",
    "MSDA",
    "PAM",
    "ROAD",
    "SOS",
    "Classifier",
    "held_out_proba",
    "load_model",
    "save_model",
]
