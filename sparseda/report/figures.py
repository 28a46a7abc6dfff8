"""A study's figures, as the bytes of picture files."""

from collections.abc import Callable, Collection
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sparseda import plots
from sparseda.report.study import Study


def drawn(study: Study, formats: Collection[str]) -> dict[str, dict[str, bytes]]:
    """For each format, those figures that apply, by name."""
    files: dict[str, dict[str, bytes]] = {suffix: {} for suffix in formats}
    for name, draw in _drawings(study).items():
        tall = name in ("heatmap", "centroids") or (
            len(study.classes) > 4 and name not in ("paths", "tuning")
        )
        figure = Figure(
            figsize=(7, 4.2 + 1.3 * tall + 1.2 * (name == "heatmap")), dpi=150, layout="constrained"
        )
        draw(ax=figure.subplots())
        for suffix, pictures in files.items():
            figure.savefig(file := BytesIO(), format=suffix)
            pictures[name] = file.getvalue()
    return files


def _drawings(study: Study) -> dict[str, Callable[..., Any]]:
    model, found, names = study.model, study.assessment, study.names
    if names is None:
        names = np.array([f"feature {j + 1}" for j in range(study.X.shape[1])])

    def samples(ax: Any) -> None:
        if found:
            plots.held_out_samples(found, ax).set_title("Each sample as seen by a model that left it out")
        else:
            plots.samples(model, study.X, study.y, ax, covariates=study.covariates)
            ax.set_title("Training samples, not held out: they look better separated than they are")

    drawings: dict[str, Any] = {
        "paths": len(model.path_) > 1 and partial(plots.coefficient_paths, model, names=names),
        "tuning": model.cv_results_ and partial(plots.cv_curve, model),
        "centroids": hasattr(model, "spread_")
        and len(model.ranking())
        and partial(plots.centroids, model, names=names),
        "heatmap": len(model.ranking())
        and partial(plots.heatmap, model, study.prepared[1].X, study.y, names=names),
        "samples": model.priors_.all() and samples,
        "roc": found and found.roc_curves and partial(plots.roc, found),
        "probabilities": found and partial(plots.probabilities, found),
    }
    return {name: draw for name, draw in drawings.items() if callable(draw)}
