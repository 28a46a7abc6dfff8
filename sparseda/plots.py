"""Pictures of a path or a fitted classifier. Each draws on `ax`, or on a new figure, and returns the axes.

Colours are Okabe and Ito's, which stay distinct under colour blindness. Classes also differ by marker
or by position, and names are drawn as they are spelt, never as mathematics.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from sparseda.core.data import Array, labels
from sparseda.core.errors import InputError
from sparseda.core.options import count
from sparseda.core.solution import Path

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _DASHES, _GREY = "os^Dv", ("-", "--", ":", "-."), "#B0B0B0"
_MOST_CURVES = 300
_SCORES = {
    "accuracy": "accuracy",
    "gmean": "g-mean of class accuracies",
    "likelihood": "mean log-likelihood",
    "brier": "minus the Brier score",
}


def coefficient_paths(source: Any, ax: Axes | None = None, *, names: Any = None, top: int = 7) -> Axes:
    """The coefficients against λ, for a `Path` or a tuned classifier.

    The `top` features are named, and the next 300 are grey. A classifier's are its highest ranked, and its
    curves are per SD of the feature if it standardises. Several coefficients are shown by their length.
    """
    model = None if isinstance(source, Path) else source
    path = source if model is None else getattr(model, "path_", None)
    if path is None or len(path) < 2:
        raise InputError("a path is needed: fit the classifier without lam; a saved model keeps no path")
    order = np.argsort(-path.lams, kind="stable")
    lams, last = path.lams[order], np.linalg.norm(np.atleast_2d(path[order[-1]].coef), axis=0)
    scale = np.asarray(getattr(path, "scale", np.ones(len(last))))  # 1/SD, if it was solved standardised
    scale = 1 / np.where(scale > 0, scale, 1)
    chosen = [] if model is None else model.ranking().tolist()
    others = path.features[np.argsort(-(last * scale)[path.features], kind="stable")].tolist()
    features = np.array(
        list(dict.fromkeys(chosen + others))[: count(top, "top", 0) + _MOST_CURVES], dtype=int
    )
    curves = path.coefs(features)[order] * scale[features]
    what = "coefficient" if (scale == 1).all() else "standardised coefficient"
    if curves.ndim == 3:
        what = what if curves.shape[1] == 1 else f"length of each feature's {what}s"
        curves = curves[:, 0] if curves.shape[1] == 1 else np.linalg.norm(curves, axis=1)

    ax = _axes(ax)
    ax.plot(lams, curves[:, top:], color=_GREY, linewidth=0.6)
    named = [
        ax.plot(lams, curve, color=COLORS[k % len(COLORS)], linestyle=_DASHES[k % len(_DASHES)])[0]
        for k, curve in enumerate(curves.T[:top])
    ]
    some = f"\n({len(features)} of {len(others):,} features)" if len(features) < len(others) else ""
    ax.set_ylabel(what + some)
    _lambda_axis(ax, lams, path.sizes[order], None if model is None else model.lam_)
    _legend(ax, named, _names(model, names, features[:top]))
    return ax


def cv_curve(model: Any, ax: Axes | None = None) -> Axes:
    """The tuning score against λ, with a band of one standard error and the model sizes along the top."""
    if (results := getattr(model, "cv_results_", None)) is None:
        raise InputError("the classifier was not tuned: fit it with neither lam nor n_features")
    lams, mean, error = results["lam"], results["mean_score"], results["std_error"]
    ax = _axes(ax)
    ax.fill_between(lams, mean - error, mean + error, color=COLORS[0], alpha=0.2, linewidth=0)
    ax.plot(lams, mean, ".-", color=COLORS[0], markersize=4)
    score = _SCORES.get(model.scoring, model.scoring) if isinstance(model.scoring, str) else "score"
    ax.set_ylabel(f"cross-validated {score} ± 1 SE", parse_math=False)
    _lambda_axis(ax, lams, results["n_features"], model.lam_)
    return ax


def centroids(model: Any, ax: Axes | None = None, *, names: Any = None, top: int = 25) -> Axes:
    """A column of bars per class: its shrunken centroid less the overall mean, for the `top` features."""
    if model.formulation.family != "centroid":
        raise InputError(f"{model.formulation.name.upper()} has no shrunken centroids; PAM, ALP and AHP have")
    features = model.ranking()[: count(top, "top")]
    offsets = (model.centroids_[:, features] - model.center_[features]) / model.spread_[features]
    reach = np.abs(offsets).max(initial=0) or 1.0
    origins = 2.3 * reach * np.arange(len(offsets))
    ax = _axes(ax)
    for k, (origin, bars) in enumerate(zip(origins, offsets, strict=True)):
        ax.barh(np.arange(len(bars)), bars, left=origin, color=COLORS[k % len(COLORS)])
        ax.axvline(origin, color="0.3", linewidth=0.6)
    ax.set_xlim(-1.15 * reach, origins[-1] + 1.15 * reach)
    ax.set_ylim(max(len(features), 1) - 0.4, -0.6)
    ax.set_xticks(origins, [_short(label) for label in model.classes_], parse_math=False)
    ax.set_yticks(
        np.arange(len(features)), _names(model, names, features), parse_math=False, fontsize="small"
    )
    ax.set_xlabel(f"(shrunken centroid − overall mean) / (s + s₀); the longest bar is {reach:.2g}")
    ax.set_ylabel(f"features: the first {len(features)} of {len(model.ranking()):,}")
    if not len(features):
        ax.set_xlabel("every centroid is shrunk to the overall mean")
    return ax


def samples(model: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """The samples on the first two discriminant axes, or on the only one with a row per class.

    They are marked by `y`, or by their predicted class. The axes of a centroid method are the principal
    components of its class scores.
    """
    z = model.transform(X) if hasattr(model, "transform") else model.decision_function(X)
    z = np.asarray(z).reshape(len(z), -1)
    title = "discriminant axis {}"
    if not hasattr(model, "transform"):
        title = "component {} of the class scores" if z.shape[1] > 1 else "log-odds of the second class"
        z = _components(z) if z.shape[1] > 1 else z
    if not np.isfinite(z).all():
        raise InputError("a class with prior 0 has no finite score to draw")
    classes, codes, _ = labels(model.predict(X) if y is None else y)
    if len(codes) != len(z):
        raise InputError(f"X has {len(z)} rows but y has {len(codes)} labels")
    flat = z.shape[1] == 1 or not z[:, 1].any()
    heights = codes + np.random.default_rng(0).uniform(-0.25, 0.25, len(z)) if flat else z[:, 1]

    ax = _axes(ax)
    dots = [
        ax.scatter(
            *(values[codes == k] for values in (z[:, 0], heights)),
            color=COLORS[k % len(COLORS)],
            marker=_MARKERS[k % len(_MARKERS)],
            alpha=0.8,
            linewidths=0,
        )
        for k in range(len(classes))
    ]
    ax.set_xlabel(title.format(1))
    kind, texts = "predicted class" if y is None else "class", [_short(label) for label in classes]
    if flat:
        ax.set_yticks(np.arange(len(classes)), texts, parse_math=False)
    else:
        _legend(ax, dots, texts, kind)
    ax.set_ylabel(kind if flat else title.format(2))
    return ax


def _components(scores: Array) -> Array:
    scores = np.nan_to_num(scores, neginf=0)
    scores = scores - scores.mean(axis=1, keepdims=True)
    u, lengths, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return u * lengths


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def _lambda_axis(ax: Axes, lams: Array, sizes: Array, chosen: float | None) -> None:
    """λ falls to the right, so that models grow from left to right."""
    if lams[0] > 10 * lams[-1] > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if lams[0] < 200 * lams[-1] else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("λ" if chosen is None else f"λ (chosen: {chosen:.4g}, dashed)")
    if chosen is not None:
        ax.axvline(chosen, color="0.3", linestyle="--", linewidth=1)
    places = np.log(lams) if ax.get_xscale() == "log" else lams
    marks = np.unique(np.abs(places - np.linspace(places[0], places[-1], 8)[:, None]).argmin(axis=1))
    above = ax.secondary_xaxis("top")
    above.set_xticks(lams[marks], [f"{size:,}" for size in sizes[marks]])
    above.set_xticks([], minor=True)
    above.set_xlabel("features selected")


def _legend(ax: Axes, handles: list[Any], texts: list[str], title: str | None = None) -> None:
    if handles:  # the texts are set afterwards, as a legend leaves out a label that starts with "_"
        blanks = [" "] * len(handles)
        legend = ax.legend(
            handles, blanks, title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set(text=text, parse_math=False)


def _names(model: Any, names: Any, features: Array) -> list[str]:
    names = getattr(model, "feature_names_in_", None) if names is None else np.asarray(names)
    return [f"x{j}" if names is None else _short(names[j]) for j in features]


def _short(name: Any) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= 28 else f"{text[:27]}…"
