"""The report of a study: its tables, its figures, and one page that holds them with a methods paragraph."""

import platform
from base64 import b64encode
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np

from sparseda import __version__
from sparseda.classifiers import Classifier
from sparseda.core.data import Array
from sparseda.core.errors import InputError, SolverError
from sparseda.report import layout, tables
from sparseda.report.comparison import compare
from sparseda.report.study import Study

_LIBRARIES = ("scikit-learn", "numpy", "numba")
_MOST_MEAN_WEIGHT = 10  # A certificate repeats each row by its weight, so this bounds its memory.


def page(study: Study, made: dict[str, tables.Rows], pictures: dict[str, bytes], command: str) -> str:
    """The HTML, which needs no script and no other file. `made` has the tables, and `pictures` PNG files."""
    from sparseda.web import render

    versions = {"sparseda": __version__}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    versions["Python"] = platform.python_version()
    classes_lack_font = _lack_font(study.classes)
    numbers_classes = classes_lack_font or layout.too_wide_for_headers(study.classes)
    features_lack_font = study.names is not None and _lack_font(study.names[study.model.ranking()])
    return render(
        __name__,
        study=study,
        model=study.model,
        name=type(study.model).__name__,
        found=study.assessment,
        tables=made,
        laid_out=layout.page_tables(study, made, numbers_classes),
        numbers_classes=numbers_classes,
        lacks_font=classes_lack_font or features_lack_font,
        comparison=compare(made["performance"]) if len(study.assessments) > 1 else None,
        rivals=[_described_rival(rival, len(study.classes)) for rival in study.models[1:]],
        pictures={name: b64encode(picture).decode() for name, picture in pictures.items()},
        options=_described_options(study.view.options, len(study.classes)),
        certificate=_certificate(study),
        command=command,
        versions=versions,
    )


def _lack_font(names: Array) -> bool:
    from sparseda.plots.fonts import fonts_for  # It loads matplotlib, which only a report needs.

    return bool(fonts_for(str(name) for name in names).lacking)


def _described_rival(rival: Classifier, n_classes: int) -> dict[str, object]:
    """A rival's name, classifier and options. It may not have been fitted, so they are as they were given."""
    options = {name: getattr(rival, name) for name in rival.formulation.options}
    return {"name": type(rival).__name__, "model": rival, "options": _described_options(options, n_classes)}


def _described_options(options: Mapping[str, Any], n_classes: int) -> dict[str, str]:
    """A formulation's options that are in force, as the methods paragraph words them."""
    described = {}
    for name, value in options.items():
        if value is None or isinstance(value, str):
            text = value
        elif np.ndim(value) == 0:
            text = f"{value:g}" if value else None
        elif len(value) <= n_classes:
            text = ", ".join(f"{number:g}" for number in value)
        else:  # It has a number for each feature.
            text = "as given"
        if text:
            described[name] = text
    return described


def _certificate(study: Study) -> object:
    """The certificate of the saved model's coefficients, or a sentence on why there is none."""
    from sparseda.validation import certify

    model = study.model
    view = study.view
    X = view.X
    y = view.y
    if view.weights is not None:
        if (view.weights % 1).any() or view.weights.mean() > _MOST_MEAN_WEIGHT:
            return "The certificates take sample weights only as rows repeated a few times."
        rows = np.repeat(np.arange(len(y)), view.weights.astype(np.intp))
        X = X[rows]
        y = y[rows]
    settings = {"standardize": bool(model.standardize), "diagnose": False, "prove": True, **view.options}
    try:
        return certify(model.formulation, X, y, model.lam_, view.coef, **settings)
    except (InputError, SolverError) as error:
        return f"The certificate could not be computed: {error}."
