"""The stages of `sparseda fit`, and what each prints."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click
import numpy as np

from sparseda import report
from sparseda.classifiers import Classifier, pipelines, save_model
from sparseda.cli.output import csv_bytes, note, printable, progress_bar, table
from sparseda.cli.report_folder import ReportFolder
from sparseda.core.data import Array
from sparseda.core.errors import CohortWarning, InputError, SolverError
from sparseda.report import tables
from sparseda.report.study import Study

_CLASSES_LISTED = 20

# These scores judge the predicted classes or their probabilities. Others, such as AUC, ignore the cut-off.
_SCORES_WITH_CUT_OFF = ("accuracy", "likelihood", "brier")


@contextmanager
def doubts_as_notes(study: Study) -> Iterator[None]:
    """Give the block's warnings, such as of a fold with an unseen batch, once each and in the report too."""
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", CohortWarning)
        yield
    for message in dict.fromkeys(str(doubt.message) for doubt in doubts):
        sentence = message[:1].upper() + message[1:]
        note(sentence)
        study.notes.append(sentence)


def fit(study: Study, saving: bool) -> None:
    """Describe the data, and fit the first model to them."""
    model = study.model
    n, p = study.train.X.shape
    sizes = [
        f"{printable(name)} ({count:,})" for name, count in zip(study.classes, study.counts, strict=True)
    ]
    click.echo(f"{n:,} samples, {p:,} features, {len(sizes):,} classes: {', '.join(sizes[:_CLASSES_LISTED])}")
    with progress_bar(f"Fitting {type(model).__name__}") as progress:
        study.fit(progress)
    for name, levels in model.covariates_.items():
        role = "Forced in" if name in (model.force or ()) else "Adjusted for"
        kind = f"{len(levels)} levels" if levels else "a number"
        click.echo(f"{role}: {printable(name)}, as {kind}")
    for sentence in study.confounded_covariates:
        note(sentence)
    click.echo(study.summary)
    if model.cv_results_:
        _check_for_one_class(study, saving)


def _check_for_one_class(study: Study, saving: bool) -> None:
    """On noise, one class is the honest prediction. But a score with no cut-off can hide a useless model."""
    model = study.model
    predicted = np.unique(model.predict(study.train.X, covariates=study.train.covariates))
    if len(predicted) > 1:
        return
    fact = f"this model puts every sample in the class {printable(predicted[0])!r}"
    remedy = "for unequal classes try --scoring gmean or --priors uniform"
    if saving and len(model.ranking()) and model.scoring not in _SCORES_WITH_CUT_OFF:
        raise InputError(f"{fact}, so it was not saved; {remedy}, or keep it with --lam {model.lam_:.6g}")
    sentence = f"{fact}; {remedy}."
    note(sentence)
    study.notes.append(sentence)


def assess(study: Study, folds: int, repeats: int | None) -> None:
    """Judge every model on samples that it has not seen. A model with no rival is kept if that fails."""
    if not folds and study.test is None:
        click.echo("\nNo estimate of the error was asked for.")
        return
    for model in study.models:
        try:
            with progress_bar(f"Estimating the error of {type(model).__name__}") as progress:
                study.assess(model, folds, repeats, progress)
        except (InputError, SolverError) as error:
            if len(study.models) > 1:
                raise InputError(f"{type(model).__name__} cannot be compared: {error}") from error
            study.why_not_assessed = str(error)
            click.echo(f"\nNo estimate of the error is possible: {printable(error)}")
            return
    assessment = study.assessments[0]
    y = assessment.classes[assessment.y]
    click.echo(f"\n{_assessment_heading(study)}:")
    click.echo(confusion(study.model, y, assessment.proba, assessment.weights))
    click.echo("\nWith 95% intervals:")
    click.echo(table(tables.shown(tables.performance(study))))


def _assessment_heading(study: Study) -> str:
    assessment = study.assessments[0]
    if study.test is not None:
        return f"The {len(assessment.y):,} test samples, which were left out of the fit"
    work = "tuned and fitted" if study.model.cv_results_ else "fitted"
    part = "fold" if assessment.groups is None else "group"
    heading = f"Each sample classified by a model {work} without its {part}"
    repeats = len(assessment.proba)
    return f"{heading}, averaged over {repeats} repeats" if repeats > 1 else heading


def confusion(model: Classifier, y: Array, proba: Array, weights: Array | None = None) -> str:
    """The confusion table and its summary. `proba` is (repeats, n, K)."""
    rows = tables.confusion(model, y, proba, weights)
    accuracies = np.array([row[-1] for row in rows[1:]])
    gmean = np.prod(accuracies ** (1 / len(accuracies)))

    predicted = model.classes_.astype(str)[proba.argmax(axis=2)]
    share_missed = (predicted != y.astype(str)).mean(axis=0)
    if weights is None:
        weights = np.ones(len(y))
    wrong = share_missed @ weights
    total = weights.sum()
    counts = f"{round(wrong, 1):,.10g} of {round(total, 1):,.10g}"
    summary = f"Error {wrong / total:.1%} ({counts}); g-mean of accuracies {gmean:.1%}"
    return f"{table(tables.shown(rows))}\n{summary}"


def shuffle(study: Study, shuffles: int) -> None:
    """Find the frequency that shuffled labels reach, if there are frequencies to compare with it."""
    if shuffles and study.resampled and len(study.model.ranking()):
        with progress_bar("Shuffling the labels") as progress:
            study.shuffle(shuffles, progress)


def list_features(study: Study, top: int) -> None:
    """Print the first of the model's features. Their annotations are left to the report."""
    if not top:
        return
    n_selected = len(study.model.ranking())
    if n_selected:
        rows = tables.shown(tables.features(study, fdr=False, brief=True)[: top + 1])
        width = len(rows[0]) - len(study.dataset.annotations)
        click.echo(f"\nThe first {min(top, n_selected)} of {n_selected:,} features:")
        click.echo(table([row[:width] for row in rows], left=1 if study.names is None else 2))
    if study.resampled:
        sizes = np.asarray(study.resampled.sizes)
        click.echo(
            f"Frequencies are over {len(sizes)} subsamples, which kept {sizes.min():,} to {sizes.max():,}."
        )
    if study.shuffled:
        click.echo(study.shuffled_summary)


def save(study: Study, out: Path | None, folder: ReportFolder | None, command: str) -> None:
    """Write the model and the report, whose files all appear together."""
    with folder.replacing(_report_files(study, folder.plot_format, command)) if folder else nullcontext():
        if out:
            if study.names is not None:
                first_step = study.steps[0] if study.steps else study.model
                first_step.feature_names_in_ = study.names.astype(object)
            save_model(pipelines.joined(study.steps, study.model), out)
    if out:
        click.echo(f"Saved the model to {printable(out)}", err=True)
    if folder:
        click.echo(f"Saved report.html, tables and plots in {printable(folder.path)}", err=True)


def _report_files(study: Study, plot_format: str, command: str) -> dict[str, bytes]:
    from sparseda.report import figures  # It loads matplotlib, which a fit with no report does not need.

    pictures = figures.draw(study, {"png", plot_format})
    made = tables.all_tables(study)
    files = {"report.html": report.page(study, made, pictures["png"], command).encode(errors="replace")}
    files |= {f"{name}.csv": csv_bytes(rows) for name, rows in made.items()}
    files |= {f"{name}.{plot_format}": picture for name, picture in pictures[plot_format].items()}
    return files
