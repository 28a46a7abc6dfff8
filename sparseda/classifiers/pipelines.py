"""A Pipeline that ends in one of our classifiers: its parts, and its steps as plain numbers."""

import warnings
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from sparseda.classifiers.base import Classifier
from sparseda.classifiers.transforms import CPM, Log2
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.core.options import nonnegative


def parts(model: Any) -> tuple[list[Any], Classifier]:
    """The steps before the classifier, if there are any, and the classifier."""
    *steps, last = _flat(model) or [model]
    if not isinstance(last, Classifier):
        raise InputError(
            f"a sparseda classifier is needed, or a Pipeline that ends in one, not a {type(last).__name__}"
        )
    return steps, last


def _flat(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in _flat(step)]
    return [] if model is None or model == "passthrough" else [model]


def joined(steps: list[Any], classifier: Classifier) -> Any:
    """The reverse of `parts`."""
    return make_pipeline(*steps, classifier) if steps else classifier


def applied(steps: list[Any], X: Any) -> Any:
    """X after some fitted steps."""
    for step in steps:
        X = step.transform(X)
    return X


def described(step: Any, p: int) -> dict[str, Any]:
    """What a fitted step does to `p` features. An imputer is reduced to its training means."""
    from sklearn.impute import KNNImputer, SimpleImputer
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    kind = type(step)
    if kind in (KNNImputer, SimpleImputer) and getattr(step, "strategy", "mean") in ("mean", "constant"):
        with warnings.catch_warnings(action="ignore"):  # that this row has no feature names
            values = np.asarray(step.transform(np.full((1, step.n_features_in_), np.nan)))[0]
        if step.n_features_in_ == len(values) == p:
            return {"step": "fill", "values": values}
        raise InputError("an imputer that is saved needs keep_empty_features=True, and no add_indicator")
    if kind is StandardScaler:
        center, scale = step.mean_ if step.with_mean else np.zeros(p), step.scale_
        return {"step": "scale", "center": center, "scale": np.ones(p) if scale is None else scale}
    if kind is Log2 or (kind is FunctionTransformer and step.func is np.log2):
        return {"step": "log2", "offset": getattr(step, "offset", 0)}
    if kind is CPM:
        return {"step": "cpm", "shares": step.shares_, "variation": step.variation_}
    raise InputError(
        f"{step!r} cannot be saved. A model file takes Log2, CPM, StandardScaler, KNNImputer and a "
        "SimpleImputer of means"
    )


def rebuilt(description: dict[str, Any], p: int, features: Any = slice(None)) -> Any:
    """The fitted step that was `described`, for some of its `p` features."""

    def numbers(key: str) -> Array:
        values = np.array(description[key], dtype=np.float64)
        if values.shape != (p,) or not np.isfinite(values).all() or (key == "scale" and values.min() <= 0):
            raise ValueError(f"a step's {key} should be {p} finite numbers")
        return values[features]

    row = np.ones((1, p))[:, features]
    match description["step"]:
        case "log2":
            return Log2(nonnegative(description["offset"], "offset")).fit(row)
        case "cpm":
            step = CPM().fit(row)
            step.shares_, step.variation_ = (
                numbers("shares"),
                nonnegative(description["variation"], "variation"),
            )
            return step
        case "fill":
            from sklearn.impute import SimpleImputer

            return SimpleImputer().fit(numbers("values")[None])
        case "scale":
            from sklearn.preprocessing import StandardScaler

            step = StandardScaler(with_mean=bool(numbers("center").any())).fit(row)
            step.mean_, step.scale_, step.var_ = numbers("center"), numbers("scale"), numbers("scale") ** 2
            return step
    raise ValueError(f"there is no step {description['step']!r}")
