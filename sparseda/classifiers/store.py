"""Model files: versioned JSON that holds numbers and text, no sample's values, and nothing that runs."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparseda.classifiers import pipelines
from sparseda.classifiers.base import Classifier
from sparseda.classifiers.centroid import CentroidClassifier
from sparseda.classifiers.cohort import Scale
from sparseda.classifiers.covariates import Effect, owners
from sparseda.classifiers.estimators import CLASSIFIERS
from sparseda.classifiers.rule import Rule
from sparseda.classifiers.transforms import Transform
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative
from sparseda.io.atomic import atomic

FORMAT, VERSION = "sparseda model", 3


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier, all but its `path_`, or a Pipeline that ends in one.

    A failed write leaves any earlier file as it was.
    """
    steps, model = pipelines.parts(model)
    check_is_fitted(model)
    classes = _plain(model.classes_)
    if classes != model.classes_.tolist() or model.classes_.dtype.kind in "mM":
        raise InputError(f"class labels must be text or numbers to be saved, not {model.classes_[0]!r}")
    features, _, weights, bias, _ = model._rule
    content = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.formulation.name,
        "params": _params(model),
        "classes": classes,
        "priors": model.priors_,
        "lam": model.lam_,
        "features": features,
        "weights": weights,
        "bias": bias,
        "temperature": model.temperature_,
        "coef": model.coef_[..., features],
        "importances": model.feature_importances_[features],
        "cv_results": model.cv_results_,
        "feature_names": getattr([*steps, model][0], "feature_names_in_", None),
        "column_labels": getattr([*steps, model][0], "column_labels_", None),
        "steps": [pipelines.described(step, model.n_features_in_) for step in steps],
        "covariates": model._effect and model._effect._asdict(),
        "sd": model._scale.sd,
        "reach": model._scale.reach,
        "center": model.center_,
        "spread": getattr(model, "spread_", None),
    }
    lines = (f"{json.dumps(key)}: {json.dumps(_plain(value))}" for key, value in content.items())
    text = "{" + ",\n ".join(lines) + "}\n"
    with atomic(path) as file:
        file.write(text.encode())


def load_model(path: str | os.PathLike[str]) -> Any:
    """The classifier, or the Pipeline, in a file that `save_model` or `sparseda fit` wrote."""
    with open(path, "rb") as file:
        ours = FORMAT.encode() in (head := file.read(64))
        raw = head + file.read() if head.startswith(b"{") else b""
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError):
        if ours or f'{{"format": "{FORMAT}'.encode().startswith(head):
            raise InputError(f"{path} is cut short or damaged; save the model again") from None
        content = {}
    if content.get("format") != FORMAT:
        raise InputError(f"{path} is not a sparseda model file")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path} is a model file of version {version}, and this release reads up to {VERSION}; "
            "upgrade sparseda"
        )
    try:
        return _restored(content)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is a damaged model file: {cause}") from None


def _restored(content: dict[str, Any]) -> Any:
    def numbers(key: str, *shape: int, within: dict[str, Any] = content) -> Array:
        values = np.array(within[key], dtype=np.float64)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{key} should be finite numbers of shape {shape}")
        return values

    if content["version"] == 1:  # it has the textbook's probabilities
        content |= {
            "temperature": 1,
            "column_labels": None,
            "params": {**content["params"], "calibrate": False},
        }
    if content["version"] not in range(1, VERSION + 1) or content["method"] not in CLASSIFIERS:
        raise ValueError(f"version {content['version']!r} has no method {content['method']!r}")
    kind = CLASSIFIERS[content["method"]]
    model = kind(
        **kind.formulation.defaults | content["params"]
    )  # an option that the file lacks was not used
    if isinstance(model.priors, list) and isinstance(model.priors[0], list):
        model.priors = dict(model.priors)
    k, p, m = (len(content[key]) for key in ("classes", "center", "features"))
    features = numbers("features", m).astype(np.intp)
    if not np.array_equal(np.intersect1d(features, np.arange(p)), content["features"]):
        raise ValueError(f"features should be increasing column numbers under {p}")
    model.classes_, model.priors_ = np.array(content["classes"]).reshape(k), numbers("priors", k)
    model.lam_, model.center_, model.n_features_in_ = float(numbers("lam")), numbers("center", p), p
    if k < 2 or len(np.unique(model.classes_)) < k:
        raise ValueError("classes should be two or more different labels")
    if model.priors_.min() < 0 or not model.priors_.any():
        raise ValueError("priors should not be negative or all 0")
    model.temperature_ = nonnegative(content["temperature"], "temperature", positive=True)
    weights, bias = numbers("weights", k, m), numbers("bias", k)
    model._rule = Rule(features, model.center_[features], weights, bias, model.priors_)
    model.coef_, model.feature_importances_ = np.zeros(model.formulation.coef_shape(k, p)), np.zeros(p)
    model.coef_[..., features] = numbers("coef", *model.formulation.coef_shape(k, m))
    model.feature_importances_[features] = numbers("importances", m)
    model.cv_results_ = content["cv_results"] and {
        key: np.array(values, dtype=np.intp if key == "n_features" else np.float64)
        for key, values in content["cv_results"].items()
    }
    if isinstance(model, CentroidClassifier):
        model.spread_ = numbers("spread", p)
    if content["version"] < 3:
        content |= {"steps": [], "covariates": None, **_implied_scale(model)._asdict()}
    model._scale = Scale(numbers("sd", m), nonnegative(content["reach"], "reach"))
    if not (model._scale.sd > 0).all():
        raise ValueError("sd should be above 0")
    if effect := content["covariates"]:
        coding = {name: levels and list(map(str, levels)) for name, levels in effect["coding"].items()}
        q = len(owners(coding))
        shapes = {"center": (q,), "weights": (k, q), "sd": (q,)}
        model._effect = Effect(
            coding, *(numbers(key, *shape, within=effect) for key, shape in shapes.items())
        )
    steps = [pipelines.rebuilt(step, p) for step in content["steps"]]
    for part in (*steps, model):  # as far as a data frame keeps its names
        for key, name in (("feature_names", "feature_names_in_"), ("column_labels", "column_labels_")):
            if content[key] is not None:
                setattr(part, name, np.array(content[key], dtype=object).reshape(p))
        if not isinstance(part, Transform):
            break
    return pipelines.joined(steps, model)


def _implied_scale(model: Classifier) -> Scale:
    """For a file of before version 3. No class is further than √(1/share − 1) SDs from the mean."""
    features = model.get_support(indices=True)
    sd = model.feature_importances_[features] / np.linalg.norm(
        np.atleast_2d(model.coef_)[:, features], axis=0
    )
    reach = float(np.sqrt(1 / model.priors_[model.priors_ > 0].min() - 1))
    if isinstance(model, CentroidClassifier):
        between = model.priors_ @ (model.centroids_ - model.center_)[:, features] ** 2
        sd = np.sqrt(model.spread_[features] ** 2 + between)
    return Scale(sd, reach)


def _params(model: Classifier) -> dict[str, Any]:
    params = model.get_params(deep=False)
    if hasattr(model.priors, "keys"):  # JSON would turn the classes into text
        params["priors"] = list(model.priors.items())
    return params


def _plain(value: Any) -> Any:
    """Strict JSON: infinity and NaN become text that `float` reads, and an object its type's name."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        if value.dtype.kind in "iuf" and np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else f"<{type(value).__name__}>"
