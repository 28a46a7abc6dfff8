"""`sparseda predict`: a saved model and new samples in, classes and probabilities out."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np

from sparseda import io
from sparseda.cli.data import reader_flags, report_unlabelled
from sparseda.cli.output import check_outputs, printable, write_csv
from sparseda.core.data import Array, dense, has_nan, stored
from sparseda.core.errors import CohortWarning, InputError
from sparseda.io.names import align, listing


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
    out = None if out == Path("-") else out
    check_outputs([out] if out else [], [model_file, data, reading["labels"]])

    from sparseda.classifiers import load_model, pipelines
    from sparseda.cli.study import confusion
    from sparseda.report import tables

    steps, model = pipelines.parts(load_model(model_file))
    first = [*steps, model][0]
    names = list(getattr(first, "feature_names_in_", getattr(first, "column_labels_", [])))
    dataset = io.read(data, features=names, covariates=list(model.covariates_), missing=True, **reading)
    report_unlabelled(dataset)
    samples = tables.sample_names(dataset)
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", CohortWarning)
        X = _selected(steps, model, names, dataset, data)
        if not model.impute:
            _refuse_gaps(
                X, samples, [names[j] if names else f"{j + 1}" for j in model.get_support(indices=True)]
            )
        elif count := np.count_nonzero(np.isnan(stored(X))):
            click.echo(f"Gaps in the model's features, filled with training means: {count:,}", err=True)
        proba = model.restricted().predict_proba(X, dataset.covariates or None)
    for doubt in doubts:
        if doubt.category is CohortWarning and not anyway:
            raise InputError(f"{printable(doubt.message)} To predict all the same, give --anyway.")
        click.echo(f"Warning: {printable(doubt.message)}", err=True)
    labelled = dataset.y is not None and (reading["label"] or reading["labels"])
    y = _in_model_spelling(model.classes_, dataset.y) if labelled else None
    write_csv(tables.predictions(model, proba, samples, y), out)
    if y is not None:
        click.echo(confusion(model, y, proba[None]), err=True)


def _in_model_spelling(classes: Array, y: Any) -> Array:
    """The labels as the model writes them: 1 for 1.0, True for TRUE. Other labels stay as they are."""

    def key(label: Any) -> str:
        text = str(label).casefold().removesuffix(".0")
        return {"true": "1", "false": "0"}.get(text, text)

    own = classes.astype(str).tolist()
    spellings = {key(label): label for label in own}
    labels = [label if label in own else spellings.get(key(label), label) for label in y.astype(str).tolist()]
    if set(labels).isdisjoint(own):
        found = listing(dict.fromkeys(labels))
        raise InputError(f"none of the labels ({found}) is a class of the model ({listing(own)})")
    return np.array(labels)


def _selected(steps: list[Any], model: Any, names: list[str], dataset: io.Dataset, source: str) -> Array:
    """The model's own features after its steps. No others are looked for, but to count a sample's reads."""
    from sparseda.classifiers import CPM, pipelines

    p, features = model.n_features_in_, model.get_support(indices=True)
    needed = used = np.arange(p) if any(isinstance(step, CPM) for step in steps) else features
    if names and dataset.feature_names is not None:
        used = np.array(align(names, needed.tolist(), dataset.feature_names.tolist()), dtype=np.intp)
    else:
        unnamed = source if names else "the model"
        if (width := dataset.X.shape[1]) != p:
            raise InputError(
                f"{source} has {width:,} features and the model {p:,}; "
                f"{unnamed} has no feature names to match them by"
            )
        click.echo(f"Features are matched by position, as {unnamed} has no names for them.", err=True)
    X = dataset.X[:, used]
    if len(features):
        X = pipelines.applied(
            [pipelines.rebuilt(pipelines.described(step, p), p, needed) for step in steps], X
        )
    return X[:, np.searchsorted(needed, features)]


def _refuse_gaps(X: Array, samples: Array, names: list[str]) -> None:
    if has_nan(X):
        rows, columns = np.nonzero(np.isnan(dense(X)))
        raise InputError(
            f"the model's features lack {len(rows):,} values, first {names[columns[0]]!r} in sample "
            f"{str(samples[rows[0]])!r}; only a model that was fitted with --impute fills them"
        )
