"""`sparseda fit`: from a data file to a tuned classifier, an honest error and a list of features."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from sparseda.cli import results
from sparseda.cli.data import labelled, reader_flags
from sparseda.cli.options import formulation_options, with_files
from sparseda.cli.output import check_outputs, printable, progress_bar, table, write_csv
from sparseda.core.data import Array, labels
from sparseda.core.errors import InputError, SolverError
from sparseda.core.formulations import FORMULATIONS
from sparseda.io.atomic import together

_PATH = click.Path(path_type=Path)
_METHOD = click.Choice(list(FORMULATIONS), case_sensitive=False)
_PICTURE = click.Choice(["png", "svg", "pdf"], case_sensitive=False)


@click.command("fit", context_settings={"show_default": True})
@click.argument("data")
@click.option("--method", type=_METHOD, default="pam", help="The formulation.")
@click.option("--out", type=_PATH, metavar="MODEL", help="Save the model to this file.")
@click.option("--report", type=_PATH, metavar="FOLDER", help="Write CSV tables and plots in this folder.")
@click.option("--plot-format", type=_PICTURE, default="png", help="The format of the report's plots.")
@click.option("--top", type=click.IntRange(0), default=20, help="The number of features to print.")
@click.option(
    "--lam",
    type=lambda text: text if text == "paper" else float(text),
    metavar="NUMBER|paper",
    help="Use this λ, or the formulation's own rule for it, and do not tune.",
)
@click.option(
    "--n-features", type=click.IntRange(1), help="Keep at most this many features, and do not tune."
)
@click.option("--folds", "cv", type=click.IntRange(2), default=10, help="The folds that tune λ.")
@click.option(
    "--outer-folds", type=click.IntRange(0), default=5, help="The folds that estimate the error, or 0."
)
@click.option(
    "--scoring", help="accuracy, gmean, likelihood, brier or a scorer's name.  [default: the method's]"
)
@click.option("--one-se", is_flag=True, help="Take the sparsest model within one standard error of the best.")
@click.option("--groups", metavar="COLUMN", help="Samples with the same value here stay in one fold.")
@click.option(
    "--priors", help="uniform, or CLASS=NUMBER,... for every class.  [default: the classes' shares]"
)
@click.option(
    "--calibrate/--no-calibrate", default=True, help="Fit a tuned model's probabilities to its folds."
)
@click.option("--standardize/--no-standardize", default=None, help="[default: for the direction methods]")
@click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), help="Shuffle the rows into folds."
)
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="Folds to run at once.  [default: all cores]")
@formulation_options
@reader_flags
def command(
    data: str,
    method: str,
    out: Path | None,
    report: Path | None,
    plot_format: str,
    top: int,
    outer_folds: int,
    groups: str | None,
    priors: str | None,
    options: dict[str, Any],
    reading: dict[str, Any],
    **params: Any,
) -> None:
    """Tune and save a classifier, estimate its error, and rank its features.

    DATA is a CSV, TSV, xlsx, Parquet, .npz, .h5ad or R file, a 10x folder, or one of prostate, srbct,
    breast_cancer and wine.
    """
    FORMULATIONS[method].filled(options)
    if params["lam"] is not None and params["n_features"]:
        raise click.UsageError("give --lam or --n-features, not both")
    if outer_folds == 1:
        raise click.UsageError("--outer-folds is 2 or more, or 0 for no estimate of the error")
    files = [
        *(f"{name}.csv" for name in results.TABLES),
        *(f"{name}.{plot_format}" for name in results.PLOTS),
    ]
    outputs = [*([out] if out else []), *(report / file for file in files if report)]
    check_outputs(outputs, [data, reading["labels"]], report)
    dataset = labelled(data, groups=groups, **reading)

    from sparseda.classifiers import CLASSIFIERS, save_model

    test = None if dataset.is_test is None or not dataset.is_test.any() else dataset.is_test.astype(bool)
    train = slice(None) if test is None else ~test
    X = dataset.X if test is None else dataset.X[train]  # even a slice of a sparse matrix is a copy
    y, names = np.asarray(dataset.y)[train], dataset.feature_names
    by = None if dataset.groups is None else dataset.groups[train]
    click.echo(_description(X, y))
    params |= {"priors": _priors(priors, y), **with_files(options, dataset)}
    model: Any = CLASSIFIERS[method](**{name: value for name, value in params.items() if value is not None})
    with progress_bar(f"Fitting {method.upper()}") as progress:
        model.fit(X, y, by, progress)
    click.echo(_summary(model))
    if model.cv_results_ and model.predicts_one_class(X):
        _one_class(model, X, refuse=bool(out) and model.scoring not in ("accuracy", "likelihood", "brier"))

    tables = {"features": results.features(model, names)}
    if model.cv_results_:
        tables["tuning"] = results.tuning(model)
    if test is None:
        heading, proba = _outer_folds(model, X, y, by, outer_folds)
    else:
        heading = f"The {test.sum():,} test samples, which were left out of the fit:"
        proba = model.predict_proba(dataset.X[test])
    click.echo(f"\n{heading}")
    if proba is not None:
        judged = slice(None) if test is None else test
        truth = np.asarray(dataset.y)[judged]
        click.echo(results.performance(model, truth, proba))
        tables["confusion"] = results.confusion(model, truth, proba)
        tables["held_out"] = results.predictions(model, proba, results.sample_names(dataset)[judged], truth)
    if top and (selected := len(tables["features"]) - 1):
        click.echo(f"\nThe first {min(top, selected)} of {selected:,} features:")
        click.echo(table(tables["features"][: top + 1], left=1 + (names is not None)))

    if report:
        report.mkdir(parents=True, exist_ok=True)
    with together(stale=outputs):  # an earlier report may have files that this one lacks
        if report:
            for name, rows in tables.items():
                write_csv(rows, report / f"{name}.csv")
            results.save_plots(model, X, y, names, report, plot_format)
        if names is not None:
            model.feature_names_in_ = names.astype(object)
        if out:
            save_model(model, out)
    for what, path in (("the model to", out), ("tables and plots in", report)):
        if path:
            click.echo(f"Saved {what} {printable(path)}", err=True)


def _description(X: Array, y: Array) -> str:
    classes, _, counts = labels(y)
    sizes = [f"{printable(name)} ({count:,})" for name, count in zip(classes[:20], counts, strict=False)]
    return f"{len(y):,} samples, {X.shape[1]:,} features, {len(classes):,} classes: {', '.join(sizes)}"


def _summary(model: Any) -> str:
    how = "as given" if model.n_features is None else f"for at most {model.n_features:,} features"
    if model.lam == "paper":
        how = "by its paper's rule"
    if model.cv_results_:
        rule = " with the one-standard-error rule" if model.one_se else ""
        how = f"tuned on {model.scoring} ({model.best_score_:.3g} in its folds){rule}"
    return (
        f"{type(model).__name__} at λ = {model.lam_:.6g}, {how}; features selected: {len(model.ranking()):,}"
    )


def _one_class(model: Any, X: Array, refuse: bool) -> None:
    """On noise that is the honest model. A score that ignores the cut-off can also hide a useless one."""
    fact = f"this model puts every sample in the class {printable(model.predict(X[:1])[0])!r}"
    remedy = "for unequal classes try --scoring gmean or --priors uniform"
    if refuse and len(model.ranking()):
        raise InputError(f"{fact}, so it was not saved; {remedy}, or keep it with --lam {model.lam_:.6g}")
    click.echo(f"Note: {fact}; {remedy}.", err=True)


def _outer_folds(model: Any, X: Array, y: Array, groups: Any, folds: int) -> tuple[str, Array | None]:
    """A heading, and each sample's probabilities from a fit that never saw it, if those can be had."""
    from sparseda.classifiers import held_out_proba

    if not folds:
        return "No estimate of the error was asked for.", None
    inner = replace(model, cv=min(model.cv, max(folds - 1, 2)))  # inner folds as large as the outer ones
    try:
        with progress_bar("Estimating the error") as progress:
            proba = held_out_proba(inner, X, y, cv=folds, groups=groups, progress=progress)
    except (InputError, SolverError) as error:
        return f"No estimate of the error is possible: {error}", None
    work = "tuned and fitted" if model.cv_results_ else "fitted"
    return (
        f"Each sample classified by a model {work} without its {'fold' if groups is None else 'group'}:",
        proba,
    )


def _priors(text: str | None, y: Array) -> Any:
    if text is None or text.lower() == "uniform":
        return text and "uniform"
    classes = {str(label): label for label in np.unique(y).tolist()}
    # A class's name may hold a comma or an equals sign, so look for the names, the longest first.
    pair = rf" *({'|'.join(map(re.escape, sorted(classes, key=len, reverse=True)))}) *=([^,=]+)(?:,|$)"
    with suppress(ValueError):
        if re.fullmatch(f"(?:{pair})+", text):
            return {classes[name]: float(share) for name, share in re.findall(pair, text)}
        return [float(share) for share in text.split(",")]
    example = ",".join(f"{name}=1" for name in classes)
    raise InputError(f"--priors is uniform, or a number for each class as in {example!r}, not {text!r}")
