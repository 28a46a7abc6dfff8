"""The report of a study: its tables, its figures, and one page that holds them with a methods paragraph."""

import platform
from base64 import b64encode
from importlib import metadata

import numpy as np

from sparseda import __version__
from sparseda.core.errors import InputError, SolverError
from sparseda.report import tables
from sparseda.report.study import Study

MOST_ROWS = 200  # The page shows this many rows of a table, and the CSV files have them all.
_LIBRARIES = ("scikit-learn", "numpy", "numba")
_MOST_MEAN_WEIGHT = 10  # A certificate repeats each row by its weight, so this bounds its memory.


def page(study: Study, made: dict[str, tables.Rows], pictures: dict[str, bytes], command: str) -> str:
    """The HTML, which needs no script and no other file. `made` has the tables, and `pictures` PNG files."""
    from sparseda.web import render

    versions = {"sparseda": __version__}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    versions["Python"] = platform.python_version()
    return render(
        __name__,
        study=study,
        model=study.model,
        name=type(study.model).__name__,
        found=study.assessment,
        tables={**made, "features": tables.features(study, brief=True)},
        pictures={name: b64encode(picture).decode() for name, picture in pictures.items()},
        options=_described_options(study),
        certificate=_certificate(study),
        command=command,
        versions=versions,
        most=MOST_ROWS,
        shown=tables.shown,
    )


def _described_options(study: Study) -> dict[str, str]:
    """The formulation's options that are in force, as the methods paragraph words them."""
    described = {}
    for name, value in study.view.options.items():
        if value is None or isinstance(value, str):
            text = value
        elif np.ndim(value) == 0:
            text = f"{value:g}" if value else None
        elif len(value) <= len(study.classes):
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
