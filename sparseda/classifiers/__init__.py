"""scikit-learn classifiers over `fast`, their tuning and assessment, steps before them, and model files."""

from sparseda.classifiers.assessment import Assessment
from sparseda.classifiers.base import Classifier
from sparseda.classifiers.estimators import *  # noqa: F403
from sparseda.classifiers.estimators import CLASSIFIERS
from sparseda.classifiers.held_out import assess, held_out_proba
from sparseda.classifiers.store import load_model, save_model
from sparseda.classifiers.transforms import CPM, Log2

__all__ = [
    "CLASSIFIERS", "CPM", "Assessment", "Classifier", "Log2", "assess", "held_out_proba", "load_model",
    "save_model",
]  # fmt: skip
__all__ += [name.upper() for name in CLASSIFIERS if name.upper() in globals()]
