"""A study's tables, as rows under a header, which serve the terminal, CSV files and the page."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from sparseda.classifiers import Assessment, Classifier
from sparseda.core.data import Array
from sparseda.report.study import Study, sample_names

Rows = Sequence[Sequence[Any]]

LOWEST_ERROR = "lowest error"
WORSE = "worse"
_CONFUSION_CORNER = "true \\ predicted"
_PERCENTAGES = (
    "balanced accuracy",
    "sensitivity",
    "probability of its label",
    "error",
    "low",
    "high",
    "frequency",
    "excess",
    "excess low",
    "excess high",
)
_MOST_COEFFICIENTS = 4  # More columns of them would not fit a terminal or a page.


def all_tables(study: Study) -> dict[str, Rows]:
    """Every table that applies to the study, by name."""
    model = study.model
    assessment = study.assessment
    made = {"features": features(study)}
    if model.cv_results_:
        made["tuning"] = _rows(model.cv_results_)
    if assessment:
        y = assessment.classes[assessment.y]
        samples = sample_names(study.dataset)
        judged = samples if study.is_test is None else samples[study.is_test]
        made["confusion"] = confusion(model, y, assessment.proba, assessment.weights)
        made["sensitivity"] = _sensitivity(assessment)
        made["held_out"] = _held_out(model, assessment, judged)
        made["misclassified"] = _misclassified(assessment, judged)
        made["performance"] = performance(study)
    if study.resampled and study.resampled.frequency is not None:
        made["stability"] = _stability(study, study.resampled.frequency)
    if study.fdr:
        by_lam = {name: values for name, values in study.fdr._asdict().items() if name not in ("q", "pi0")}
        made["fdr"] = _rows(by_lam)
    return made


def confusion(model: Classifier, y: Array, proba: Array, weights: Array | None = None) -> Rows:
    """A row for each true class: how its samples were classified, and the share that is right.

    `proba` is (repeats, n, K), and the counts are means over the repeats.
    """
    classes = model.classes_.astype(str)
    truth = y.astype(str)
    predicted = proba.argmax(axis=2)
    repeats = len(proba)
    rows: list[list[Any]] = [[_CONFUSION_CORNER, *classes.tolist(), "accuracy"]]
    for label in dict.fromkeys([*classes.tolist(), *truth.tolist()]):
        members = truth == label
        member_weights = None if weights is None else np.tile(weights[members], repeats)
        counts = np.bincount(predicted[:, members].ravel(), member_weights, minlength=len(classes))
        if not counts.any():
            continue
        mean_counts = (counts / repeats).round(2) if repeats > 1 else counts
        accuracy = float(counts[classes == label].sum() / counts.sum())
        rows.append([label, *mean_counts.tolist(), accuracy])
    return rows


def predictions(model: Classifier, proba: Array, samples: Array, y: Array | None) -> Rows:
    """A row for each sample: its name, any known label, its predicted class and each class's probability."""
    return _rows(_prediction_columns(model, proba, samples, y))


def performance(study: Study) -> Rows:
    """A row for each method. With several, each one's excess over the lowest error, and a verdict."""
    best = min(study.assessments, key=lambda assessment: assessment.error)
    compared = len(study.assessments) > 1
    header = ["method", "error", "low", "high", "balanced accuracy", "AUC", "features"]
    if compared:
        header += ["excess", "excess low", "excess high", "verdict"]
    rows: list[list[Any]] = [header]
    for model, assessment in zip(study.models, study.assessments, strict=True):
        median_size = round(np.median(np.asarray(assessment.sizes)))
        row = [type(model).__name__, assessment.error, *assessment.interval]
        row += [assessment.balanced_accuracy, assessment.auc, median_size]
        if compared and assessment is best:
            row += ["", "", "", LOWEST_ERROR]
        elif compared:
            excess, low, high = assessment.versus(best)
            row += [excess, low, high, WORSE if low > 0 else "cannot be told apart"]
        rows.append(row)
    return rows


def features(study: Study, fdr: bool = True, brief: bool = False) -> Rows:
    """The selected features, most important first. `position` counts from 1, and tells repeated names apart.

    If `brief`, the coefficients are left out where there are many to a feature.
    """
    model = study.model
    order = model.ranking()
    columns = {"rank": np.arange(len(order)) + 1, **_identities(study, order)}
    columns["importance"] = model.feature_importances_[order]
    coefficients = _coefficients(model, order)
    if not brief or len(coefficients) <= _MOST_COEFFICIENTS:
        columns |= coefficients
    columns |= _marked_classes(study, order)
    if study.resampled and study.resampled.frequency is not None:
        columns["frequency"] = study.resampled.frequency[order]
    if fdr and study.fdr:
        columns["q"] = study.fdr.q[order]
    return _rows(columns | _annotations(study, order, columns))


def shown(rows: Rows) -> list[list[str]]:
    """The cells as a reader wants them, with shares as percentages."""
    header, *body = rows
    formats = _number_formats(header)
    texts = [list(header)]
    for row in body:
        cells = zip(row, formats, strict=True)
        texts.append([format(cell, style) if isinstance(cell, float) else str(cell) for cell, style in cells])
    return texts


def _number_formats(header: Sequence[str]) -> list[str]:
    if header[0] == _CONFUSION_CORNER:  # The other headers are the user's classes, which may have any name.
        return [".6g"] * (len(header) - 1) + [".1%"]
    special = dict.fromkeys(_PERCENTAGES, ".1%") | {"AUC": ".3f"}
    return [special.get(name, ".4g") for name in header]


def _prediction_columns(
    model: Classifier, proba: Array, samples: Array, y: Array | None
) -> dict[str, Array | None]:
    columns = {"sample": samples, "label": y, "predicted": model.classes_[proba.argmax(axis=1)]}
    for label, probabilities in zip(model.classes_, proba.T, strict=True):
        columns[f"p({label})"] = probabilities
    return columns


def _held_out(model: Classifier, found: Assessment, samples: Array) -> Rows:
    """Each sample's predictions in the first repeat, and then what all the repeats say of it."""
    columns = _prediction_columns(model, found.proba[0], samples, found.classes[found.y])
    columns["times misclassified"] = found.times_misclassified
    columns["repeats"] = np.full(len(samples), len(found.proba))
    for label, probabilities in zip(found.classes, found.proba.mean(axis=0).T, strict=True):
        columns[f"mean p({label})"] = probabilities
    return _rows(columns)


def _misclassified(found: Assessment, samples: Array) -> Rows:
    """The samples that any repeat misclassified: the most often first, and then the most confidently."""
    times = found.times_misclassified
    own_class = (np.arange(len(samples)), found.y)
    mean_proba = found.proba.mean(axis=0)
    own_proba = mean_proba[own_class]
    order = np.lexsort((own_proba, -times))[: np.count_nonzero(times)]

    predicted = found.proba.argmax(axis=2)
    votes = np.column_stack([(predicted == k).sum(axis=0) for k in range(len(found.classes))])
    votes[own_class] = 0
    is_most_voted = votes == votes.max(axis=1, keepdims=True)
    taken_for = np.where(is_most_voted, mean_proba, -1).argmax(axis=1)  # The more probable wins a tie.
    columns = {
        "sample": samples[order],
        "times misclassified": times[order],
        "repeats": np.full(len(order), len(found.proba)),
        "label": found.classes[found.y[order]],
        "taken for": found.classes[taken_for[order]],
        "probability of its label": own_proba[order],
        "weight": None if found.weights is None else found.weights[order],
    }
    return _rows(columns)


def _sensitivity(found: Assessment) -> Rows:
    """A row for each class that has held-out samples, with the ends of a 95% interval."""
    is_tested = ~np.isnan(found.sensitivity)
    low, high = found.sensitivity_intervals.T
    columns = {
        "class": found.classes,
        "samples": np.bincount(found.y, minlength=len(found.classes)),
        "sensitivity": found.sensitivity,
        "low": low,
        "high": high,
    }
    return _rows({header: values[is_tested] for header, values in columns.items()})


def _stability(study: Study, frequency: Array) -> Rows:
    """Every feature that any outer fit selected, the most frequent first."""
    order = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
    columns = _identities(study, order)
    columns["frequency"] = frequency[order]
    columns["in the model"] = study.model.get_support()[order]
    return _rows(columns | _annotations(study, order, columns))


def _coefficients(model: Classifier, order: Array) -> dict[str, Array]:
    coef = np.atleast_2d(model.coef_)[:, order] + 0.0  # Adding 0 turns −0 into 0.
    if model.formulation.family == "centroid":
        headers = [f"d({label})" for label in model.classes_]
    elif len(coef) == 1:
        headers = ["coefficient"]
    else:
        headers = [f"direction {k + 1}" for k in range(len(coef))]
    return dict(zip(headers, coef, strict=True))


def _marked_classes(study: Study, order: Array) -> dict[str, Array]:
    """A feature marks the class whose mean is the most standard errors from the rest; of two, the higher."""
    contrasts = study.view.contrasts(order)
    strengths = np.abs(contrasts) if len(contrasts) > 2 else contrasts
    marked = strengths.argmax(axis=0)
    is_up = contrasts[marked, np.arange(len(order))] > 0
    return {"marks": study.model.classes_[marked], "direction": np.where(is_up, "up", "down")}


def _identities(study: Study, order: Array) -> dict[str, Array | None]:
    return {"feature": None if study.names is None else study.names[order], "position": order + 1}


def _annotations(study: Study, order: Array, taken: Collection[str]) -> dict[str, Array]:
    """The file's own columns about the features, under headers that are not `taken`."""
    columns = {}
    for name, values in study.dataset.annotations.items():
        header = f"{name} (annotation)" if name in taken else name
        columns[header] = values[order]
    return columns


def _rows(columns: dict[str, Any]) -> Rows:
    """A header and rows, from those columns that are not None."""
    present = {header: values.tolist() for header, values in columns.items() if values is not None}
    return [list(present), *zip(*present.values(), strict=True)]
