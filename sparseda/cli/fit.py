"""`sparseda fit`: from a data file to a tuned classifier, an honest error and a list of features."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from click.core import ParameterSource

from sparseda.cli.options import formulation_options, with_files
from sparseda.cli.output import check_outputs, note
from sparseda.cli.preparation import Preparation, preparation_flags
from sparseda.cli.report_folder import PLOT_FORMATS, ReportFolder
from sparseda.core.data import Array, check_classes
from sparseda.core.errors import InputError
from sparseda.core.formulations import FORMULATIONS, Formulation
from sparseda.io import Dataset

if TYPE_CHECKING:
    from sparseda.classifiers import Classifier
    from sparseda.report.study import Study

DEFAULT_METHOD = "mgsda"  # It is convex, takes any number of classes, and is accurate on real data.

# Noise beats all of 19 shuffles in 1 study of 20. A run with no report is a first look, and has only 4.
_SHUFFLES_FOR_A_REPORT = 19
_SHUFFLES_FOR_A_LOOK = 4

# These are loaded before the fit, so that a broken installation fails then and not after it.
_REPORT_MODULES = ("sparseda.report.figures", "sparseda.web", "sparseda.validation.oracle")


class _Quoted(click.Command):
    """A command that keeps its words as they were typed, for the report."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = shlex.join(["sparseda", "fit", *args])
        return super().parse_args(ctx, args)


@click.command("fit", cls=_Quoted, context_settings={"show_default": True})
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(FORMULATIONS), case_sensitive=False),
    multiple=True,
    default=[DEFAULT_METHOD],
    help="The formulation. Any further ones are compared with it on the same folds.",
)
@click.option("--out", type=click.Path(path_type=Path), metavar="MODEL", help="Save the model to this file.")
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Write report.html, tables and plots here.",
)
@click.option(
    "--plot-format",
    type=click.Choice(PLOT_FORMATS, case_sensitive=False),
    default="png",
    help="The format of the report's plots.",
)
@click.option("--top", type=click.IntRange(0), default=20, help="The number of features to print.")
@click.option("--adjust", metavar="COLUMN", multiple=True, help="Correct the features for a covariate.")
@click.option("--force", metavar="COLUMN", multiple=True, help="The same, and also keep it in the model.")
@click.option("--levels", metavar="COLUMN", multiple=True, help="This covariate's numbers are only codes.")
@click.option("--numeric", metavar="COLUMN", multiple=True, help="This covariate's numbers are amounts.")
@click.option("--sample-weight", metavar="COLUMN", help="How many times each sample counts.")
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
    "--repeats",
    type=click.IntRange(1, 1000),
    help="Times that the outer folds are dealt.  [default: 1, or up to 20 for a report or a comparison]",
)
@click.option(
    "--shuffles",
    type=click.IntRange(0, 1000),
    help="Times that the labels are shuffled, to see what selection frequency chance reaches.  "
    f"[default: {_SHUFFLES_FOR_A_LOOK}, or {_SHUFFLES_FOR_A_REPORT} for a report]",
)
@click.option(
    "--scoring", help="likelihood, accuracy, gmean, brier or a scorer's name.  [default: the method's]"
)
@click.option("--one-se", is_flag=True, help="Take the sparsest model within one standard error of the best.")
@click.option(
    "--priors", help="uniform, or CLASS=NUMBER,... for every class.  [default: the classes' shares]"
)
@click.option("--calibrate/--no-calibrate", default=True, help="Fit the model's probabilities to its folds.")
@click.option("--standardize/--no-standardize", default=None, help="[default: for the direction methods]")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0, 2**32 - 1),
    help="The seed of the folds and shuffles.  [default: 0]",
)
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="Folds to run at once.  [default: all cores]")
@formulation_options
@preparation_flags(with_design=True)
def command(
    preparation: Preparation,
    methods: tuple[str, ...],
    out: Path | None,
    report: Path | None,
    plot_format: str,
    top: int,
    adjust: tuple[str, ...],
    force: tuple[str, ...],
    levels: tuple[str, ...],
    numeric: tuple[str, ...],
    sample_weight: str | None,
    outer_folds: int,
    repeats: int | None,
    shuffles: int | None,
    options: dict[str, Any],
    **parameters: Any,
) -> None:
    """Tune and save a classifier, estimate its error, and rank its features.

    DATA is a CSV, TSV, xlsx, Parquet, ARFF, .npz, .h5ad or R file, a 10x folder, or one of prostate, srbct,
    breast_cancer and wine.
    """
    formulations = [FORMULATIONS[method] for method in dict.fromkeys(methods)]
    columns = _Columns(adjust, force, levels, numeric, sample_weight)
    _check_flags(formulations, options, parameters, outer_folds)
    folder = ReportFolder(report, plot_format) if report else None
    option_files = [str(value) for value in options.values() if isinstance(value, Path)]
    _check_destinations(out, folder, [*preparation.input_files, *option_files])
    dataset = preparation.read(columns.names)

    from sparseda.cli import study as stages  # It loads scikit-learn, which bad flags need not wait for.

    parameters |= {
        "impute": preparation.impute,
        "force": list(force) or None,
        "numeric": list(numeric) or None,
    }
    models = _classifiers(formulations, dataset, parameters, options)
    study = _study(preparation, dataset, columns, models)
    if repeats is None and not report and len(models) == 1:
        repeats = 1
    if shuffles is None:
        shuffles = _SHUFFLES_FOR_A_REPORT if report else _SHUFFLES_FOR_A_LOOK

    with stages.doubts_as_notes(study):
        stages.fit(study, saving=bool(out))
        stages.assess(study, outer_folds, repeats)
    if top or report:
        stages.shuffle(study, shuffles)
    stages.list_features(study, top)
    stages.save(study, out, folder, click.get_current_context().meta["typed"])


@dataclass(frozen=True)
class _Columns:
    """The columns that --adjust, --force, --levels, --numeric and --sample-weight name."""

    adjust: Sequence[str]
    force: Sequence[str]
    levels: Sequence[str]
    numeric: Sequence[str]
    weight: str | None

    def __post_init__(self) -> None:
        covariates = [*self.adjust, *self.force]
        if self.weight in covariates:
            raise click.UsageError("the samples' weights cannot be a covariate too")
        for name in [*self.levels, *self.numeric]:
            if name not in covariates:
                raise click.UsageError(
                    f"--levels and --numeric describe a covariate, so give --adjust {name!r}"
                )
            if name in self.levels and name in self.numeric:
                raise click.UsageError(f"give --levels or --numeric for {name!r}, not both")

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        weight = [self.weight] if self.weight else []
        return [*self.adjust, *self.force, *weight]


def _check_flags(
    formulations: Sequence[Formulation], options: dict[str, Any], parameters: dict[str, Any], outer_folds: int
) -> None:
    """Refuse flags that contradict each other."""
    unknown = [name for name in options if not any(name in one.options for one in formulations)]
    formulations[0].filled(dict.fromkeys(unknown))  # This raises, with the options that there are.
    has_lam = parameters["lam"] is not None
    comparing = len(formulations) > 1
    if has_lam and parameters["n_features"]:
        raise click.UsageError("give --lam or --n-features, not both")
    if outer_folds == 1:
        raise click.UsageError("--outer-folds is 2 or more, or 0 for no estimate of the error")
    is_default = click.get_current_context().get_parameter_source("methods") is ParameterSource.DEFAULT
    if has_lam and (comparing or is_default):
        raise click.UsageError("--lam means another thing to each method; give one --method")
    if comparing and not outer_folds:
        raise click.UsageError("methods are compared on the outer folds, so some are needed")


def _check_destinations(out: Path | None, folder: ReportFolder | None, inputs: Sequence[str | None]) -> None:
    """Fail now if the model or the report could not be written after the fit."""
    model_file = [out] if out else []
    if folder is None:
        check_outputs(model_file, inputs)
        return
    check_outputs([*model_file, *folder.affected_files()], inputs, folder.path)
    folder.refuse_users_files()
    for module in _REPORT_MODULES:
        import_module(module)


def _classifiers(
    formulations: Sequence[Formulation], dataset: Dataset, parameters: dict[str, Any], options: dict[str, Any]
) -> list["Classifier"]:
    """A classifier for each formulation, with the parameters that were given and the options that it has."""
    from sparseda.classifiers import CLASSIFIERS

    given = {name: value for name, value in parameters.items() if value is not None}
    if given["calibrate"]:
        given["calibrate"] = "always"  # Otherwise a model at a given λ would keep the textbook's rule.
    if "priors" in given:
        given["priors"] = _parse_priors(given["priors"], np.asarray(dataset.y))
    options = with_files(options, dataset)
    models = []
    for formulation in formulations:
        own_options = {name: value for name, value in options.items() if name in formulation.options}
        models.append(CLASSIFIERS[formulation.name](**given, **own_options))
    return models


def _study(
    preparation: Preparation, dataset: Dataset, columns: _Columns, models: list["Classifier"]
) -> "Study":
    """The study, with its groups, and with the batches that must be adjusted for among its covariates."""
    from sparseda.report.study import Study, as_levels, marked_test_set

    design = preparation.design(dataset, marked_test_set(dataset))
    covariates = {name: dataset.covariates[name] for name in columns.names}
    for name in columns.levels:
        covariates[name] = as_levels(covariates[name])

    # An adjusted model cannot classify a new batch, so a batch that cannot mislead it is left alone.
    batches = [one for one in design.batches if one.goes_with_class or one.name in preparation.batch_names]
    notes = list(design.notes)
    for batch in batches:
        if not batch.column.known.all():
            raise InputError(
                f"{batch.finding}, but cannot be adjusted for while some samples have no value there; "
                "fill those in, or give --batch none"
            )
        covariates[batch.name] = as_levels((dataset.batches | dataset.covariates)[batch.name])
        if batch.goes_with_class:
            sentence = (
                f"{batch.finding}, so it is adjusted for, and new samples will need it too; "
                "--batch none stops that."
            )
            note(sentence)
            notes.append(sentence)

    study = Study(
        source=Path(preparation.source).name,
        dataset=replace(dataset, groups=design.groups, covariates=covariates),
        steps=preparation.steps(),
        models=models,
        weight=columns.weight,
        dropped=preparation.reading["drop"],
        grouped_by=design.grouped_by,
        batches=[batch.name for batch in batches],
        notes=notes,
    )
    for model in models:
        check_classes(study.classes, study.counts, model.formulation)
    return study


def _parse_priors(text: str, y: Array) -> str | dict[Any, float] | list[float]:
    """The value of --priors, as the classifiers take it."""
    if text.lower() == "uniform":
        return "uniform"
    classes = {str(label): label for label in np.unique(y).tolist()}
    # A class's name may hold a comma or an equals sign, so look for the names, the longest first.
    any_name = "|".join(re.escape(name) for name in sorted(classes, key=len, reverse=True))
    pair = rf" *({any_name}) *=([^,=]+)(?:,|$)"
    try:
        if re.fullmatch(f"(?:{pair})+", text):
            return {classes[name]: float(share) for name, share in re.findall(pair, text)}
        return [float(share) for share in text.split(",")]
    except ValueError:
        example = ",".join(f"{name}=1" for name in classes)
        raise InputError(
            f"--priors is uniform, or a number for each class as in {example!r}, not {text!r}"
        ) from None
