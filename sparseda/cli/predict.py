"""`sparseda predict`: a saved model and new samples in, classes and probabilities out."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from sparseda import io
from sparseda.cli import results
from sparseda.cli.data import reader_flags
from sparseda.cli.output import check_outputs, write_csv
from sparseda.core.data import Array
from sparseda.core.errors import InputError
from sparseda.io.names import align, listing


@click.command("predict")
@click.argument("model_file", metavar="MODEL")
@click.argument("data")
@click.option(
    "--out", type=click.Path(path_type=Path), help="The CSV file to write.  [default: standard output]"
)
@reader_flags
def command(model_file: str, data: str, out: Path | None, reading: dict[str, Any]) -> None:
    """Classify the samples in DATA with a MODEL that `sparseda fit` saved.

    Features are matched by name, and only those that the model selected are needed. With --label or
    --labels, a confusion table goes to standard error.
    """
    out = None if out == Path("-") else out
    check_outputs([out] if out else [], [model_file, data, reading["labels"]])

    from sparseda.classifiers import load_model

    model: Any = load_model(model_file)
    names = list(vars(model).pop("feature_names_in_", getattr(model, "column_labels_", [])))
    dataset = io.read(data, features=names, **reading)
    proba = _probabilities(model, names, dataset, data)
    y = _in_model_spelling(model.classes_, dataset.y) if reading["label"] or reading["labels"] else None
    write_csv(results.predictions(model, proba, results.sample_names(dataset), y), out)
    if y is not None:
        click.echo(results.performance(model, y, proba), err=True)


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


def _probabilities(model: Any, names: list[str], dataset: io.Dataset, source: str) -> Array:
    """Where both have names, only the features that the model selected are looked for."""
    if not names or dataset.feature_names is None:
        unnamed = source if names else "the model"
        if (width := dataset.X.shape[1]) != model.n_features_in_:
            raise InputError(
                f"{source} has {width:,} features and the model {model.n_features_in_:,}; "
                f"{unnamed} has no feature names to match them by"
            )
        click.echo(f"Features are matched by position, as {unnamed} has no names for them.", err=True)
        return model.predict_proba(dataset.X)
    used = align(names, model.get_support(indices=True).tolist(), dataset.feature_names.tolist())
    return model.restricted().predict_proba(dataset.X[:, used])
