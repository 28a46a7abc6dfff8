"""scikit-learn classifiers over `fast`, their tuning, and model files."""

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.estimators import *  # noqa: F403
from sparseda.classifiers.estimators import CLASSIFIERS
from sparseda.classifiers.held_out import held_out_proba
from sparseda.classifiers.store import load_model, save_model

__all__ = ["CLASSIFIERS", "Classifier", "held_out_proba", "load_model", "save_model"]
__all__ += [name.upper() for name in CLASSIFIERS if name.upper() in globals()]
