"""`sparseda predict`: a saved model and new samples in, classes and probabilities out."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from sparseda import io
from sparseda.cli.data import reader_flags, report_unlabelled
from sparseda.cli.output import check_outputs, printable, write_csv
from sparseda.core.data import Array, count_nan, dense, has_nan, is_sparse
from sparseda.core.errors import CohortWarning, InputError
from sparseda.io.names import align, listing, places, texts

if TYPE_CHECKING:
    from sklearn.base import TransformerMixin

    from sparseda.classifiers import Classifier


@click.command("predict")
@click.argument("model_file", metavar="MODEL")
@click.argument("data")
@click.option(
    "--out", type=click.Path(path_type=Path), help="The CSV file to write.  [default: standard output]"
)
@click.option("--anyway", is_flag=True, help="Go on if DATA are on another scale, or from a new batch.")
@reader_flags
def command(model_file: str, data: str, out: Path | None, anyway: bool, reading: dict[str, Any]) -> None:
    """Classify the samples in DATA with a MODEL that `sparseda fit` saved.

    Features are matched by name, and only those that the model selected are needed. With --label or
    --labels, a confusion table goes to standard error.
    """
    if out == Path("-"):
        out = None
    check_outputs([out] if out else [], [model_file, data, reading["labels"]])

    # These load scikit-learn, which bad flags need not wait for.
    from sparseda.classifiers import load_model, pipelines
    from sparseda.cli.study import confusion
    from sparseda.report import tables
    from sparseda.report.study import sample_names

    steps, model = pipelines.parts(load_model(model_file))
    first_step = steps[0] if steps else model
    names = list(getattr(first_step, "feature_names_in_", getattr(first_step, "column_labels_", [])))
    covariates = list(model.covariates_)
    if covariates:
        click.echo(f"Reading each sample's {listing(covariates)} too, as the model uses that.", err=True)
    dataset = io.read(data, features=names, covariates=covariates, missing=True, **reading)
    report_unlabelled(dataset)
    samples = sample_names(dataset)

    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", CohortWarning)
        X = _selected_features(steps, model, names, dataset, data)
        _check_missing_values(X, model, names, samples)
        proba = model.restricted().predict_proba(X, covariates=dataset.covariates or None)
    for doubt in doubts:
        if doubt.category is CohortWarning and not anyway:
            raise InputError(f"{printable(doubt.message)} To predict all the same, give --anyway.")
        click.echo(f"Warning: {printable(doubt.message)}", err=True)

    y = None
    if dataset.y is not None and (reading["label"] or reading["labels"]):
        y = _in_model_spelling(model.classes_, dataset.y)
    write_csv(tables.predictions(model, proba, samples, y), out)
    if y is not None:
        click.echo(confusion(model, y, proba[None]), err=True)


def _in_model_spelling(classes: Array, y: Array) -> Array:
    """The labels as the model writes them: 1 for 1.0, True for TRUE. Other labels stay as they are."""

    def plain(label: str) -> str:
        text = label.casefold().removesuffix(".0")
        return {"true": "1", "false": "0"}.get(text, text)

    own = classes.astype(str).tolist()
    spellings = {plain(label): label for label in own}
    labels = []
    for label in y.astype(str).tolist():
        labels.append(label if label in own else spellings.get(plain(label), label))
    if set(labels).isdisjoint(own):
        found = listing(dict.fromkeys(labels))
        raise InputError(f"none of the labels ({found}) is a class of the model ({listing(own)})")
    return np.array(labels)


def _selected_features(
    steps: Sequence["TransformerMixin"],
    model: "Classifier",
    names: list[str],
    dataset: io.Dataset,
    source: str,
) -> Array:
    """The model's selected features after its steps. Others are read only to count a sample's reads."""
    from sparseda.classifiers import CPM, pipelines

    p = model.n_features_in_
    selected = model.get_support(indices=True)
    counts_reads = any(isinstance(step, CPM) for step in steps)
    wanted = np.arange(p) if counts_reads else selected
    if names and dataset.feature_names is not None:
        X = _columns_by_name(dataset.X, dataset.feature_names.tolist(), names, wanted, selected)
    else:
        unnamed = source if names else "the model"
        if dataset.X.shape[1] != p:
            raise InputError(
                f"{source} has {dataset.X.shape[1]:,} features and the model {p:,}; "
                f"{unnamed} has no feature names to match them by"
            )
        click.echo(f"Features are matched by position, as {unnamed} has no names for them.", err=True)
        X = dataset.X[:, wanted]
    if len(selected):
        for step in steps:
            X = pipelines.rebuilt(pipelines.described(step, p), p, wanted).transform(X)
    return X[:, np.searchsorted(wanted, selected)]


def _columns_by_name(X: Array, headers: list[str], names: list[str], wanted: Array, selected: Array) -> Array:
    """The columns of X for the `wanted` features. One that is absent and not `selected` is all missing."""
    unselected = np.setdiff1d(wanted, selected)
    absent = _absent_features(names, unselected, headers)
    present = np.setdiff1d(wanted, absent)
    X = X[:, np.array(align(names, present.tolist(), headers), dtype=np.intp)]
    if not len(absent):
        return X
    click.echo(
        f"The data lack {len(absent):,} of the features that make up a sample's total, which count with "
        f"their usual share: {listing([names[j] for j in absent])}",
        err=True,
    )
    empty = np.full((X.shape[0], len(absent)), np.nan)
    order = np.argsort(np.concatenate([present, absent]))
    if not is_sparse(X):
        return np.hstack([X, empty])[:, order]
    from scipy import sparse

    return sparse.hstack([X, sparse.csc_array(empty)], format="csc")[:, order]


def _absent_features(names: list[str], features: Array, headers: list[str]) -> Array:
    """Those of the model's features that the data lack. Another feature's own name stands in for none."""
    if not len(features):
        return features
    names = texts(names)
    own_names = set(names)
    absent = []
    for j, found in zip(features, places([names[j] for j in features], headers), strict=True):
        if not any(headers[at] == names[j] or headers[at] not in own_names for at in found):
            absent.append(j)
    return np.array(absent, dtype=np.intp)


def _check_missing_values(X: Array, model: "Classifier", names: list[str], samples: Array) -> None:
    """Count the missing values in the model's selected features, or refuse them if it cannot impute."""
    if not has_nan(X):
        return
    count = count_nan(X)
    if model.impute:
        click.echo(f"Missing values in the model's features, filled with training means: {count:,}", err=True)
        return
    row, column = np.argwhere(np.isnan(dense(X)))[0]
    feature = model.get_support(indices=True)[column]
    name = names[feature] if names else str(feature + 1)
    raise InputError(
        f"the model's features lack {count:,} values, first {name!r} in sample {str(samples[row])!r}; "
        "only a model that was fitted with --impute fills them"
    )
