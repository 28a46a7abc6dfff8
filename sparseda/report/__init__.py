"""The report of a study: its tables, its figures, and one page that holds them with a methods paragraph."""

import platform
from base64 import b64encode
from importlib import metadata
from typing import Any

import numpy as np

from sparseda import __version__
from sparseda.core.errors import InputError
from sparseda.report import tables
from sparseda.report.study import Study

MOST_ROWS = 200  # of a table on the page; the CSV files have them all
_LIBRARIES = ("scikit-learn", "numpy", "numba")


def page(study: Study, made: dict[str, tables.Rows], pictures: dict[str, bytes], command: str) -> str:
    """The HTML, which needs no script and no other file. `pictures` are PNG files by name."""
    from sparseda.web import render

    versions = {"sparseda": __version__, **{name: metadata.version(name) for name in _LIBRARIES}}
    return render(
        __name__,
        study=study,
        model=study.model,
        name=type(study.model).__name__,
        found=study.assessment,
        tables={**made, "features": tables.features(study, brief=True)},
        pictures={name: b64encode(picture).decode() for name, picture in pictures.items()},
        certificate=_certificate(study),
        command=command,
        versions={**versions, "Python": platform.python_version()},
        most=MOST_ROWS,
        shown=tables.shown,
    )


def _certificate(study: Study) -> Any:
    """The oracle's verdict on the saved model's coefficients, or the reason why there is none."""
    from sparseda.validation import certify

    model, (method, design) = study.model, study.prepared
    X, y, weights = design.X, design.data.y, design.data.weights
    if weights is not None:
        if (weights % 1).any() or weights.sum() > 10 * len(y):
            return "The certificates take sample weights only as rows repeated a few times."
        rows = np.repeat(np.arange(len(y)), weights.astype(np.intp))
        X, y = X[rows], y[rows]
    settings: Any = {"standardize": method.standardize, "diagnose": False, **method.settings(design)}
    try:
        return certify(model.formulation, X, y, model.lam_, model.coef_, **settings)
    except InputError as error:
        return f"The certificate could not be computed: {error}."
